"""Pointers to things that are not objects: buffers."""

from __future__ import annotations

from collections.abc import Callable

from . import arrays
from .codec import (
    CONVERTED,
    EXACT,
    PROMOTED,
    Codec,
    Lenders,
    Reader,
    WordCodec,
    Writer,
    address_of,
    ffi,
    refuse_null,
)
from .common import Ref
from .errors import ArgumentError
from .fixed_arrays import ArrayView
from .forms import ParameterForm, Takes
from .hints import Any
from .lifetime import pin
from .objects import Native, pin_object, roots_of
from .refs import address_of_ref, rank_ref
from .scalars import Character, Enum, Number
from .strings import encode


class Buffer(WordCodec):
    """A pointer to numbers, or to anything if `item` is None. A result is a cffi pointer."""

    def __init__(
        self, item: Number | None, *, const: bool = False, nullable: bool = True, least: int = 0
    ) -> None:
        """`least` is the element count that an array parameter declares."""
        self.item = item
        self.const = const
        self.nullable = nullable
        self.least = least
        self.any_bytes = item is None or (item.size() == 1 and item.kind != "b")
        contents = "bytes" if item is None or self.any_bytes else item.dtype_name()
        self.expected = f"a contiguous {'' if const else 'writable '}buffer of {contents}"
        self._usual: type | None = None

    def rank(self, value: Any) -> int | None:
        if isinstance(value, Ref):
            rank = None if self.item is None else rank_ref(value, self.item)
            return None if rank is None else rank + PROMOTED * self.const
        try:
            self.lower(value)
        except (TypeError, ValueError):
            return None
        if self.item is None or value is None:
            return CONVERTED + PROMOTED
        return (PROMOTED if self.any_bytes else EXACT) + self.const

    def weighs_contents(self, value: Any) -> bool:
        return self.least > 0

    def lend(self, value: Any, counted: bool) -> tuple[Any, int, Any]:
        """As `measure`, or if not `counted` as `lower`, but gives a pointer and its keeper."""
        kind = type(value)
        if kind is self._usual and (self.any_bytes or value.dtype is self._dtype):
            try:
                if self.any_bytes or value.flags.aligned:
                    items = ffi.from_buffer(self._items, value, not self.const)
                    return items, len(items), None
            except (ValueError, BufferError):
                pass
        address, count = self.measure(value) if counted else (self.lower(value), 0)
        if not self.least:
            self._learn(kind, value)
        return ffi.cast("void *", address), count, address

    def _learn(self, kind: type, accepted: Any) -> None:
        """Notes a type of argument whose checks `from_buffer` all but does."""
        if self.any_bytes and kind in (bytes, bytearray):
            self._items, self._usual = ffi.typeof("char[]"), kind
        elif not self.any_bytes and (kind.__module__, kind.__name__) == ("numpy", "ndarray"):
            assert self.item is not None
            self._items, self._dtype = ffi.typeof(self.item.ctype + "[]"), accepted.dtype
            self._usual = kind

    def parameter_form(self, takes: int = Takes.BUFFER) -> ParameterForm:
        element = (0, 0) if self.item is None or self.any_bytes else self.item.element()
        return ParameterForm(
            takes, nullable=self.nullable, writable=not self.const, low=self.least, element=element
        )

    def lower(self, value: Any) -> Any:
        if value is None and self.nullable:
            return 0
        if isinstance(value, Ref) and self.item and self.least <= 1:
            return address_of_ref(value, self.item)
        if isinstance(value, ffi.CData) and self._takes_pointer(ffi.typeof(value)):
            refuse_null(value, self.nullable)
            return pin(address_of(value), [value])
        if isinstance(value, Native) and self.item is None:
            return pin_object(value)
        return self.measure(value)[0]

    def measure(self, value: Any) -> tuple[int, int]:
        """The address and element count of a buffer."""
        if value is None and self.nullable:
            return 0, 0
        if self.const and isinstance(value, str) and isinstance(self.item, Character):
            value = encode(value) if self.any_bytes else [*value, 0]
        if self.const and self.item and isinstance(value, (list, tuple)):
            items = ffi.new(self.item.ctype + "[]", [self.item.lower(item) for item in value])
            return self._checked(pin(address_of(items), [items]), len(value))
        array = arrays.inspect(value._memory() if type(value) is ArrayView else value)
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
        if not array.contiguous:
            raise ArgumentError("this array is not contiguous")
        if array.readonly and not self.const:
            raise ArgumentError(f"expected {self.expected}, got a read-only one")
        count = array.length() * (array.itemsize if self.any_bytes else 1)
        return self._checked(pin(array.address, [array.owner]), count)

    def _checked(self, address: int, count: int) -> tuple[int, int]:
        if count < self.least:
            raise ArgumentError(f"expected at least {self.least} elements, got {count}")
        return address, count

    def _takes_pointer(self, ctype: Any) -> bool:
        if ctype.kind not in ("pointer", "array"):
            return False
        if self.item is None or self.any_bytes or ctype.item.kind == "void":
            return True
        return bool(ctype.item is ffi.typeof(self.item.ctype))

    def lift(self, word: Any, lenders: Lenders = ()) -> Any:
        if not word:
            return None
        ctype = "void" if self.item is None else self.item.ctype
        if isinstance(self.item, Character) and self.any_bytes:
            ctype = "char"
        pointer = ffi.cast(ctype + " *", word)
        roots = roots_of(lenders)
        return ffi.gc(pointer, lambda _pointer: roots) if roots else pointer

    def allocate(self, count: int) -> Any:
        """Room for a result of up to `count` elements."""
        if count < 0:
            raise ValueError(f"a capacity of {count} is negative")
        ctype = "char" if self.item is None or self.any_bytes else self.item.ctype
        memory = ffi.new(ctype + "[]", count)
        return pin(address_of(memory), [memory])

    def collect(self, word: Any, count: int) -> Any:
        memory = word.kept[0]
        return self.copy_out(memory, min(count, len(memory)))

    def copy_out(self, pointer: Any, count: int) -> Any:
        if pointer is None:
            return None
        items = ffi.unpack(
            ffi.cast("char *", pointer) if self.any_bytes else pointer, max(0, count)
        )
        return items if self.item is None or self.any_bytes else [*map(self.item.lift, items)]


