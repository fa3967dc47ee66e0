"""Describes a native call, for `calls` to plan."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from .._model.declarations import Declaration, Parameter
from .._model.types import RecordType, Type
from .._preset.rules import NO_EFFECTS
from .._preset.schema import Effects

# Makes the native expression from those of the arguments. `self` points at the receiver.
Invoke = Callable[[list[str]], str]


@dataclass(frozen=True)
class Subclass:
    """The C++ class through which Python overrides virtual methods."""

    native: str
    # The Python list that describes its slots.
    virtuals: str
    # Destroys it, if the base's destructor would not.
    free: str | None


@dataclass(frozen=True)
class Construction:
    """What a constructor does with the address that its shim returns."""

    record: RecordType
    subclass: Subclass | None = None
    copies: bool = False
    # What the wrapper calls the new object.
    this: str = "self"


@dataclass(frozen=True)
class Call:
    symbol: str
    parameters: tuple[Parameter, ...]
    result: Type
    invoke: Invoke
    receiver: RecordType | None = None
    source: Declaration | None = None
    effects: Effects = NO_EFFECTS
    # The parameter of a free operator that Python passes as `self`.
    self_place: int | None = None
    construction: Construction | None = None
    variadic: bool = False
    # The C function that a `free` rule names must end Python's ownership of its argument.
    releases: bool = False
    returns_self: bool = False
    # The result is a copy of the receiver, and shares whatever that points at.
    copies: bool = False
    # Python statements that run just before the native call.
    preamble: tuple[str, ...] = ()
