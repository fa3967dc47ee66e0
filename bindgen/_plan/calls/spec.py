"""Describes a native call, for `planner` to plan."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import field

from ..._contracts.contract import Contract
from ..._converters.annotations import FlatName
from ..._converters.base import Converter
from ..._diagnostics import Location
from ..._model.declarations import Declaration, Parameter
from ..._model.frozen import frozen
from ..._model.types import Type
from ..nodes.calls import Argument
from ..nodes.invocations import Invocation


@frozen()
class Receiver:
    name: FlatName
    const: bool
    # What `self` points at in the shim, if it has a `self`.
    type: Type | None
    # The call follows none of its pointers.
    is_shallow: bool = False


@frozen()
class Construction:
    name: FlatName
    has_subclass: bool = False
    # The arguments that an aggregate takes for its fields.
    fields: tuple[Argument, ...] = ()


@frozen()
class CallSpec:
    symbol: str
    invoke: Invocation
    parameters: tuple[Parameter, ...]
    # A converter, if the type alone does not say how the result crosses.
    result: Type | Converter
    contract: Contract
    receiver: Receiver | None = None
    construction: Construction | None = None
    # Likewise for parameters, by their places.
    converters: Mapping[int, Converter] = field(default_factory=dict)
    source: Declaration | None = None
    # The parameter of a free operator that Python passes as `self`.
    self_place: int | None = None
    variadic: bool = False
    returns_self: bool = False
    # See `CallPlan`.
    field_key: str | None = None
    ends_contents: bool = False
    virtual_name: str | None = None
    refuses_slicing: bool = False
    rule: Location | None = None
