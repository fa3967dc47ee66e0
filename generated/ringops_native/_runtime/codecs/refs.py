"""Pointers through which a call answers: what Python passes is a `Ref`.

The memory that such a pointer addresses is a *cell*. Under an `out` rule the wrapper opens and
reads one itself, with no Ref.
"""

from __future__ import annotations

from collections.abc import Sequence
from operator import index

from ..hints import Any
from ..objects.base import refuse_pickling
from ..objects.classes import Received, hold_once
from ..objects.keeping import roots_of
from ..objects.pointers import LentMemory, end_of, owner_of_memory
from ..objects.storage import Wrapper, forever
from ..objects.uses import end_uses, use
from ..process.common import UNSET, Ref
from ..process.errors import mismatch
from ..process.extension import address_of, ffi
from .base import (
    CAST,
    CONVERTED,
    FREE,
    PROMOTED,
    Codec,
    Kept,
    Lenders,
    WordCodec,
    fixed,
    lower_cffi_pointer,
)
from .scalars import Number


class _NumberCell:
    """A Ref's number stays in native memory, so a pointer that the library keeps remains live."""

    def __init__(self, number: Number, start: Any) -> None:
        self.codec = number
        self._memory = ffi.new(number.ctype + " *", start)
        self.address = address_of(self._memory)

    def load(self) -> Any:
        return self.codec.lift(self._memory[0])

    def store(self, value: Any) -> None:
        self._memory[0] = self.codec.lower(value, [])


def address_of_ref(ref: Ref[Any], number: Number, kept: Kept) -> int:
    cell = ref._cell
    # A package of another release has cells of its own.
    earlier = getattr(cell, "codec", None)
    if not isinstance(earlier, Number) or earlier.layout.format != number.layout.format:
        cell = _NumberCell(number, 0 if ref._value is UNSET else number.lower(ref.value, kept))
    cell.codec = number
    ref._cell, ref._value = cell, None
    kept.append(cell)
    return int(cell.address)


def rank_ref(ref: Ref[Any], item: Codec) -> int | None:
    return PROMOTED if ref._value is UNSET else item.rank(ref.value)


def _new_words(count: int, kept: Kept) -> Any:
    kept.append(ffi.new("uintptr_t[]", count))
    return kept[-1]


class _RefCodec(WordCodec):
    item: Codec

    @property
    def expected(self) -> str:
        return f"a Ref of {self.item.expected}"

    def open_cell(self, start: Any, kept: Kept) -> int:
        raise NotImplementedError

    def own_cell(self, cell: int, start: Any, lenders: Lenders, received: Received) -> Any:
        raise NotImplementedError

    def read_cell(
        self, cell: int, start: Any, lenders: Lenders, received: Received | None = None
    ) -> Any:
        """Gives `start` if the call has changed nothing."""
        received = {} if received is None else received
        value = self.own_cell(cell, start, lenders, received)
        received[cell] = None
        return value

    def abandon_cell(self, value: Any, cell: int, received: Received) -> None:
        """After any exception, Ctrl-C included: leaves nothing in the cell unowned."""
        is_cell = isinstance(self, MessageRef) or value is UNSET or isinstance(value, Ref)
        if is_cell and cell and cell not in received:
            self.own_cell(cell, UNSET, (), received)

    def start_of(self, ref: Ref[Any]) -> Any:
        return UNSET if ref._value is UNSET else ref.value

    def settle(
        self, value: Any, word: Any, lenders: Lenders, received: Received | None = None
    ) -> None:
        if isinstance(value, Ref):
            found = self.read_cell(word, self.start_of(value), lenders, received)
            value._value, value._cell = found, None


class PointerRef(_RefCodec):
    """`T **` and `T *&`. A list passes an array of pointers, with a null after the last.

    A cell has three words: the pointer, a null, and the pointer as it was before the call.
    """

    item: WordCodec

    def __init__(self, item: WordCodec, nullable: bool = False, takes_value: bool = False) -> None:
        """If it `takes_value` in place of a Ref, what the call does to the pointer is dropped."""
        self.item, self.nullable, self.takes_value = item, nullable, takes_value

    def rank(self, value: Any) -> int | None:
        if isinstance(value, Ref):
            return rank_ref(value, self.item)
        if isinstance(value, (list, tuple)):
            return None if any(self.item.rank(item) is None for item in value) else CONVERTED
        if self.takes_value and isinstance(value, Wrapper):
            return self.item.rank(value)
        raw = isinstance(value, (ffi.CData, Indirect)) or (value is None and self.nullable)
        return CONVERTED if raw else None

    def open_cell(self, start: Any, kept: Kept) -> int:
        words = _new_words(3, kept)
        # What the call will hand over must not be confused with what was there before.
        if not (start is UNSET or start is None or self.item.hands_over):
            self.item.store(address_of(words), start, kept)
            words[2] = words[0]
        return address_of(words)

    def own_cell(self, cell: int, start: Any, lenders: Lenders, received: Received) -> Any:
        words = ffi.cast("uintptr_t *", cell)
        if words[0] == words[2] and start is not UNSET:
            return start
        if self.item.hands_over:
            return self.item.own(words[0], lenders, received)
        return self.item.lift(words[0], lenders)

    def lower(self, value: Any, kept: Kept) -> Any:
        if value is None and self.nullable:
            return 0
        if isinstance(value, ffi.CData):
            if self.takes_value and owner_of_memory(value) is not None:
                return self.open_cell(value, kept)
            return lower_cffi_pointer(value, self.nullable, kept)
        if isinstance(value, Indirect):
            use(value, kept)
            kept.append(value)
            return value._start
        if isinstance(value, LentMemory):
            return self.measure(value, kept)[0]
        if isinstance(value, Ref):
            return self.open_cell(self.start_of(value), kept)
        if self.takes_value and isinstance(value, Wrapper):
            return self.open_cell(value, kept)
        if not isinstance(value, (list, tuple)):
            raise self.refuse(value)
        start = address_of(_new_words(len(value) + 1, kept))
        for place, item in enumerate(value):
            self.item.store(start + 8 * place, item, kept)
        return start

    def measure(self, value: Any, kept: Kept) -> tuple[int, int]:
        if value is None and self.nullable:
            return 0, 0
        if not isinstance(value, Sequence) or isinstance(value, (str, bytes)):
            raise mismatch(f"a list of {self.item.expected}", value)
        view: Any = value
        item = view._array.item if isinstance(value, LentMemory) else None
        if type(item) is type(self.item) and vars(item).get("kind") is vars(self.item).get("kind"):
            return view._address(0, kept), len(value)
        return self.lower([*value], kept), len(value)

    def lift(self, word: Any, lenders: Lenders = ()) -> Any:
        return Indirect(self.item, word, roots_of(lenders)) if word else None


