"""The native expression at the heart of a call. `templates/native/expressions.j2` prints each.

`self` points at the receiver, and the arguments have been converted already.
"""

from __future__ import annotations

from ..._model.frozen import frozen
from ..._model.types import Signature, Type


@frozen()
class Invocation:
    @property
    def node(self) -> str:
        return type(self).__name__


@frozen()
class CallFunction(Invocation):
    callee: str


@frozen()
class CallMacro(Invocation):
    """In C++, it is called in a lambda, so that it cannot repeat an argument's conversion."""

    callee: str
    signature: Signature | None


@frozen()
class AddressOfFunction(Invocation):
    """For a variadic function, which cffi calls itself."""

    callee: str


@frozen()
class CallStatic(Invocation):
    owner: str
    callee: str


@frozen()
class CallMethod(Invocation):
    callee: str
    on_rvalue: bool = False
    # It is called on a copy, which leaves the receiver whole.
    on_copy: bool = False


@frozen()
class CallProtected(Invocation):
    """So that an override's `super()` has something to reach."""

    owner: str
    callee: str
    const: bool


@frozen()
class CallValue(Invocation):
    """Calls the function pointer or `std::function` that is the receiver."""

    type: Type
    is_pointer: bool


@frozen()
class Construct(Invocation):
    type: Type
    name: str
    # False if only a Python subclass can be made.
    is_direct: bool
    # The C++ class that is made for a Python subclass.
    subclass: str | None
    # The fields of an aggregate whose initialisers are evaluated later.
    deferred: tuple[str, ...] = ()
    # The class's own `new` is forbidden.
    is_global: bool = False


@frozen()
class InitialiseField(Invocation):
    """Evaluates a default member initialiser, whose `text` follows the field's name."""

    owner: str
    name: str
    text: str
    is_bit_field: bool
    # If the text cannot be compiled outside its class, a second object is made from these fields.
    sources: tuple[str, ...] | None = None


@frozen()
class ConstructMemberwise(Invocation):
    type: Type
    is_global: bool = False


@frozen()
class AllocateStruct(Invocation):
    type: Type


@frozen()
class CopyReceiver(Invocation):
    pass


@frozen()
class Pointee(Invocation):
    """The raw pointer of the smart pointer that is the receiver: see `SmartPointer.access`."""

    access: str


@frozen()
class HashReceiver(Invocation):
    # An unordered set or map of such keys, which may have a hash function of its own.
    container: Type | None = None


@frozen()
class TestReceiver(Invocation):
    pass


@frozen()
class BeginRange(Invocation):
    type: Type


@frozen()
class Print(Invocation):
    """Writes its argument to a string stream."""


@frozen()
class Postfix(Invocation):
    inner: Invocation


@frozen()
class Compare(Invocation):
    """Tests the result of a three-way comparison."""

    inner: Invocation
    operator: str


@frozen()
class CallMember(Invocation):
    """Calls a method of the field that `inner` gives."""

    inner: Invocation
    name: str


@frozen()
class Precedes(Invocation):
    """Whether the receiver sorts before the argument as a key of `container`, or else by `<`."""

    container: Type | None


@frozen()
class Field(Invocation):
    owner: Type
    name: str


@frozen()
class Expression(Invocation):
    """A variable or a macro, as the headers spell it."""

    text: str


@frozen()
class DefaultArgument(Invocation):
    type: Type
    text: str


@frozen()
class Assign(Invocation):
    """Stores the last argument in what `inner` gives for the others."""

    inner: Invocation
    # Set for a const field, to which this pointer type gives access.
    through: Type | None = None


@frozen()
class AssignArray(Invocation):
    inner: Invocation


@frozen()
class AssignWithLength(Invocation):
    """Stores its two arguments in a pointer and in the field that counts it."""

    inner: Invocation
    length: Invocation
