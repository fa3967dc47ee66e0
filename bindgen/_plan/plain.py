"""Finds the calls that are simple enough for a fast entry: convert, call, convert the result."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from .._converters.base import Converter
from .._model.declarations import Function, Trait
from .arguments import OMITTED, Slot
from .context import Context
from .output import Argument, PlainCall, Shim
from .spec import Call

# One less than in `bindgen_arguments.h`, which leaves room to count the defaults.
MAX_WORDS = 15


def _given(slots: Sequence[Slot]) -> list[Slot]:
    """All but the lengths that `buffer` rules supply."""
    lengths = [slot.length for slot in slots if slot.length]
    return [slot for slot in slots if slot not in lengths]


def _count_optional(slots: Sequence[Slot]) -> int:
    return sum(bool(slot.argument and slot.argument.default == OMITTED) for slot in slots)


def is_plain(
    context: Context, spec: Call, slots: Sequence[Slot], result: Converter, gives_address: bool
) -> bool:
    construction, effects, given = spec.construction, spec.effects, _given(slots)
    if spec.releases or spec.self_place or effects.raises or effects.keep_alive:
        return False
    if bool(spec.receiver) + len(slots) + bool(_count_optional(slots)) > MAX_WORDS:
        return False
    if not all(s.argument and s.converter.simple and not (s.kept or s.result) for s in given):
        return False
    if construction:
        holds_pointer = context.record(construction.record.key).has(Trait.HOLDS_POINTER)
        return not (construction.subclass or (construction.copies and holds_pointer))
    return not (result.refers and (spec.copies or _lenders(spec, given, gives_address) is None))


def plain_call(
    context: Context,
    spec: Call,
    shim: Shim,
    slots: Sequence[Slot],
    arguments: Sequence[Argument],
    result: Converter,
    gives_address: bool,
) -> PlainCall:
    construction, effects, given = spec.construction, spec.effects, _given(slots)
    first_word = 1 + bool(spec.receiver)
    parameters: list[str | tuple[str, int, str]] = [arguments[0].codec] if spec.receiver else []
    parameters += [
        (slot.converter.codec, first_word + slot.length.place, slot.length.converter.codec)
        if slot.length
        else slot.converter.codec
        for slot in given
    ]
    options: dict[str, object] = {
        "optional": _count_optional(given),
        "blocking": effects.blocking,
        "errno": isinstance(spec.source, Function) and spec.source.c_linkage,
        "returns_self": spec.returns_self,
    }
    if construction:
        options["makes"] = context.record(construction.record.key).runtime
    elif result.refers and (lenders := _lenders(spec, given, gives_address)):
        options |= {"lenders": lenders, "method": bool(spec.receiver) and len(lenders) > 1}
    codec = None if construction or result.word == "void" else result.codec
    return PlainCall(shim, codec, tuple(parameters), {k: v for k, v in options.items() if v})


def _lenders(spec: Call, given: Sequence[Slot], gives_address: bool) -> tuple[int, ...] | None:
    """The arguments that a result may point into; None if one is memory that has no wrapper."""
    if spec.receiver and not gives_address:
        return (0,)
    places = [0] * bool(spec.receiver)
    for place, slot in enumerate(given, len(places)):
        if slot.is_object and slot.converter.refers:
            places.append(place)
        # A method that returns an address is never taken to have handed back its text.
        elif slot.converter.refers and not (spec.receiver and slot.converter.simple == "text"):
            return None
    return tuple(places)


def lend_arguments(slots: Sequence[Slot]) -> None:
    """Nothing outlives a plain call, so its wrapper can convert text and buffers more cheaply."""
    for slot in slots:
        if slot.argument is None or slot.argument.default == OMITTED:
            continue
        word, codec, name = f"_{slot.place}", slot.converter.codec, slot.argument.name
        if slot.converter.simple == "text":
            slot.before = [f"{word} = {codec}.lend({name})"]
        elif slot.converter.simple == "buffer":
            counted, slot.converter = slot.length is not None, replace(slot.converter, word="void*")
            slot.before = [f"{word}, {word}_count, {word}_ref = {codec}.lend({name}, {counted})"]
