"""Shims for the C expressions that rules hold: a buffer's capacity, and a status check."""

from __future__ import annotations

from collections.abc import Sequence

from .._converters.base import PASSED, Converter
from .._model.types import Pointer, RecordType
from .._preset.schema import Raises
from .arguments import Slot, mentioned
from .context import Context
from .output import Shim
from .spec import Call


def _locals(context: Context, slots: Sequence[Slot]) -> list[str]:
    """Gives the parameters their own names again."""
    declared = "auto&&" if context.cpp else "__auto_type"
    return [
        f"{declared} {s.native_name} = {s.converter.convert(f'bindgen_{s.word}')};" for s in slots
    ]


def _words(slots: Sequence[Slot]) -> list[tuple[str, str]]:
    return [(slot.converter.word, f"bindgen_{slot.word}") for slot in slots]


def capacity_call(
    context: Context, spec: Call, symbol: str, slots: Sequence[Slot], text: str
) -> str:
    assert spec.source is not None
    used = mentioned(slots, text)
    body = (*_locals(context, used), f"return (int64_t)({text});")
    rule = context.book.where(spec.source, "buffer")
    target = context.add(Shim(symbol, "int64_t", tuple(_words(used)), body, rule))
    return f"_rt.checked({target}({', '.join(slot.passed for slot in used)}))"


def status_check(
    context: Context, spec: Call, slots: Sequence[Slot], result: Converter, raises: Raises
) -> str:
    """The Python statement that raises if the call failed. Expressions know it as `result`."""
    source = spec.source
    assert source is not None
    tests = [f"result == ({value})" for value in raises.ok] + [raises.check] * bool(raises.check)
    if result.word == "void" or not tests:
        problem = "it returns nothing to check" if tests else "`raises` needs `ok` or `check`"
        raise context.book.complain(source, "raises", problem)
    test = " || ".join(f"({each})" for each in tests)
    used = [
        slot for slot in mentioned(slots, test, raises.message) if slot.parameter.name != "result"
    ]
    words, passed = _words(used), [slot.passed for slot in used]
    body = _locals(context, used)
    if spec.receiver:
        words, passed = [("uintptr_t", "bindgen_self"), *words], ["_self", *passed]
        body.append(f"auto* self = ({Pointer(spec.receiver)})bindgen_self;")
    if isinstance(spec.result, RecordType) and result.wraps:
        word, value, status = "uintptr_t", f"*({Pointer(spec.result)})bindgen_result", "_result"
    elif result.owns and not result.wraps:
        converter = context.convert(spec.result, PASSED)
        word, value = converter.word, converter.convert("bindgen_result")
        status = f"{converter.codec}.lower(_value)"
    else:
        word, value, status = result.word, f"({spec.result})bindgen_result", "_result"
    copy = "bindgen::copy_text" if context.cpp else "bindgen_copy_text"
    body += [
        f"{'auto&&' if context.cpp else '__auto_type'} result = {value};",
        f"return {test} ? (char*)0 : {copy}({raises.message or '(const char*)0'});",
    ]
    rule = context.book.where(source, "raises")
    shim = Shim(
        f"{spec.symbol}_failure", "char*", ((word, "bindgen_result"), *words), tuple(body), rule
    )
    message = f"{context.add(shim)}({', '.join([status, *passed])})"
    return f"_rt.check_status({message}, _value, {source.name!r})"
