"""Lets an aggregate's default member initialisers see the fields that Python gives.

Its constructor makes the object, and then takes the fields in order. It assigns one that is given.
If one is not, and its initialiser depends on other members, that is evaluated only then.
"""

from __future__ import annotations

from contextlib import suppress

from ..._contracts.inference import unruled_contract
from ..._converters.base import UnsupportedError
from ..._model.declarations import Field, Trait
from ..._model.types import Reference, Void
from ..calls.functions import receiver_of
from ..calls.planner import hidden_definition, plan_call
from ..calls.spec import CallSpec
from ..context import Context
from ..nodes.calls import Definition
from ..nodes.invocations import InitialiseField


def plan_initialiser(context: Context, field: Field, symbol: str, name: str) -> Definition | None:
    """A method that gives the field the value of its initialiser, if that depends on others."""
    owner = field.owner or ""
    if not (field.initialiser and context.record(owner).has(Trait.AGGREGATE)):
        return None
    if isinstance(field.type, Reference):
        return None
    invoke = InitialiseField(owner, field.name, field.initialiser, field.bits is not None)
    receiver = receiver_of(context, owner, const=False)
    spec = CallSpec(f"{symbol}_default", invoke, (), Void(), unruled_contract(()), receiver)
    with suppress(UnsupportedError):
        return hidden_definition(plan_call(context, spec), name)
    return None
