"""Lets an aggregate's default member initialisers see the fields that Python gives.

Its constructor makes the object, and then takes the fields in order. It assigns one that is given.
If one is not, and its initialiser depends on other members, that is evaluated only then.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from ..._contracts.inference import unruled_contract
from ..._converters.base import UnsupportedError
from ..._model.contents import Contents
from ..._model.declarations import Declaration, Field, Trait
from ..._model.types import Pointer, RecordType, Reference, Void
from ..calls.functions import receiver_of
from ..calls.planner import hidden_definition, plan_call
from ..calls.spec import CallSpec
from ..context import Context
from ..nodes.calls import Definition
from ..nodes.invocations import InitialiseField


def plan_initialiser(
    context: Context, field: Field, members: Sequence[Declaration], symbol: str, name: str
) -> Definition | None:
    """A method that gives the field the value of its initialiser, if that depends on others."""
    owner = field.owner or ""
    if not (field.initialiser and context.record(owner).has(Trait.AGGREGATE)):
        return None
    if isinstance(field.type, Reference):
        return None
    direct = InitialiseField(owner, field.name, field.initialiser, field.bits is not None)
    ways = {"default": direct}
    if (sources := _sources(context, field, members)) is not None:
        ways["default_of_twin"] = replace(direct, sources=sources)
    receiver = receiver_of(context, owner, const=False)
    for suffix, invoke in ways.items():
        spec = CallSpec(f"{symbol}_{suffix}", invoke, (), Void(), unruled_contract(()), receiver)
        with suppress(UnsupportedError):
            return hidden_definition(plan_call(context, spec), name)
    context.layout.notes[id(field)] = "its initialiser cannot see the fields given: pass it too"
    return None


def _may_refer(contents: Contents) -> bool:
    is_shared = any(each.pointee for each in contents.containers) or "function" in contents.stores
    return bool(contents.places) or contents.hides or is_shared


def _sources(
    context: Context, field: Field, members: Sequence[Declaration]
) -> tuple[str, ...] | None:
    """The fields to copy into a second object, if the field's value can be taken from that."""
    may_point = any(
        isinstance(each, Pointer)
        or getattr(each, "template", "") in ("function", "span", "basic_string_view")
        or (isinstance(each, RecordType) and _may_refer(context.record(each.key).record.contents))
        for each in field.type.walk()
    )
    if may_point or context.record(field.owner or "").record.bases:
        return None
    fields = [each.name for each in members if isinstance(each, Field)]
    earlier = fields[: fields.index(field.name)]
    used = set(re.findall(r"\bthis\b(?:->(\w+))?", field.initialiser or ""))
    # A method may read any of them.
    return tuple(each for each in earlier if each in used or not used.issubset(earlier))
