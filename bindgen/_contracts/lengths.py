"""Finds the parameter that counts a pointer's elements, where the header leaves no doubt.

A wrong guess would refuse a valid call, so both names must agree with the types: `fill(int* values,
int count)` is a pair, and `draw(const char* font, int size)` is not.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from .._model.declarations import Function, Parameter
from .._model.frozen import replace
from .._model.types import Pointer, RecordType, Scalar, Type, Void, referent
from .contract import Contract, Count, Fact, Origin


def _listed(text: str) -> frozenset[str]:
    return frozenset(text.split())


_LENGTHS = _listed("len length")
_COUNTS = _listed("n nb num count cnt nmemb")
_SIZES = _listed("size sz capacity cap")
_BYTES = _listed("byte bytes cb")
_ELEMENT_COUNTS = _listed("n nmemb nitems nelem nelems")
_MEASURES = _LENGTHS | _COUNTS | _SIZES | _BYTES
# These say what is counted, without naming one pointer.
_CONTENTS = _listed("buf buff buffer data of elem elems elements items values number")
_RAW_DATA = _listed("buf buff buffer data bytes blob payload mem memory chunk")
_TEXT = _listed("text txt str string s key value val name message msg line word")
_TEXT |= _listed("in input src source ptr p")
# Text that stands for something else, which a length beside it may measure.
_LABELS = _listed("path file filename dir url format fmt mode font type tag id alphabet charset")
# Pointers that often address one value, or that are only handed back.
_SINGLE = _listed(
    "result res ret total sum mean min max err error status state seed index pos offset count "
    "ctx context user userdata handle opaque arg self obj object cookie priv"
)
# Operands that an elementwise function walks together.
_OPERANDS = _listed("a b x y lhs rhs left right src source dst dest destination in input")
_RESULTS = _listed("c z out output result")


def _words(name: str) -> list[str]:
    """`pszKey`, `nbytes` and `srclen` have two each; the prefix of a pointer is dropped."""
    words = [each.lower() for each in re.findall(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*", name)]
    if len(words) == 1 and words[0] not in _MEASURES:
        joined = re.fullmatch(r"(.+?)(len|length|size|count)", words[0])
        return list(joined.groups()) if joined else words
    return words[1:] if words[1:] and words[0] in ("p", "psz", "z") else words


def _is_integer(type_: Type) -> bool:
    return isinstance(type_, Scalar) and type_.kind in ("signed", "unsigned") and type_.size > 1


def _is_size_t(length: Parameter) -> bool:
    return getattr(length.type, "name", "") == "size_t"


def _is_text(pointer: Parameter) -> bool:
    target = referent(pointer.type)
    return isinstance(target, Scalar) and target.kind == "char" and target.const


def _is_plural(pointer: Parameter) -> bool:
    return bool(re.search(r"(?i)[a-rtv-z]s$|array$", pointer.name))


def _plurals(noun: str) -> tuple[str, ...]:
    """As of `point`, `box`, `entry` and `vertex`."""
    return f"{noun}s", f"{noun}es", f"{noun[:-1]}ies", f"{noun[:-2]}ices"


def _measure_words(length: Parameter) -> list[str]:
    words = _words(length.name)
    if len(words) == 1 and words[0] not in _MEASURES and words[0].startswith("n"):
        return ["n", words[0].removeprefix("num").removeprefix("n")]
    return words


def _names_it(length: Parameter, pointer: Parameter) -> bool:
    """As `key_len` names `key`, and `num_point` or `npoints` names `points`."""
    if (length.name, pointer.name) == ("argc", "argv"):
        return True
    words = _measure_words(length)
    subject = "".join(each for each in words if each not in _MEASURES)
    whole = "".join(_words(pointer.name))
    if not (subject and _MEASURES & set(words) and whole in (subject, *_plurals(subject))):
        return False
    if isinstance(referent(pointer.type), RecordType | Pointer):
        return _is_plural(pointer)
    # A `file_size` measures what the text names, and a `word_count` what is in it.
    is_vague = _is_text(pointer) and not _LENGTHS & set(words)
    return not is_vague or (_holds_data(pointer, length) and not _COUNTS & set(words))


def _holds_data(text: Parameter, length: Parameter) -> bool:
    """Whether a `size` or a `length` beside this `const char*` measures the text itself."""
    last, words = "".join(_words(text.name)[-1:]), set(_measure_words(length))
    if words & _BYTES or "len" in words or ("length" in words and _is_size_t(length)):
        return bool(last) and last not in _LABELS
    is_size = words & _SIZES and _is_size_t(length) and last != "name"
    # As in `strncmp`, a count beside text is a limit, which the text's end may come before.
    return last in _RAW_DATA or (last in _TEXT and bool(is_size or words & _LENGTHS))


def _is_generic(length: Parameter) -> bool:
    """Whether its name is only a measure, such as `count`, `buflen` or `num_items`."""
    words = set(_measure_words(length))
    return _is_integer(length.type) and bool(words & _MEASURES) and words <= _MEASURES | _CONTENTS


def _may_be_counted(pointer: Parameter, length: Parameter) -> bool:
    if isinstance(referent(pointer.type), RecordType | Pointer):
        return _is_plural(pointer)
    words = _words(pointer.name)
    if not words or (words[1:] and words[-1] == "name" and referent(pointer.type).const):
        return False
    if _is_text(pointer):
        return _holds_data(pointer, length)
    return words[-1] not in _SINGLE and words[0] != "user"


def _stem(pointer: Parameter) -> str:
    return "".join(_words(pointer.name)[-1:]).rstrip("0123456789")


def _holds_many(pointer: Parameter) -> bool:
    return _is_plural(pointer) or _stem(pointer) in _RAW_DATA


def _just_before(parameters: Sequence[Parameter], place: int) -> list[int]:
    """Those of the pointers just before a length that it counts."""
    start = place
    while start and isinstance(parameters[start - 1].type, Pointer):
        start -= 1
    run = [n for n in range(start, place) if _may_be_counted(parameters[n], parameters[place])]
    if run[-1:] != [place - 1] or len(run) == 1:
        return [n for n in run if n == place - 1]
    last = parameters[place - 1]
    element, stem = referent(last.type), _stem(last)
    peers = {stem, *(_OPERANDS if stem in _OPERANDS | _RESULTS else ())}
    alike = (n for n in run[:-1] if referent(parameters[n].type).plain() == element.plain())
    operands = [n for n in alike if _stem(parameters[n]) in peers]
    # In `sum(in, out, n)`, nothing tells whether `out` has one element or `n`.
    is_whole = element.const or _holds_many(last) or (operands and stem not in _RESULTS)
    return operands + [place - 1] * bool(is_whole)


def _counted_by(parameters: Sequence[Parameter], place: int) -> list[int]:
    """The places of the pointers that a length with a generic name counts."""
    length = parameters[place]
    if found := _just_before(parameters, place):
        return found
    if sum(map(_is_generic, parameters)) > 1:
        return []
    pointers = [n for n, each in enumerate(parameters) if isinstance(each.type, Pointer)]
    arrays = [n for n in pointers if _may_be_counted(parameters[n], length)]
    if place + 1 in arrays and _is_plural(parameters[place + 1]):
        return [place + 1]
    # As in `scale(values, factor, count)`.
    is_sole = len(arrays) == 1 and arrays[0] < place and _holds_many(parameters[arrays[0]])
    return arrays if is_sole and _is_size_t(length) else []


def _pairs(parameters: Sequence[Parameter]) -> dict[int, tuple[int, Origin]]:
    """For the place of each pointer, that of its length."""
    pointers = [n for n, each in enumerate(parameters) if isinstance(each.type, Pointer)]
    found: dict[int, tuple[int, Origin]] = {}
    for place, length in enumerate(parameters):
        named = [n for n in pointers if n != place and _names_it(length, parameters[n])]
        if named and _is_integer(length.type):
            found |= dict.fromkeys(named, (place, Origin.NAMES))
        elif named and _is_integer(referent(length.type)):
            # Beside a length by value, this one only says how much was filled.
            found = dict.fromkeys(named, (place, Origin.NAMES)) | found
        elif _is_generic(length):
            found = dict.fromkeys(_counted_by(parameters, place), (place, Origin.NAMES)) | found
    for place in pointers:
        if (declared := parameters[place].counted_by) is not None:
            found[place] = declared, Origin.ATTRIBUTE
    return found


def _is_in_bytes(function: Function, pointer: Parameter, length: Parameter) -> bool:
    """Libraries differ on what a `size` of wide elements counts, so the comment decides."""
    words, target = set(_measure_words(length)), referent(pointer.type)
    if isinstance(target, Void) or getattr(target, "size", 0) == 1:
        return False
    if pointer.counted_by is not None:
        return pointer.counts_bytes
    says_bytes = words & (_SIZES | _LENGTHS) and re.search(r"(?i)\bbytes\b", function.doc)
    return bool(words & _BYTES or says_bytes)


def _factor(parameters: Sequence[Parameter], pointer: int, counter: int) -> int | None:
    """The place of `nmemb` in `fread(buffer, size, nmemb)`, or of `size` in `qsort`."""
    pair = parameters[counter : counter + 2]
    if not isinstance(referent(parameters[pointer].type), Void) or counter != pointer + 1:
        return None
    if len(pair) < 2 or not all(_is_generic(each) and _is_size_t(each) for each in pair):
        return None
    # A plain `count` after a `size` may be how much of that to use.
    names = {"".join(_words(each.name)) for each in pair}
    return counter + 1 if names - _ELEMENT_COUNTS == {"size"} else None


def evident_lengths(function: Function) -> dict[int, int]:
    """For the place of each pointer, that of its length."""
    return {place: counter for place, (counter, _) in _pairs(function.parameters).items()}


def is_in_elements(function: Function, place: int, counter: int) -> bool:
    """Whether the length is just the number of the pointer's elements."""
    pointer, length = function.parameters[place], function.parameters[counter]
    in_bytes = _is_in_bytes(function, pointer, length)
    return not (in_bytes or _factor(function.parameters, place, counter))


def with_counts(contract: Contract, function: Function) -> Contract:
    """Adds each evident length that no rule has dealt with."""
    parameters, facts = function.parameters, list(contract.parameters)
    as_passed = [replace(each, name=each.passed_as or each.name) for each in parameters]
    pairs = _pairs(parameters) | (_pairs(as_passed) if function.inferred else {})
    for place, (counter, origin) in pairs.items():
        if facts[place].length or facts[place].direction:
            continue
        length = parameters[counter]
        in_bytes = _is_in_bytes(function, parameters[place], length)
        name, factor = length.name or f"arg{counter}", _factor(parameters, place, counter)
        count = Count(
            counter, f"{name} * {parameters[factor].name}" if factor else name, in_bytes, factor
        )
        facts[place] = replace(facts[place], counted_by=Fact(count, origin))
    return replace(contract, parameters=tuple(facts))