class CharBuffer(Buffer):
    """A `char *` field. It reads as text, so it takes a copy of text as well as a buffer."""

    def __init__(self) -> None:
        super().__init__(Character("uint8_t"))

    def lower(self, value: Any) -> Any:
        is_text = isinstance(value, (str, bytes))
        return super().lower(ffi.new("char[]", encode(value)) if is_text else value)


class Span(Codec):
    """Numbers and their count: a `std::span` argument, or an override's `buffer`."""

    def __init__(self, buffer: Buffer) -> None:
        self.buffer = buffer
        self.expected = buffer.expected

    def rank(self, value: Any) -> int | None:
        return None if isinstance(value, (Ref, ffi.CData)) else self.buffer.rank(value)

    def weighs_contents(self, value: Any) -> bool:
        return self.buffer.weighs_contents(value)

    def parameter_form(self) -> ParameterForm:
        return self.buffer.parameter_form(Takes.SPAN)

    def write(self, out: Writer, value: Any) -> None:
        address, count = self.buffer.measure(value)
        out.address(address)
        out.word(count)

    def read(self, source: Reader, lenders: Lenders) -> Any:
        address, count, item = source.word(), source.word(), self.buffer.item
        code: Any = "B" if item is None or self.buffer.any_bytes else item.layout.format[1:]
        memory = ffi.buffer(ffi.cast("char *", address), count * (item.size() if item else 1))
        if self.buffer.const:
            return memory[:] if code == "B" else memoryview(memory[:]).cast(code)
        return memoryview(memory).cast(code)


class NumberRef(Buffer):
    """A non-const reference to a number or an enum."""

    def __init__(self, item: Number) -> None:
        super().__init__(item, nullable=False, least=1)
        self.expected = f"a Ref of {item.expected if isinstance(item, Enum) else 'a number'}"

    def rank(self, value: Any) -> int | None:
        rank = super().rank(value)
        return rank if rank is None or isinstance(value, Ref) else rank + PROMOTED


class Freed(WordCodec):
    """Text or a buffer that the caller must release."""

    hands_over = True

    def __init__(self, inner: WordCodec, free: Callable[[int], None]) -> None:
        self.inner = inner
        self.free = free
        self.ctype = inner.ctype

    def lift(self, word: Any, lenders: Lenders = ()) -> Any:
        if not word:
            return None
        value, address = self.inner.lift(word), address_of(word)
        if isinstance(value, ffi.CData):
            return ffi.gc(value, lambda _pointer: self.free(address))
        self.free(address)
        return value
