"""What a class is to Python besides, or in place of, a class: another type, an array or a pointer.

The C++ expressions here come from rules, or from the class's shape.
"""

from __future__ import annotations

import re
from dataclasses import field
from typing import Literal

from .._diagnostics import Location
from .frozen import frozen
from .types import RecordType, Type


@frozen()
class TemplateArgument:
    name: str
    text: str
    is_type: bool


@frozen(kw_only=True)
class Mapping:
    """Its expressions see the class as `Self`, its template parameters and its namespace."""

    key: str
    arguments: tuple[TemplateArgument, ...] = ()
    namespace: tuple[str, ...] = ()
    # The rule of the user's that it comes from.
    rule: Location | None = field(default=None, compare=False)
    # Builds the class from what Python gave.
    make: str | None = None


@frozen(kw_only=True)
class Conversion(Mapping):
    """The class crosses as another type."""

    through: Type
    get: str | None

    @property
    def texts(self) -> tuple[str | None, ...]:
        return self.make, self.get


@frozen(kw_only=True)
class ArrayMapping(Mapping):
    """The class has the memory of an array. Its members are reached through the pointer `self`."""

    data: str | None
    # Each gives one axis, or a range of them.
    shape: tuple[str, ...]
    strides: tuple[str, ...]
    strides_are_bytes: bool
    # What `data` points at, unless `dtype` chooses among `dtypes`: NumPy's names, with its values.
    element: Type | None
    dtype: str | None
    dtypes: tuple[tuple[str, str], ...]
    # The extent of each axis, or -1 for any. None if even their number varies.
    extents: tuple[int, ...] | None

    @property
    def item_sizes(self) -> list[int]:
        return [int(re.sub(r"\D", "", name) or 8) // 8 for name, _ in self.dtypes]

    @property
    def texts(self) -> tuple[str | None, ...]:
        values = (value for _, value in self.dtypes)
        return self.make, self.data, self.dtype, *self.shape, *self.strides, *values


@frozen()
class SmartPointer:
    """A library's own smart pointer."""

    target: RecordType
    # How it gives its raw pointer: by `get()`, or by `->` and only if it is true, or by `->`.
    access: Literal["get", "checked_arrow", "arrow"]
    # It is only a raw pointer, yet can be copied, so the count is in the object.
    is_intrusive: bool
    # What it takes a new object as, if anything.
    adopts: Literal["pointer", "unique_ptr"] | None


@frozen()
class Source(Type):
    """The parameter of a constructor that no header declares: what `mapping` makes a class from."""

    mapping: Conversion | ArrayMapping

    def parts(self) -> tuple[Type, ...]:
        return (self.mapping.through,) if isinstance(self.mapping, Conversion) else ()

    def specifier(self) -> str:
        return str(self.mapping.through) if isinstance(self.mapping, Conversion) else "array"
