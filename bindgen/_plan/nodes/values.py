"""The Python values that a package defines without a call."""

from __future__ import annotations

from dataclasses import field

from ..._converters.annotations import Annotation, FlatName
from ..._model.frozen import frozen


@frozen()
class Value:
    @property
    def node(self) -> str:
        return type(self).__name__


@frozen()
class Literal(Value):
    value: bool | int | float | str | bytes | None


@frozen()
class NativeDefault(Value):
    """A default argument that C++ evaluates. Signatures show its value, if that is known."""

    shown: Value | None = field(default=None, compare=False)


@frozen()
class EnumValue(Value):
    enum: FlatName
    value: int
    # Set if it is to be found by name.
    member: str = ""


@frozen()
class Named(Value):
    """Whatever has that name: a class, an enum, a function or another value."""

    name: FlatName


@frozen()
class TypeValue(Value):
    annotation: Annotation
    # Of a duration: the numerator and the denominator of its tick, in seconds.
    tick: tuple[int, int] | None = None


@frozen()
class Method(Value):
    owner: FlatName
    name: str


@frozen()
class Variable(Value):
    """A native variable. Its accessors are functions of `_bindings`."""

    getter: FlatName
    setter: FlatName | None
    annotation: Annotation


@frozen()
class CurrentValue(Value):
    variable: Variable


@frozen()
class TemplateInstance:
    written: str
    # For each template argument, all the names and classes that find it.
    keys: tuple[tuple[Value, ...], ...]
    value: Value


@frozen()
class TemplateIndex(Value):
    """Finds the instances of a template. That of a function also calls `function`."""

    name: str
    instances: tuple[TemplateInstance, ...]
    function: Value | None = None
