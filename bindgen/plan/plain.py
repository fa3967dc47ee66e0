"""Finds the calls that are simple enough for a fast entry: convert, call, convert the result."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ..converters.base import Converter
from ..model.declarations import Function
from .arguments import OMITTED, Slot
from .output import Argument, PlainCall, Shim

if TYPE_CHECKING:
    from .calls import Call

# One less than in `bindgen_arguments.h`, which leaves room to count the defaults.
MAX_WORDS = 15


def plain_call(
    spec: Call,
    shim: Shim,
    slots: Sequence[Slot],
    arguments: Sequence[Argument],
    result: Converter,
    *,
    gives_address: bool,
) -> PlainCall | None:
    construction, effects = spec.construction, spec.effects
    if spec.releases or spec.self_place or effects.raises or effects.keep_alive:
        return None
    if (construction and construction.subclass) or len(shim.parameters) > MAX_WORDS:
        return None
    lengths = [slot.length for slot in slots if slot.length]
    given = [slot for slot in slots if slot not in lengths]
    if not all(s.argument and s.converter.simple and not (s.kept or s.result) for s in given):
        return None
    first_word = 1 + bool(spec.receiver)
    parameters: list[str | tuple[str, int, str]] = [arguments[0].codec] if spec.receiver else []
    parameters += [
        (slot.converter.codec, first_word + slot.length.place, slot.length.converter.codec)
        if slot.length
        else slot.converter.codec
        for slot in given
    ]
    options: dict[str, object] = {
        "optional": sum(bool(s.argument and s.argument.default == OMITTED) for s in given),
        "blocking": effects.blocking,
        "errno": isinstance(spec.source, Function) and spec.source.c_linkage,
        "returns_self": spec.returns_self,
    }
    if result.refers and not construction:
        lenders = _lenders(spec, given, gives_address)
        if lenders is None:
            return None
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
