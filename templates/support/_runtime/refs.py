"""Pointers through which a call answers: what Python passes is a `Ref`."""

from __future__ import annotations

from operator import index

from .codec import CONVERTED, PROMOTED, Codec, Lenders, WordCodec, address_of, ffi, refuse_null
from .common import UNSET, Ref
from .hints import Any
from .lifetime import forever, pin
from .objects import refuse_pickling, roots_of
from .scalars import Number


class _Cell:
    """A Ref's number stays in native memory, so a pointer that the library keeps remains live."""

    def __init__(self, number: Number, start: Any) -> None:
        self.number = number
        self.memory = ffi.new(number.ctype + " *", start)

    def load(self) -> Any:
        return self.number.lift(self.memory[0])

    def store(self, value: Any) -> None:
        self.memory[0] = self.number.lower(value)


def address_of_ref(ref: Ref[Any], number: Number) -> int:
    cell = ref._cell
    if not isinstance(cell, _Cell) or cell.number.layout.format != number.layout.format:
        cell = _Cell(number, 0 if ref._value is UNSET else number.lower(ref.value))
    cell.number = number
    ref._cell, ref._value = cell, None
    return pin(address_of(cell.memory), [cell.memory])


def rank_ref(ref: Ref[Any], item: Codec) -> int | None:
    return PROMOTED if ref._value is UNSET else item.rank(ref.value)


class PointerRef(WordCodec):
    """`T **` and `T *&`. A list passes an array of pointers, with a null after the last."""

    def __init__(self, item: WordCodec, *, nullable: bool = True) -> None:
        self.item = item
        self.nullable = nullable

    @property
    def expected(self) -> str:  # type: ignore[override]
        return f"a Ref of {self.item.expected}"

    def rank(self, value: Any) -> int | None:
        if isinstance(value, Ref):
            return rank_ref(value, self.item)
        if isinstance(value, (list, tuple)):
            return None if any(self.item.rank(item) is None for item in value) else CONVERTED
        raw = isinstance(value, (ffi.CData, Indirect)) or (value is None and self.nullable)
        return CONVERTED if raw else None

    def lower(self, value: Any) -> Any:
        if value is None and self.nullable:
            return 0
        if isinstance(value, ffi.CData):
            refuse_null(value, self.nullable)
            return pin(address_of(value), [value])
        if isinstance(value, Indirect):
            return pin(value._start, [value])
        if isinstance(value, Ref):
            # What the call will hand over must not be confused with what was there before.
            fresh = value.value is None or self.item.hands_over
            value = [] if fresh else [value.value]
        elif not isinstance(value, (list, tuple)):
            raise self.refuse(value)
        slots = ffi.new("uintptr_t[]", len(value) + 1)
        start = address_of(slots)
        kept = [self.item.store(start + 8 * place, item) for place, item in enumerate(value)]
        return pin(start, [slots, slots[0], *kept])

    def settle(self, value: Any, word: Any, lenders: Lenders) -> None:
        if isinstance(value, Ref):
            slots, before = word.kept[:2]
            if slots[0] != before or value._value is UNSET:
                value._value, value._cell = self.item.load(word, lenders), None

    def lift(self, word: Any, lenders: Lenders = ()) -> Any:
        return Indirect(self.item, int(word), roots_of(lenders)) if word else None


class Indirect:
    """A `T **` from native code. Its length is unknown, so indexing is as unchecked as in C."""

    __iter__ = None
    __reduce__ = refuse_pickling

    def __init__(self, item: WordCodec, address: int, roots: tuple[Any, ...]) -> None:
        self._item, self._start, self._roots = item, address, roots

    def __getitem__(self, place: Any) -> Any:
        if isinstance(place, slice):
            if place.stop is None:
                raise ValueError("the length of this array is unknown, so a slice needs an end")
            return [self[i] for i in range(place.start or 0, place.stop, place.step or 1)]
        return self._item.load(self._start + 8 * index(place), self._roots)

    def __setitem__(self, place: int, value: Any) -> None:
        address = self._start + 8 * index(place)
        forever.keep(address, self._item.store(address, value))


class MessageRef(WordCodec):
    """A non-const pointer or reference to a string, a container or a smart pointer.

    The word addresses two slots: the message going in (null for an empty value), and the reply.
    """

    def __init__(
        self, item: Codec, reply: Codec, *, nullable: bool = False, plain: bool = False
    ) -> None:
        """With `plain`, a bare value is taken too, and what the call does to it is dropped."""
        self.item = item
        self.reply = reply
        self.nullable = nullable
        self.plain = plain

    @property
    def expected(self) -> str:  # type: ignore[override]
        return f"a Ref of {self.item.expected}"

    def rank(self, value: Any) -> int | None:
        if isinstance(value, Ref):
            return rank_ref(value, self.item)
        if value is None and self.nullable:
            return CONVERTED
        return self.item.rank(value) if self.plain else None

    def lower(self, value: Any) -> Any:
        if value is None and self.nullable:
            return 0
        if not isinstance(value, Ref):
            if not self.plain:
                raise self.refuse(value)
            value = Ref(value)
        slots = ffi.new("char *[2]")
        message = None if value._value is UNSET else self.item.lower(value.value)
        if message is not None:
            slots[0] = ffi.from_buffer(message)
        return pin(address_of(slots), [slots, message])

    def settle(self, value: Any, word: Any, lenders: Lenders) -> None:
        if word and word.kept[0][1]:
            result = self.reply.lift(word.kept[0][1], lenders)
            if isinstance(value, Ref):
                value._value, value._cell = result, None
