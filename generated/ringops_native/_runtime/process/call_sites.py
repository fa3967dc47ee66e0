"""Reads in a caller's bytecode what it will do with a value.

A snapshot has to be a real list or dict, and so cannot be filled lazily. This is how `obj.items[i]`
is told from `obj.items`. Bytecode that is not recognised gets the whole snapshot.
"""

from __future__ import annotations

import sys
from collections.abc import Callable

from ..hints import Any

_LOADS = ("LOAD_FAST", "LOAD_NAME", "LOAD_GLOBAL", "LOAD_DEREF", "LOAD_CONST", "LOAD_SMALL_INT")
# These replace values at the top of the stack, and neither jump nor reorder it.
_COMPUTING = (
    *_LOADS,
    *("LOAD_ATTR", "LOAD_METHOD", "PUSH_NULL", "PRECALL", "CALL", "KW_NAMES"),
    *("BINARY_", "UNARY_", "BUILD_SLICE", "BUILD_STRING", "FORMAT_"),
)
_STORES = ("STORE_FAST", "STORE_NAME", "STORE_GLOBAL", "STORE_DEREF")
_MAX_REMEMBERED = 1024

# By question, code and offset: the answer, and the code, so that its id is not used again.
_answers: dict[tuple[Any, int, int], tuple[Any, Any]] = {}


def _ask(question: Callable[[list[Any], int], Any], frame: Any) -> Any:
    """`question` gets the instructions, and the place of the one that `frame` is at."""
    if frame is None:
        return None
    code, offset = frame.f_code, frame.f_lasti
    known = _answers.get(key := (question, id(code), offset))
    if known is None:
        if sys.is_finalizing():
            return None
        import dis  # Slow to import, and few programs get here.

        listed = [each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]
        place = sum(each.offset <= offset for each in listed) - 1
        if len(_answers) >= _MAX_REMEMBERED:
            _answers.clear()
        known = _answers[key] = question(listed, place), code
    return known[0]


def _is_subscripted(following: list[Any]) -> bool:
    from dis import stack_effect

    above = 0
    for each in following:
        is_subscript = each.opname == "BINARY_SUBSCR" or (each.opname, each.argrepr) == (
            "BINARY_OP",
            "[]",
        )
        if (is_subscript, above) == (True, 1) or (each.opname, above) == ("BINARY_SLICE", 2):
            return True
        if not each.opname.startswith(_COMPUTING if above else _LOADS):
            return False
        above += stack_effect(each.opcode, each.arg)
        if above < 1:
            return False
    return False


def _is_measured(listed: list[Any], place: int) -> bool:
    """Whether the instructions around `place` are `len(name.field)`."""
    start, call = place, listed[place + 1]
    while start > 1 and listed[start].opname == "LOAD_ATTR":
        start -= 1
    function = listed[start - 1 - (listed[start - 1].opname == "PUSH_NULL")]
    return (
        (call.opname, call.arg) in (("PRECALL", 1), ("CALL", 1), ("CALL_FUNCTION", 1))
        and listed[start].opname.startswith(_LOADS)
        and not isinstance(listed[start].argval, tuple)
        and (function.opname, function.argval) in (("LOAD_GLOBAL", "len"), ("LOAD_NAME", "len"))
        and not any(each.is_jump_target for each in listed[start : place + 2])
    )


def _use_of_attribute(listed: list[Any], place: int) -> tuple[str, str] | None:
    if listed[place].opname != "LOAD_ATTR":
        return None
    name, after = listed[place].argval, listed[place + 1]
    is_method = after.opname in ("LOAD_METHOD", "LOOKUP_METHOD") or "NULL|self" in after.argrepr
    if after.opname == "CONTAINS_OP" or (is_method and after.argval == "get"):
        return name, "lookup"
    if _is_subscripted(listed[place + 1 :]):
        return name, "subscript"
    return (name, "len") if _is_measured(listed, place) else None


def sole_use(frame: Any, attribute: str) -> str | None:
    """All that `frame` will do with the attribute that it is reading, if that is known.

    It is "subscript", "len", or "lookup" for `in` and `get`.
    """
    name, use = _ask(_use_of_attribute, frame) or (None, None)
    if use == "len":
        is_function = frame.f_code.co_flags & 1
        if "len" in frame.f_globals or not (is_function or "len" not in frame.f_locals):
            return None
    return use if name == attribute else None


def _stores_variable(listed: list[Any], place: int) -> bool:
    return any(each.opname.startswith(_STORES) for each in listed[place + 1 : place + 2])


def assigns_variable(frame: Any) -> bool:
    """Whether the result of the operator that `frame` is at goes to a plain name."""
    return bool(_ask(_stores_variable, frame))
