"""Plans each parameter of a call: what Python supplies, and what the shim makes of it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from .._converters.base import (
    PASSED,
    RETURNED,
    Converter,
    UnsupportedError,
    Use,
)
from .._diagnostics import suggest
from .._model.declarations import Declaration, Default, Parameter
from .._model.types import EnumType, Pointer, RecordType, Reference, Scalar, Type, referent
from .._preset.schema import Buffer, Effects
from . import naming
from .context import Context
from .output import Argument
from .survey import holds_unique_ptr

OMITTED = "_rt.DEFAULT"
RESULT = "return"
RECEIVER = ("self", "this")


@dataclass(eq=False)
class Slot:
    """One native parameter."""

    parameter: Parameter
    converter: Converter
    place: int
    # The Python expression that gives its word.
    passed: str
    argument: Argument | None = None
    before: list[str] = field(default_factory=list)
    # What it adds to the results: an expression and its annotation.
    result: tuple[str, str] | None = None
    kept: bool = False
    # A capacity depends on the other arguments, and an object that they use cannot be handed over.
    waits_for_others: bool = False
    # The integer parameter that takes its length, if that is all that a `buffer` rule does.
    length: Slot | None = None

    @property
    def word(self) -> str:
        """The shim's name for its word."""
        return f"a{self.place}"

    @property
    def holds_objects(self) -> bool:
        has_records = any(isinstance(part, RecordType) for part in self.parameter.type.walk())
        return has_records and self.passed == f"_{self.place}"

    @property
    def native_name(self) -> str:
        """What a rule's C expressions call it."""
        return self.parameter.name or f"arg{self.place}"

    @property
    def is_object(self) -> bool:
        return self.converter.wraps


class Roles:
    """Which parameters the rules single out."""

    def __init__(
        self,
        context: Context,
        source: Declaration | None,
        effects: Effects,
        parameters: Sequence[Parameter],
    ) -> None:
        self._context, self._source, self._parameters = context, source, parameters
        self.inout = self._places("inout", effects.inout)
        self.out = self._places("out", effects.out) - self.inout
        self.owned = self._places("owned", [n for n in effects.owned if n != RESULT])
        self.kept = self._places("keep_alive", [n for n in effects.keep_alive if n not in RECEIVER])
        self.scoped = self._places("scoped", effects.scoped)
        if isinstance(effects.nonnull, list):
            self.nonnull = self._places("nonnull", [n for n in effects.nonnull if n != RESULT])
        else:
            self.nonnull = set(range(len(parameters) * effects.nonnull))
        self.buffers: dict[int, tuple[int, Buffer]] = {}
        for buffer in effects.buffer:
            pointer = self._place("buffer", buffer.pointer, buffer)
            length = None if pointer is None else self._place("buffer", buffer.length, None)
            if pointer is not None and length is not None:
                self.buffers[pointer] = length, buffer
        self.joined = {*self.buffers, *(length for length, _ in self.buffers.values())}

    def _places(self, key: str, names: Sequence[str | int]) -> set[int]:
        return {place for name in names if (place := self._place(key, name, name)) is not None}

    def _place(self, key: str, name: str | int, entry: object) -> int | None:
        for place, parameter in enumerate(self._parameters):
            if name in (place, parameter.name):
                return place
        book, source = self._context.book, self._source
        if source is None or book.is_broad(source, key, entry):
            return None
        hint = suggest(str(name), (each.name for each in self._parameters if each.name))
        raise book.complain(
            source,
            key,
            f"it has no parameter {name!r}",
            hint or f"it has {len(self._parameters)}, which count from 0",
        )


def python_names(parameters: Sequence[Parameter], taken: Sequence[str], pep8: bool) -> list[str]:
    names, chosen = naming.Names(taken), {}
    # A name that the header gives comes before one that had to be changed or made up.
    for place, parameter in sorted(
        enumerate(parameters), key=lambda each: not each[1].name[:1].isalpha()
    ):
        name = parameter.name.lstrip("_") if parameter.name.startswith("__") else parameter.name
        name = naming.snake_case(name) if pep8 else name
        name = naming.identifier(name) if name[:1].isalpha() or name[:1] == "_" else f"arg{place}"
        chosen[place] = names.claim(name, f"{name}_")
    return [chosen[place] for place in range(len(parameters))]


