"""C arrays in fields and variables."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from operator import index

from .codec import CONVERTED, Lenders, WordCodec, address_of, ffi
from .common import ConstError
from .hints import Any, TypeVar, overload
from .instances import Value
from .lifetime import claim
from .objects import Native, keep_as, pin_object
from .scalars import Number
from .strings import decode, encode

_T = TypeVar("_T")


class FixedArray(WordCodec):
    """`T[N]`. The word is the address of the first element."""

    expected = "a sequence"

    def __init__(self, item: WordCodec, length: int, *, const: bool = False) -> None:
        self.item = item
        self.length = length
        self.const = const

    def rank(self, value: Any) -> int | None:
        return CONVERTED if hasattr(value, "__len__") else None

    def size(self) -> int:
        return self.length * self.item.size()

    def lift(self, word: Any, lenders: Lenders = ()) -> Any:
        return ArrayView(self, int(word), lenders)

    def load(self, address: int, lenders: Lenders) -> Any:
        return self.lift(address, lenders)

    def store(self, address: int, value: Any) -> Any:
        """Like a C initialiser, a short sequence leaves zeros after it."""
        items = list(value)
        if len(items) > self.length:
            raise ValueError(f"{len(items)} items do not fit in an array of {self.length}")
        # Staged, so that a bad item changes nothing.
        staging = ffi.new("char[]", self.size())
        start, step = address_of(staging), self.item.size()
        kept = [self.item.store(start + step * place, item) for place, item in enumerate(items)]
        ffi.memmove(ffi.cast("char *", address), staging, self.size())
        return kept


class CharArray(FixedArray):
    """`char[N]`: text up to the first NUL."""

    expected = "str or bytes"

    def __init__(self, length: int, *, as_bytes: bool = False) -> None:
        self.length = length
        self.as_bytes = as_bytes

    def size(self) -> int:
        return self.length

    def lift(self, word: Any, lenders: Lenders = ()) -> Any:
        start = ffi.cast("char *", word)
        if self.as_bytes:
            return ffi.unpack(start, self.length)
        return decode(ffi.string(start, self.length))

    def store(self, address: int, value: Any) -> Any:
        data = encode(value)
        if len(data) > self.length:
            raise ValueError(f"{len(data)} bytes do not fit in char[{self.length}]")
        ffi.memmove(ffi.cast("char *", address), data.ljust(self.length, b"\0"), self.length)


class ArrayView(Sequence[_T]):
    """A live view of a C array. It keeps its owner alive and checks its bounds."""

    def __init__(self, array: FixedArray, address: int, lenders: Lenders) -> None:
        self._array, self._start, self._lenders = array, address, lenders
        self._owner = next((lender for lender in lenders if isinstance(lender, Native)), None)
        self._const = array.const or (self._owner is not None and self._owner._bg_const)

    def _address(self, place: int = 0) -> int:
        address = self._start + place * self._array.item.size()
        return address if self._owner is None else pin_object(self._owner, address)

    def _place(self, place: Any) -> int:
        if not -len(self) <= index(place) < len(self):
            raise IndexError(f"index {place} is outside an array of {len(self)}")
        return index(place) % len(self)

    def _memory(self) -> memoryview:
        """The elements as a typed buffer, for pointer parameters and NumPy."""
        item = self._array.item
        if not isinstance(item, Number):
            raise TypeError("only an array of numbers is a buffer")
        address = self._address()
        kept = address, claim(address)
        pointer = ffi.gc(ffi.cast("char *", address), lambda _pointer: kept)
        code: Any = item.layout.format[1:]
        view: memoryview = memoryview(ffi.buffer(pointer, self._array.size())).cast(code)
        return view.toreadonly() if self._const else view

    def __len__(self) -> int:
        return self._array.length

    @overload
    def __getitem__(self, place: int) -> _T: ...
    @overload
    def __getitem__(self, place: slice) -> list[_T]: ...  # noqa: F811
    def __getitem__(self, place: Any) -> Any:  # noqa: F811
        if isinstance(place, slice):
            return [self[i] for i in range(*place.indices(len(self)))]
        item, address = self._array.item, self._address(self._place(place))
        if isinstance(item, Value):
            return item.kind.lend(int(address), self._lenders, self._const)
        return item.load(int(address), self._lenders)

    def __setitem__(self, place: Any, value: Any) -> None:
        if self._const:
            raise ConstError("this array is const")
        if isinstance(place, slice):
            places, items = range(*place.indices(len(self))), list(value)
            if len(items) != len(places):
                raise ValueError(f"expected {len(places)} items for this slice, got {len(items)}")
            for i, item in zip(places, items):
                self[i] = item
            return
        address = self._address(self._place(place))
        kept = self._array.item.store(address, value)
        if not isinstance(self._array.item, Number):
            keep_as(self._owner, int(address), kept)

    def __iter__(self) -> Iterator[_T]:
        return (self[place] for place in range(len(self)))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Sequence):
            return NotImplemented
        return list(self) == list(other)

    __hash__ = None  # type: ignore[assignment]

    def __reduce__(self) -> Any:
        return list, (list(self),)

    def __repr__(self) -> str:
        return repr(list(self))
