"""The `buffer` rule: a pointer and its length become one argument, or one result."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from .._converters.base import ADDRESS, VALUE, UnsupportedError, call, flag
from .._converters.buffers import buffer_item
from .._model.types import Pointer, Scalar, referent
from .arguments import Roles, Slot, mentioned
from .context import Context
from .output import Argument
from .rule_text import capacity_call
from .spec import Call


def buffer_codec(context: Context, pointer: Pointer) -> tuple[str, str]:
    """The codec of a buffer of what `pointer` points at, and the annotation of a copy of one."""
    item = buffer_item(pointer.target, context)
    codec = context.codec(
        pointer, call("Buffer", item and item.codec, const=flag(pointer.target.const))
    )
    holds_bytes = item is None or getattr(pointer.target, "size", 0) == 1
    return codec, "bytes" if holds_bytes or item is None else f"list[{item.annotation}]"


def allocate_result(context: Context, slot: Slot, capacity: str, used: str | None = None) -> None:
    """Has the wrapper supply the memory, and return the first `used` elements of it."""
    type_, place = slot.parameter.type, slot.place
    if not isinstance(type_, Pointer) or type_.target.const:
        raise UnsupportedError(
            f"{slot.native_name} is {type_}, through which nothing can be returned"
        )
    codec, annotation = buffer_codec(context, type_)
    slot.before = [f"_{place}_count = {capacity}", f"_{place} = {codec}.allocate(_{place}_count)"]
    slot.result = f"{codec}.collect(_{place}, {used or f'_{place}_count'})", annotation
    slot.argument, slot.passed, slot.waits_for_others = None, f"_{place}", True


def join_buffers(context: Context, spec: Call, slots: Sequence[Slot], roles: Roles) -> None:
    # For each length, the local that holds it.
    counts: dict[int, str] = {}
    # Inputs first: a capacity may depend on their lengths.
    for place, (length_place, rule) in sorted(
        roles.buffers.items(), key=lambda b: bool(b[1][1].capacity)
    ):
        pointer, length = slots[place], slots[length_place]
        type_, counted = pointer.parameter.type, referent(length.parameter.type)
        is_count = isinstance(counted, Scalar) and counted.kind in ("signed", "unsigned")
        if not (isinstance(type_, Pointer) and is_count):
            raise UnsupportedError("a buffer is a pointer and an integer, or a pointer to one")
        count, by_address = f"_{place}_count", counted is not length.parameter.type
        asked = None
        returned = bool(rule.capacity) or isinstance(type_.target, Pointer)
        if isinstance(type_.target, Pointer) and by_address:
            free = (
                context.releaser(type_.target, spec.effects.free or "free")
                if place in roles.owned
                else None
            )
            _receive(context, pointer, type_.target, free, f"_{length_place}_ref.value")
        elif not rule.capacity:
            _measure(context, pointer, type_)
        else:
            if length.argument and mentioned([length], rule.capacity):
                asked = Argument(length.argument.name, "int", None, "_rt.Anything()")
            symbol = f"{spec.symbol}_capacity{place}"
            capacity = (
                f"_index({asked.name})"
                if asked
                else capacity_call(context, spec, symbol, slots, rule.capacity)
            )
            used = "_result" if rule.used else f"_{length_place}_ref.value" if by_address else None
            allocate_result(context, pointer, capacity, used)
        native = f"({type_.plain()}){VALUE}"
        pointer.converter = replace(pointer.converter, word=ADDRESS, native=native)
        if length_place in counts:
            pointer.before.append(f"_rt.check_same_length({counts[length_place]}, {count})")
            continue
        counts[length_place] = count
        length.argument, length.before, length.passed = asked, [], count
        shares = sum(other == length_place for other, _ in roles.buffers.values()) > 1
        if not (returned or by_address or shares or pointer.is_object):
            pointer.length, pointer.converter = length, replace(pointer.converter, simple="buffer")
        if by_address:
            holder, length.passed = f"_{length_place}_ref", f"_{length_place}"
            pointer.before += [
                f"{holder} = _rt.Ref({count})",
                f"{length.passed} = {length.converter.codec}.lower({holder})",
            ]
            length.result = None if returned else (f"{holder}.value", "int")


def _receive(context: Context, slot: Slot, given: Pointer, free: str | None, used: str) -> None:
    """The library hands memory of its own out through a `T**`: the result is a copy."""
    item, annotation = buffer_codec(context, given)
    codec = context.codec(
        slot.parameter.type, call("PointerRef", call("Freed", item, free) if free else item)
    )
    holder, slot.passed = f"_{slot.place}_ref", f"_{slot.place}"
    slot.converter = replace(slot.converter, codec=codec)
    slot.before = [
        f"{holder}, {slot.passed}_count = _rt.Ref(), 0",
        f"{slot.passed} = {codec}.lower({holder})",
    ]
    slot.argument, slot.result = (
        None,
        (f"{item}.copy_out({holder}.value, {used})", f"{annotation} | None"),
    )


def _measure(context: Context, slot: Slot, type_: Pointer) -> None:
    assert slot.argument is not None
    if not slot.is_object:
        slot.converter = replace(slot.converter, codec=buffer_codec(context, type_)[0])
        slot.argument = Argument(slot.argument.name, "_rt.Array", None, slot.converter.codec)
    slot.passed = f"_{slot.place}"
    measured = f"{slot.converter.codec}.measure({slot.argument.name})"
    slot.before = [f"{slot.passed}, {slot.passed}_count = {measured}"]
