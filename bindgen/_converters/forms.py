"""Forms: what a value is to Python, and so how the run-time converts it.

Each class here has a codec of the same name in `_runtime/codecs/` and in `_native/capi/codecs/`,
which takes the same fields. A field that is false is left at its default there.
"""

from __future__ import annotations

from collections import abc
from dataclasses import fields
from typing import ClassVar

from .._model.frozen import frozen
from .annotations import FlatName
from .native import Helper


@frozen()
class Form:
    # Whether its codec has a step after the call, and whether a result leaks unless it is lifted.
    settles: ClassVar[bool] = False
    is_owned: ClassVar[bool] = False

    @property
    def codec(self) -> str:
        return type(self).__name__

    def options(self) -> list[tuple[str, object]]:
        values = ((each.name, getattr(self, each.name)) for each in fields(self))
        return [(name, value) for name, value in values if value]

    def parts(self) -> abc.Iterator[Form]:
        for value in vars(self).values():
            if isinstance(value, Form):
                yield value
            elif isinstance(value, tuple):
                yield from (each for each in value if isinstance(each, Form))

    def walk(self) -> abc.Iterator[Form]:
        """Each form after its parts."""
        for part in self.parts():
            yield from part.walk()
        yield self


@frozen()
class Number(Form):
    """Its word needs nothing to be kept."""


@frozen()
class Integer(Number):
    ctype: str
    size: int
    low: int
    high: int
    # The cost of passing an int, which tells the integer types apart.
    preference: int


@frozen()
class Index(Integer):
    pass


@frozen()
class Enum(Integer):
    members: FlatName


@frozen()
class Bool(Number):
    pass


@frozen()
class Float(Number):
    size: int


@frozen()
class Half(Number):
    pass


@frozen()
class BrainHalf(Number):
    pass


@frozen()
class Character(Number):
    size: int


@frozen()
class ComplexElement(Number):
    size: int


@frozen()
class Message(Form):
    """Its word is the address of its packed contents."""

    is_owned = True


@frozen()
class Integer128(Message):
    is_signed: bool


@frozen()
class Complex(Message):
    item: Form


@frozen()
class Duration(Message):
    item: Form
    numerator: int
    denominator: int


@frozen()
class TimePoint(Message):
    item: Duration


@frozen()
class CString(Form):
    as_bytes: bool
    nullable: bool
    # It comes with a length, so it may be any bytes.
    is_binary: bool = False


@frozen()
class WideCString(Form):
    nullable: bool
    size: int


@frozen()
class String(Message):
    as_bytes: bool = False


@frozen()
class WideString(Message):
    size: int


@frozen()
class FilePath(Message):
    pass


@frozen()
class Sequence(Message):
    item: Form
    frozen: bool = False
    hashable: bool = False
    has_length: bool = False
    length: int = 0


@frozen()
class Set(Sequence):
    pass


@frozen()
class Mapping(Message):
    key: Form
    item: Form
    frozen: bool


@frozen()
class Tuple(Message):
    items: tuple[Form, ...]


@frozen()
class Variant(Message):
    items: tuple[Form, ...]


@frozen()
class Optional(Message):
    item: Form


@frozen()
class Nothing(Message):
    pass


@frozen()
class Expected(Message):
    item: Form
    # That of the error. None if Python has no form for it.
    reply: Form | None
    raises: bool


@frozen()
class Converted(Message):
    item: Form


@frozen()
class MemberPointer(Message):
    ctype: str


@frozen()
class LazyRange(Message):
    item: Form


@frozen()
class NdArray(Message):
    # Its element types.
    items: tuple[Form, ...]
    # 0 for any number of axes, and -1 for any extent.
    ndim: int
    extents: tuple[int, ...]
    # An argument may be converted, and a result is read-only, or is so if its lender is const.
    is_const: bool
    follows_const: bool = False
    # A result needs its lenders though it has an owner; native code may keep an argument.
    borrows: bool = False
    keeps: bool = False


@frozen()
class Reference(Form):
    """This and its subclasses stand for one wrapper, whose address is the word."""

    kind: FlatName
    is_const: bool = False
    nullable: bool = False
    converts: bool = False
    # A result of this class lives on, whatever lent it.
    lasts: bool = False
    # The arrays that count as objects of the class.
    array: NdArray | None = None
    # Only its own bytes are read, so what it points into may have ended.
    is_shallow: bool = False


@frozen()
class ArrayOutput(Reference):
    settles = True

    keeps: bool = False