def python_value(context: Context, type_: Type, value: float | bytes) -> str:
    """A constant as Python text."""
    type_ = type_.target if isinstance(type_, Reference) else type_
    if isinstance(value, bytes):
        return repr(value.decode("utf-8", "surrogateescape"))
    if isinstance(type_, EnumType) and (enum := context.enum(type_.key)):
        return f"{enum}({value})"
    if isinstance(type_, Scalar) and type_.kind == "bool":
        return repr(bool(value))
    if isinstance(type_, Scalar) and type_.kind == "char":
        text = bytes([int(value) % 256]).decode("utf-8", "surrogateescape")
        return repr(text if type_.size == 1 else chr(int(value)))
    return naming.literal(
        float(value) if isinstance(type_, Scalar) and type_.kind == "float" else value
    )


def default_text(context: Context, type_: Type, default: Default | None) -> str | None:
    if default is None:
        return None
    if default.null:
        return "None"
    return OMITTED if default.value is None else python_value(context, type_, default.value)


def _lowered(converter: Converter, value: str) -> str:
    return (converter.shortcut or f"{converter.codec}.lower({{}})").format(value)


def plan_slot(context: Context, place: int, parameter: Parameter, name: str, use: Use) -> Slot:
    converter = context.convert(parameter.type, use)
    default = default_text(context, parameter.type, parameter.default)
    if default == "None" and use.nonnull:
        default = OMITTED
    argument = Argument(name, converter.annotation, default, converter.codec)
    slot = Slot(parameter, converter, place, _lowered(converter, name), argument)
    slot.waits_for_others = holds_unique_ptr(parameter.type)
    if default == OMITTED:
        nothing = "_rt.NULL" if converter.word.endswith("*") else "0"
        slot.passed = f"{nothing} if {name} is {OMITTED} else {slot.passed}"
    if converter.coerces:
        slot.before.append(f"{name} = {converter.codec}.coerce({name})")
    if not converter.shortcut or default == OMITTED or converter.lasting:
        slot.before.append(f"_{place} = {slot.passed}")
        slot.passed = f"_{place}"
    return slot


def make_result(context: Context, slot: Slot, use: Use, *, given: bool) -> None:
    """Turns a Ref parameter into a result, which starts from an argument if it is `given`."""
    assert slot.argument is not None
    type_, name, place = slot.parameter.type, slot.argument.name, slot.place
    target = referent(type_)
    if target is type_ or target.const:
        raise UnsupportedError(f"{name} is {type_}, through which nothing can be returned")
    seen = context.convert(target, replace(use, to_native=False, nested=True))
    holder = f"_{place}_ref"
    if isinstance(target, RecordType) and not context.mapping(target.key):
        start = name if given else f"{context.record(target.key).runtime}.python()"
        slot.result = holder, seen.annotation
    else:
        start = f"_rt.Ref({name if given else ''})"
        annotation = seen.annotation.removesuffix(" | None") if use.owned else seen.annotation
        slot.result = f"{holder}.value", annotation
    slot.before = [f"{holder} = {start}", f"_{place} = {slot.converter.codec}.lower({holder})"]
    slot.passed = f"_{place}"
    sent = context.convert(target, replace(PASSED, nested=True)) if given else None
    slot.argument = Argument(name, sent.annotation, None, sent.codec) if sent else None


def mentioned(slots: Sequence[Slot], *expressions: str | None) -> list[Slot]:
    """The slots whose parameters a rule's C expressions use."""
    words = set(re.findall(r"(?<![\w.])(?<!->)\w+", " ".join(filter(None, expressions))))
    return [slot for slot in slots if slot.native_name in words]


def unchecked_pairs(parameters: Sequence[Parameter], joined: set[int]) -> list[str]:
    """Pointers that look as if the next parameter were their length."""
    return [
        pointer.name or f"parameter {place}"
        for place, (pointer, length) in enumerate(pairwise(parameters))
        if place not in joined
        and isinstance(pointer.type, Pointer)
        and not isinstance(pointer.type.target, RecordType | Pointer)
        and getattr(referent(length.type), "kind", "") in ("signed", "unsigned")
        and (
            re.search(r"(?i)len|size|count|num|^n([A-Z_].*)?$", length.name)
            or "size_t" in str(length.type)
        )
    ]


def result_use(effects: Effects) -> Use:
    nonnull = isinstance(effects.nonnull, list) and RESULT in effects.nonnull
    owned = RESULT in effects.owned or (effects.free is not None and not effects.owned)
    return replace(
        RETURNED, as_bytes=effects.bytes, owned=owned, free=effects.free, nonnull=nonnull
    )