class Indirect(LentMemory):
    """A `T **` from native code. Its length is unknown, so indexing is as unchecked as in C."""

    __iter__ = None
    __reduce__ = refuse_pickling

    def __init__(self, item: WordCodec, address: int, roots: tuple[Any, ...]) -> None:
        self._item, self._start, self._bg_roots = item, address, roots

    def __getitem__(self, place: Any) -> Any:
        end_of(place)
        if isinstance(place, slice):
            return [self[i] for i in range(place.start or 0, place.stop, place.step or 1)]
        address, kept = self._start + 8 * index(place), list[Any]()
        try:
            use(self, kept)
            return self._item.load(address, self._bg_roots)
        finally:
            end_uses(kept)

    def __setitem__(self, place: int, value: Any) -> None:
        end_of(place)
        address, kept = self._start + 8 * index(place), list[Any]()
        of_owners: Kept = []
        try:
            use(self, of_owners)
            self._item.store(address, value, kept)
            forever.keep((address,), kept)
        finally:
            end_uses(kept)
            end_uses(of_owners)


class MessageRef(_RefCodec):
    """A non-const pointer or reference to a string, a container or a smart pointer.

    A cell has two words: the message going in (null for an empty value), and the reply.
    """

    def __init__(
        self, item: Codec, reply: Codec, nullable: bool = False, takes_value: bool = False
    ) -> None:
        """If it `takes_value` in place of a Ref, what the call does to that is dropped."""
        self.item, self.reply, self.nullable, self.takes_value = item, reply, nullable, takes_value

    def rank(self, value: Any) -> int | None:
        if isinstance(value, Ref):
            return rank_ref(value, self.item)
        if value is None and self.nullable:
            return CONVERTED
        return self.item.rank(value) if self.takes_value else None

    def open_cell(self, start: Any, kept: Kept) -> int:
        words = _new_words(2, kept)
        if start is not UNSET:
            words[0] = address_of(fixed(self.item.pack(start, kept), kept))
        return address_of(words)

    def own_cell(self, cell: int, start: Any, lenders: Lenders, received: Received) -> Any:
        if not (reply := ffi.cast("uintptr_t *", cell)[1]):
            return start
        hold_once(received, reply, FREE)
        return Codec.own(self.reply, reply, lenders, received)

    def lower(self, value: Any, kept: Kept) -> Any:
        if value is None and self.nullable:
            return 0
        if not (isinstance(value, Ref) or self.takes_value):
            raise self.refuse(value)
        return self.open_cell(self.start_of(value) if isinstance(value, Ref) else value, kept)

    def settle(
        self, value: Any, word: Any, lenders: Lenders, received: Received | None = None
    ) -> None:
        if isinstance(value, Ref):
            super().settle(value, word, lenders, received)
        elif word:
            self.read_cell(word, None, lenders, received)


class ListRef(MessageRef):
    """That of a sequence. A list can stand for the Ref, and gets the new items."""

    @property
    def expected(self) -> str:
        return f"{self.item.expected}, or a Ref of one"

    def rank(self, value: Any) -> int | None:
        if type(value) is not list:
            return super().rank(value)
        # An overload that only reads the list is preferred.
        rank = self.item.rank(value)
        return None if rank is None else rank + CAST

    def weighs_contents(self, value: Any) -> bool:
        return type(value) is list

    def lower(self, value: Any, kept: Kept) -> Any:
        return self.open_cell(value, kept) if type(value) is list else super().lower(value, kept)

    def settle(
        self, value: Any, word: Any, lenders: Lenders, received: Received | None = None
    ) -> None:
        if type(value) is list:
            value[:] = self.read_cell(word, value, lenders, received)
        else:
            super().settle(value, word, lenders, received)