@frozen()
class Unowned(Reference):
    """This and the next two are what the smart pointer named by `ctype` is given."""

    ctype: str = ""


@frozen()
class Uncounted(Unowned):
    pass


@frozen()
class Counted(Unowned):
    pass


@frozen()
class Member(Reference):
    pass


@frozen()
class Pointer(Reference):
    pass


@frozen()
class File(Pointer):
    """`FILE*`, which takes a Python file too."""


@frozen()
class Value(Reference):
    is_owned = True

    borrows: bool = False
    frozen: bool = False
    release: Helper | None = None


@frozen()
class SharedArray(Value):
    """The call may write through its copy of the object."""


@frozen()
class Owned(Reference):
    is_owned = True

    release: Helper | None = None
    # Its word is a box: see `Release`.
    is_boxed: bool = False


@frozen()
class Filled(Pointer):
    """A struct that gets contents, which `release` is to dispose of along with it."""

    release: Helper | None = None


@frozen()
class Emptied(Filled):
    """A struct whose contents the call disposes of."""

    settles = True

    closes: bool = False


@frozen()
class Shared(Message):
    kind: FlatName
    is_const: bool
    nullable: bool


@frozen()
class Unique(Shared):
    pass


@frozen()
class Buffer(Form):
    # None for `void`.
    item: Form | None
    is_const: bool = False
    nullable: bool = False
    # The least number of elements.
    length: int = 0


@frozen()
class CharBuffer(Buffer):
    pass


@frozen()
class PairBuffer(Buffer):
    """Rows of two reals, for which complex numbers pass too."""


@frozen()
class UserData(Buffer):
    bounded: bool = False


@frozen()
class NumberRef(Buffer):
    pass


@frozen()
class Span(Message):
    item: Form


@frozen()
class MutableSpan(Message):
    item: Form


@frozen()
class Measured(Message):
    """An address and a count. With an `item` it is a view, and otherwise a copy of the bytes."""

    item: Form | None = None
    as_bytes: bool = False
    is_const: bool = False
    nullable: bool = False
    release: Helper | None = None
    is_boxed: bool = False
    # For an array: whether it ends a struct, and the room that it is declared with.
    is_trailing: bool = False
    length: int = 0


@frozen()
class Trailing(Form):
    item: Form


@frozen()
class VaList(Form):
    pass


@frozen()
class Freed(Form):
    is_owned = True

    item: Form
    release: Helper
    is_boxed: bool = False


@frozen()
class Tensor(Form):
    is_const: bool
    nullable: bool


@frozen()
class FixedArray(Form):
    item: Form
    length: int
    is_const: bool


@frozen()
class CharArray(Form):
    length: int
    as_bytes: bool


@frozen()
class ArrayContents(Form):
    item: Form


@frozen()
class PointerRef(Form):
    settles = True

    item: Form
    nullable: bool
    # It takes the pointer itself as well as a Ref.
    takes_value: bool = False


@frozen()
class MessageRef(Form):
    settles = True

    item: Form
    reply: Form
    nullable: bool
    takes_value: bool


class ListRef(MessageRef):
    pass


@frozen()
class ArrayRef(MessageRef):
    array: Form


@frozen()
class Signature(Form):
    """What native code passes to a Python callable, and what it takes back."""

    items: tuple[Form, ...]
    reply: Form | None
    # Native code goes on using what the reply points at.
    lasts: bool
    # Some of the items point at what lasts only until the callback returns.
    lends: bool = False
    # The reply points at an object, which native code may store. So a later one does not end it.
    keeps: bool = False


@frozen()
class Updated(Form):
    item: Form
    reply: Form
    # The callback gets the value itself, and no Ref.
    takes_value: bool = False


@frozen()
class Function(Message):
    """An argument has a `signature`, and a result a `kind`."""

    signature: Signature | None = None
    kind: FlatName | None = None
    nullable: bool = False


@frozen()
class FunctionPointer(Form):
    function_type: str
    signature: Signature | None = None
    kind: FlatName | None = None
    adapt: Helper | None = None
    nullable: bool = False
    bounded: bool = False
    # The name of its adapter, if a rule has changed that.
    ctype: str = ""
    noreturn: bool = False
    is_variadic: bool = False


@frozen()
class InputStream(Message):
    # That of a stream which the library handed out.
    item: Form


@frozen()
class OutputStream(InputStream):
    pass


@frozen()
class Iterator(Form):
    is_owned = True

    item: Form
    step: Helper
    # The items of a const range are const.
    follows_const: bool
