"""Plans all the parameters of a call, under its rules."""

from __future__ import annotations

from dataclasses import replace

from .._converters.base import PASSED, UnsupportedError, Use, call
from .._model.declarations import Trait
from .._model.types import Pointer, RecordType, referent
from .arguments import Roles, Slot, make_result, plan_slot, python_names
from .buffer_rules import allocate_result, join_buffers
from .context import Context
from .spec import Call


def plan_slots(context: Context, spec: Call) -> list[Slot]:
    roles = Roles(context, spec.source, spec.effects, spec.parameters)
    slots = _convert(context, spec, roles)
    for place, slot in enumerate(slots):
        retained = _is_retained(context, spec, slot) and place not in roles.scoped
        is_copied = slot.converter.shortcut and not slot.converter.lasting
        slot.kept = (place in roles.kept or retained) and not is_copied
    if spec.releases and slots:
        _release(context, slots[0])
    key = "out"
    try:
        for key, places in (("out", roles.out), ("inout", roles.inout)):
            for slot in (each for each in slots if each.place in places - roles.joined):
                if key == "out" and (extent := getattr(slot.parameter.type, "extent", 0)) > 1:
                    allocate_result(context, slot, str(extent))
                else:
                    make_result(context, slot, _use(spec, roles, slot.place), given=key == "inout")
        key = "buffer"
        join_buffers(context, spec, slots, roles)
    except UnsupportedError as reason:
        if spec.source is None or reason.harmless:
            raise
        raise context.book.complain(spec.source, key, str(reason)) from None
    return slots


def _use(spec: Call, roles: Roles, place: int) -> Use:
    return replace(
        PASSED,
        nonnull=spec.parameters[place].nonnull or place in roles.nonnull,
        bounded=place in roles.scoped or place in roles.kept,
        owned=place in roles.owned,
        free=spec.effects.free if place in roles.owned else None,
        as_bytes=spec.effects.bytes,
    )


def _convert(context: Context, spec: Call, roles: Roles) -> list[Slot]:
    has_self = spec.receiver or spec.construction or spec.self_place is not None
    names = python_names(spec.parameters, ["self"] * bool(has_self), context.layout.pep8)
    if spec.self_place is not None:
        names[spec.self_place] = "self"
    slots: list[Slot] = []
    for place, (parameter, name) in enumerate(zip(spec.parameters, names, strict=True)):
        if place in roles.buffers:
            parameter = replace(parameter, default=None)
        try:
            slots.append(plan_slot(context, place, parameter, name, _use(spec, roles, place)))
        except UnsupportedError as reason:
            if parameter.default is None or max(roles.joined, default=-1) >= place:
                raise UnsupportedError(f"{name}: {reason}", harmless=reason.harmless) from None
            # C++ supplies this one, and those after it.
            break
    return slots


def _is_retained(context: Context, spec: Call, slot: Slot) -> bool:
    """Whether the object being constructed may go on using this argument."""
    if spec.construction is None or spec.construction.copies:
        return False
    may_refer = context.record(spec.construction.record.key).has(Trait.MAY_REFER)
    lends = slot.converter.refers or slot.converter.lasting is not None
    return lends and (may_refer or isinstance(slot.parameter.type, Pointer))


def _release(context: Context, slot: Slot) -> None:
    """The function frees this argument, so Python must not do so again."""
    assert slot.argument is not None
    name, target = slot.argument.name, referent(slot.parameter.type)
    if slot.is_object and isinstance(target, RecordType):
        codec = context.codec(target, call("Released", context.record(target.key).runtime))
        slot.converter = replace(slot.converter, codec=codec, settles=True)
        slot.before = [f"_0 = {codec}.lower({name})"]
    else:
        slot.before.append(f"_rt.disown({name})")
