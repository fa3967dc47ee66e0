"""Pointers whose lengths a rule gives, and the arrays that end a struct."""

from __future__ import annotations

from ..hints import TYPE_CHECKING, Any
from ..objects.classes import hold_once
from ..objects.keeping import anchor_of, roots_of
from ..objects.pointers import LentPointer, anchored, own_memory
from ..objects.storage import Hold, Wrapper
from ..process.extension import ffi
from .base import FREE, Codec, Lenders, Reader, WordCodec
from .buffers import Buffer
from .fixed_arrays import ArrayView, FixedArray
from .scalars import Number
from .strings import CString, decode

if TYPE_CHECKING:
    from typing import TypeVar

    _T = TypeVar("_T")


def _is_bare_struct(lenders: Lenders) -> bool:
    """Whether Python allocated the struct, and so left no room after it."""
    whole = lenders[0] if lenders else None
    return isinstance(whole, Wrapper) and bool(whole._bg_hold) and not whole._bg_is_pointee


class MeasuredView(ArrayView["_T"]):
    """The elements that a `buffer` rule has counted."""

    def _memory(self) -> Any:
        if not isinstance(self._array.item, Number):
            raise TypeError("only an array of numbers is a buffer")
        start = anchored(ffi.cast("char *", self._start), self)
        memory = memoryview(ffi.buffer(start, self._array.size()))
        return memory.toreadonly() if self._const else memory

    def __bytes__(self) -> bytes:
        return bytes(self._memory())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        import numpy

        item = self._array.item
        if not isinstance(item, Number):
            return numpy.array(self[:], dtype or object)
        array = numpy.frombuffer(self._memory(), item.dtype_name())
        return array.astype(dtype or array.dtype, copy=bool(copy))

    def _bg_start(self) -> Any:
        return ffi.cast("void *", self._start)


class Measured(Codec):
    """An address and a count. With an `item` it is a view, and otherwise a copy of the bytes."""

    def __init__(
        self,
        item: WordCodec | None = None,
        as_bytes: bool = False,
        is_const: bool = False,
        nullable: bool = False,
        release: int = 0,
        is_boxed: bool = False,
        is_trailing: bool = False,
        length: int = 0,
    ) -> None:
        """`length` is the room that an array is declared with."""
        self.item, self.as_bytes, self.is_const, self.nullable = item, as_bytes, is_const, nullable
        self.release, self.is_boxed = release, is_boxed
        self.is_trailing, self.length = is_trailing, length

    def read(self, source: Reader, lenders: Lenders) -> Any:
        word, count = source.word(), source.word()
        if (not word and self.nullable) or (self.release and word in (source.received or ())):
            return None
        if _is_bare_struct(lenders) if self.is_trailing else self.length:
            count = min(count, self.length)
        start = ffi.cast("uintptr_t *", word)[0] if self.is_boxed else word
        hold = hold_once(source.received, word, self.release, False) if self.release else None
        if hold and self.is_boxed:
            hold.keep(word, [Hold(FREE, word), anchor_of(lenders)])
        if self.item is None:
            data = ffi.unpack(ffi.cast("char *", start), count) if count else b""
            if hold:
                hold.close()
            return data if self.as_bytes else decode(data)
        return MeasuredView(
            FixedArray(self.item, count, self.is_const),
            start,
            (own_memory(start, hold),) if hold else lenders,
            follows_const=self.is_trailing or self.length > 0,
        )


class Trailing(WordCodec):
    """An array of unknown length at the end of a struct. It is read as the pointer `item`."""

    def __init__(self, item: WordCodec) -> None:
        self.item = item

    def lift(self, word: Any, lenders: Lenders = ()) -> Any:
        item = self.item
        if _is_bare_struct(lenders):
            return (b"" if item.as_bytes else "") if isinstance(item, CString) else ()
        if not isinstance(item, Buffer):
            return item.lift(word, lenders)
        pointer = LentPointer(ffi.cast(item.pointer_type, word), roots_of(lenders))
        pointer._is_start = True
        return pointer
