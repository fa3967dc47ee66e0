"""Pointers to things that are not objects: buffers and tensors."""

from __future__ import annotations

from ..hints import Any
from ..objects.classes import Received, hold_once
from ..objects.keeping import anchor_of, roots_of
from ..objects.pointers import LentPointer, own_memory, unchecked
from ..objects.storage import Hold, Wrapper
from ..objects.user_data import TAG, carried, carry
from ..objects.uses import end_uses, use
from ..process.common import UNSET, Ref
from ..process.errors import ArgumentError
from ..process.extension import address_of, ffi
from . import arrays
from .base import (
    CAST,
    CONVERTED,
    EXACT,
    FREE,
    PROMOTED,
    Codec,
    Kept,
    Lenders,
    Reader,
    WordCodec,
    Writer,
    lower_cffi_pointer,
)
from .fixed_arrays import ArrayView
from .refs import address_of_ref, rank_ref
from .scalars import Character, Enum, Number
from .strings import encode


class Buffer(WordCodec):
    """A pointer to numbers, or to anything if `item` is None. A result is a cffi pointer."""

    def __init__(
        self,
        item: Number | None = None,
        is_const: bool = False,
        nullable: bool = False,
        length: int = 0,
    ) -> None:
        """`length` is the least element count, which an array parameter declares."""
        self.item, self.is_const, self.nullable, self.least = item, is_const, nullable, length
        self.any_bytes = item is None or (item.size() == 1 and item.kind != "b")
        self._element = "void" if item is None else item.ctype
        if isinstance(item, Character) and self.any_bytes:
            self._element = "char"
        self.pointer_type = ffi.typeof(self._element + " *")
        # A type of argument whose checks `from_buffer` all but does, and its dtype.
        self._usual: tuple[Any, Any] = None, None
        self._array_type = ffi.typeof("char[]" if self.any_bytes else self._element + "[]")

    @property
    def expected(self) -> str:
        contents = "bytes" if self.item is None or self.any_bytes else self.item.dtype_name()
        return f"a contiguous {'' if self.is_const else 'writable '}buffer of {contents}"

    def rank(self, value: Any) -> int | None:
        if isinstance(value, Ref):
            rank = None if self.item is None else rank_ref(value, self.item)
            return None if rank is None else rank + PROMOTED * self.is_const
        cost = (PROMOTED if self.any_bytes else EXACT) + self.is_const
        if self.is_const and self.item and isinstance(value, (list, tuple)):
            ranks: list[Any] = [*map(self.item.rank, value)]
            fits = len(ranks) >= self.least and None not in ranks
            return cost + int(max(ranks, default=EXACT)) if fits else None
        kept: Kept = []
        try:
            self.lower(value, kept)
        except (TypeError, ValueError):
            return None
        finally:
            end_uses(kept)
        return CONVERTED + PROMOTED if self.item is None or value is None else cost

    def weighs_contents(self, value: Any) -> bool:
        return self.least > 0 or isinstance(value, (list, tuple))

    def lower(self, value: Any, kept: Kept) -> Any:
        if isinstance(value, Ref) and self.item and self.least <= 1:
            return address_of_ref(value, self.item, kept)
        if isinstance(value, ffi.CData) and self._takes_pointer(ffi.typeof(unchecked(value))):
            return lower_cffi_pointer(value, self.nullable, kept)
        if self.item is None and isinstance(value, Wrapper):
            return use(value, kept)
        if self.item is None and isinstance(value, ArrayView) and self.is_const >= value._const:
            return value._address(0, kept)
        return self.measure(value, kept)[0]

    def measure(self, value: Any, kept: Kept) -> tuple[int, int]:
        """The address and element count of a buffer."""
        usual, dtype = self._usual
        if type(value) is usual and (not dtype or (value.dtype is dtype and value.flags.aligned)):
            try:
                items = ffi.from_buffer(self._array_type, value, not self.is_const)
            except (ValueError, BufferError):
                pass
            else:
                return self._checked(items, address_of(items), len(items), kept)
        if value is None and self.nullable:
            return 0, 0
        if self.is_const and isinstance(value, str) and isinstance(self.item, Character):
            if not self.any_bytes:
                size = self.item.size()
                data = value.encode(f"utf-{8 * size}-le", "surrogatepass")
                text = ffi.from_buffer(bytearray(data + bytes(size)))
                return self._checked(text, address_of(text), len(data) // size, kept)
            value = encode(value)
        if self.is_const and self.item and isinstance(value, (list, tuple)):
            items = ffi.new(self.item.ctype + "[]", [self.item.lower(each, kept) for each in value])
            return self._checked(items, address_of(items), len(items), kept)
        array = self._inspect(value._as_array(kept) if isinstance(value, ArrayView) else value)
        kind = type(value)
        if self.any_bytes and kind in (bytes, bytearray):
            self._usual = kind, None
        elif not self.any_bytes and (kind.__module__, kind.__name__) == ("numpy", "ndarray"):
            self._usual = kind, value.dtype
        count = array.length() * (array.itemsize if self.any_bytes else 1)
        return self._checked(array.owner, array.address, count, kept)

    def _inspect(self, value: Any) -> arrays.Array:
        array = value if type(value) is arrays.Array else arrays.inspect(value)
        if array is None:
            raise self.refuse(value)
        if self.item and not self.any_bytes:
            if (array.kind, array.itemsize) != (self.item.kind, self.item.size()):
                raise TypeError(f"expected {self.expected}, got one of {array.describe()}")
            if array.address % (array.itemsize // (1 + (array.kind == "c"))) and array.length():
                raise ArgumentError("this array is not aligned to its element size")
        if getattr(array.owner, "format", "") == "O":
            raise TypeError("this array holds Python objects")
        if array.device[0] not in arrays.HOST_DEVICES:
            raise ArgumentError("this array is not in CPU memory")
        if not array.contiguous and array.is_column_major():
            raise ArgumentError(
                "this array is column-major or transposed: pass numpy.ascontiguousarray(a) for "
                "a copy in the order of its rows, or a.T for its memory as it is"
            )
        if not array.contiguous:
            raise ArgumentError("this array is not contiguous")
        if array.readonly and not self.is_const:
            raise ArgumentError(f"expected {self.expected}, got a read-only one")
        return array

    def _checked(self, owner: Any, address: int, count: int, kept: Kept) -> tuple[int, int]:
        if count < self.least:
            raise ArgumentError(f"expected at least {self.least} elements, got {count}")
        kept.append(owner)
        return address, count

    def _takes_pointer(self, ctype: Any) -> bool:
        if ctype.kind not in ("pointer", "array"):
            return False
        return self.any_bytes or ctype.item.kind == "void" or ctype.item is self.pointer_type.item

    def lift(self, word: Any, lenders: Lenders = ()) -> Any:
        if not word:
            return None
        if word >> 56 == TAG and self.item is None:
            return carried(word)
        pointer, roots = ffi.cast(self.pointer_type, word), roots_of(lenders)
        return LentPointer(pointer, roots) if roots else pointer

    def open_cell(self, start: Any, kept: Kept) -> int:
        cell = self.allocate(1, kept)
        if start is not UNSET and self.item:
            self.item.store(cell, start, kept)
        return cell

    def read_cell(self, cell: int, start: Any, lenders: Lenders) -> Any:
        return self.item and self.item.load(cell, ())

    def allocate(self, count: int, kept: Kept) -> int:
        """Room for a result of up to `count` elements."""
        if count < 0:
            raise ValueError(f"a capacity of {count} is negative")
        kept.append(ffi.new(self._array_type, count))
        return address_of(kept[-1])

    def copy_out(self, start: Any, count: int) -> Any:
        """`start` is an address, a cffi pointer or None."""
        if start is None:
            return None
        pointer = ffi.cast("char *" if self.any_bytes else self.pointer_type, unchecked(start))
        items = ffi.unpack(pointer, count) if count > 0 else b""
        return items if self.item is None or self.any_bytes else [*map(self.item.lift, items)]


class CharBuffer(Buffer):
    """A `char *` field. It reads as text, so it takes a copy of text as well as a buffer."""

    def measure(self, value: Any, kept: Kept) -> tuple[int, int]:
        if not isinstance(value, (str, bytes)):
            return super().measure(value, kept)
        kept.append(text := ffi.new("char[]", encode(value)))
        return address_of(text), len(text) - 1


class UserData(Buffer):
    """A `void *` that the library only carries. What has no address passes as itself."""

    def __init__(self, nullable: bool = False, bounded: bool = False) -> None:
        """If it is `bounded`, an object lasts as long as it is kept, and otherwise until exit."""
        super().__init__(nullable=nullable)
        self.bounded, self._memory = bounded, Buffer(nullable=nullable)

    def rank(self, value: Any) -> int | None:
        return self._memory.rank(value) or CAST + 1

    def lower(self, value: Any, kept: Kept) -> Any:
        if not isinstance(value, (str, bytes, int, list, tuple, dict)):
            try:
                return super().lower(value, kept)
            except TypeError:
                pass
        return self.carry(value, kept)

    def carry(self, value: Any, kept: Kept) -> int:
        return carry(value, kept if self.bounded else None)


class PairBuffer(Buffer):
    """Rows of two reals. An array of complex numbers has that layout."""

    def _inspect(self, value: Any) -> arrays.Array:
        array = value if type(value) is arrays.Array else arrays.inspect(value)
        if array is None or array.kind != "c":
            return super()._inspect(value)
        array.kind, array.itemsize = "f", array.itemsize // 2
        array.shape, array.strides = (*array.shape, 2), (*array.strides, array.itemsize)
        return super()._inspect(array)


class NumberRef(Buffer):
    """A non-const reference to a number or an enum."""

    @property
    def expected(self) -> str:
        return f"a Ref of {self.item.expected if isinstance(self.item, Enum) else 'a number'}"

    def rank(self, value: Any) -> int | None:
        rank = super().rank(value)
        return rank if rank is None or isinstance(value, Ref) else rank + PROMOTED


class Span(Codec):
    """An address and a count: a `std::span`, or what a `buffer` rule has joined."""

    def __init__(self, item: Any) -> None:
        """`item` is a Buffer, or a Pointer to structs."""
        self.buffer = item

    @property
    def expected(self) -> str:
        return str(self.buffer.expected)

    def rank(self, value: Any) -> Any:
        return None if isinstance(value, (Ref, ffi.CData)) else self.buffer.rank(value)

    def weighs_contents(self, value: Any) -> bool:
        return bool(self.buffer.weighs_contents(value))

    def write(self, out: Writer, value: Any) -> None:
        for word in self.buffer.measure(value, out.kept):
            out.word(word)

    def read(self, source: Reader, lenders: Lenders) -> Any:
        address, count, item = source.word(), source.word(), self.buffer.item
        code: Any = "B" if self.buffer.any_bytes else item.layout.format[1:]
        memory = ffi.buffer(ffi.cast("char *", address), count * (item.size() if item else 1))
        if self.buffer.is_const:
            return memory[:] if code == "B" else memoryview(memory[:]).cast(code)
        return memoryview(memory).cast(code)


class Freed(WordCodec):
    """Text or a buffer that the caller must release."""

    hands_over = True

    def __init__(self, item: WordCodec, release: int, is_boxed: bool = False) -> None:
        """If it `is_boxed`, its word is a box of the pointer and of what its lenders own."""
        self.item, self.release, self.is_boxed = item, release, is_boxed

    @property
    def expected(self) -> str:
        return self.item.expected

    def rank(self, value: Any) -> int | None:
        return self.item.rank(value)

    def own(self, word: Any, lenders: Lenders = (), received: Received | None = None) -> Any:
        received = {} if received is None else received
        if not word or word in received:
            return None
        value = self.item.lift(ffi.cast("uintptr_t *", word)[0] if self.is_boxed else word)
        hold = hold_once(received, word, self.release, False)
        if self.is_boxed:
            hold.keep(word, [Hold(FREE, word), anchor_of(lenders)])
        if isinstance(value, ffi.CData):
            return LentPointer(value, (own_memory(address_of(value), hold),))
        hold.close()
        return value

    def lift(self, word: Any, lenders: Lenders = ()) -> Any:
        return self.own(word, lenders)


class Tensor(WordCodec):
    """`DLTensor`: any strides, on any device."""

    expected = "an array (buffer protocol or DLPack)"

    def __init__(self, is_const: bool = False, nullable: bool = False) -> None:
        self.is_const = is_const
        self.nullable = nullable

    def rank(self, value: Any) -> int | None:
        if value is None:
            return CONVERTED if self.nullable else None
        return CONVERTED if hasattr(value, "__dlpack__") or arrays.inspect(value) else None

    def lower(self, value: Any, kept: Kept) -> Any:
        if value is None and self.nullable:
            return 0
        array = arrays.inspect(value)
        if array is None:
            raise self.refuse(value)
        if array.tensor is None and array.kind is None:
            raise TypeError(f"an array of {array.describe()} is not one of native-endian numbers")
        if array.readonly and not self.is_const:
            raise ValueError("this array is read-only, and the call writes to it")
        return array.as_tensor(kept)

    def lift(self, word: Any, lenders: Lenders = ()) -> Any:
        return ffi.cast("bindgen_tensor *", word) if word else None
