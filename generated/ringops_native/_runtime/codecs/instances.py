"""Objects: by value, by reference, and through raw and smart pointers."""

from __future__ import annotations

from ..hints import Any
from ..objects.classes import Class, shared_hold
from ..objects.keeping import keep_makers, roots_of
from ..objects.pointers import LentMemory, unchecked
from ..objects.storage import Hold, Token, Wrapper
from ..objects.targets import is_needed
from ..objects.uses import end_uses
from ..process.errors import mismatch
from ..process.extension import address_of, ffi, lib
from .base import (
    CONSTRUCTED,
    CONVERTED,
    EXACT,
    FREE,
    WORD,
    Codec,
    Kept,
    Lenders,
    Reader,
    Received,
    WordCodec,
    Writer,
    lower_cffi_pointer,
)


class Reference(WordCodec):
    """`T &`. A result is lent. If it `converts`, it takes what an implicit constructor does."""

    def __init__(
        self,
        kind: Class,
        is_const: bool = False,
        nullable: bool = False,
        converts: bool = False,
        lasts: bool = False,
        array: Codec | None = None,
        is_shallow: bool = False,
    ) -> None:
        self.kind, self.python = kind, kind.python
        self.is_const, self.nullable, self.converts = is_const, nullable, converts
        self.lasts, self.array, self.is_shallow = lasts, array, is_shallow

    @property
    def expected(self) -> str:
        return str(self.python.__qualname__)

    def rank_object(self, value: Any) -> int | None:
        if value is None:
            return CONVERTED if self.nullable else None
        kind = Class.of(value)
        if kind is None or not (kind is self.kind or self.kind in kind.upcasts):
            return None
        const = kind.is_const_as(self.kind, value)
        if const and not self.is_const:
            return None
        return EXACT + 2 * (len(kind.upcasts) - len(self.kind.upcasts)) + (const != self.is_const)

    def rank_unconverted(self, value: Any) -> int | None:
        """As in C++, one conversion does not lead to another. An array counts as its class."""
        rank = self.rank_object(value)
        if rank is not None or self.array is None or isinstance(value, self.python):
            return rank
        rank = self.array.rank(value)
        return None if rank is None else rank + CONVERTED

    def rank(self, value: Any) -> int | None:
        rank = self.rank_object(value)
        if rank is not None or not self.converts or isinstance(value, self.python):
            return rank
        ranks = (
            each.rank_unconverted(value) if getattr(each, "converts", False) else each.rank(value)
            for each in self.kind.implicit
        )
        best = min((rank for rank in ranks if rank is not None), default=None)
        return None if best is None else CONSTRUCTED + best

    def weighs_contents(self, value: Any) -> bool:
        direct = (each for each in self.kind.implicit if not getattr(each, "converts", False))
        arrays = (getattr(each, "array", None) for each in self.kind.implicit)
        return self.converts and (
            any(each.weighs_contents(value) for each in direct) or any(arrays)
        )

    def coerce(self, value: Any) -> Any:
        if isinstance(value, self.python) or (self.rank(value) or 0) < CONSTRUCTED:
            return value
        return self.python(value)

    def lower(self, value: Any, kept: Kept) -> Any:
        try:
            # The usual case of `use`, written out since every method starts with it.
            is_plain = type(value) is self.python and not (value._bg_roots or value._bg_const)
            if is_plain or (self.is_shallow and type(value) is self.python):
                value._bg_hold.use_in(kept)
                if address := value._bg_address:
                    return address
        except AttributeError:
            pass
        if value is None and self.nullable:
            return 0
        return self.kind.address(
            self.coerce(value) if self.converts else value, kept, self.is_const
        )

    def lift(self, word: Any, lenders: Lenders = ()) -> Any:
        return self.kind.lend(word, () if self.lasts else lenders, self.is_const) if word else None


def is_const_whole(whole: Any) -> bool:
    """Whether the fields that are read through a wrapper are const."""
    kind = Class.of(whole)
    return bool(
        kind.points_at_const if kind and kind.is_pointer else getattr(whole, "_bg_const", False)
    )


class Member(Reference):
    """A field of class type, which is const if its object is."""

    def lift(self, word: Any, lenders: Lenders = ()) -> Any:
        return self.kind.wrap_lent(word, lenders, is_const_whole(lenders[0]))


class Pointer(Reference):
    """`T *`. It also takes a cffi pointer, and a list of structs that copy as bytes."""

    def rank(self, value: Any) -> int | None:
        if isinstance(value, ffi.CData):
            return CONVERTED if ffi.typeof(unchecked(value)).kind == "pointer" else None
        if isinstance(value, (list, tuple)) and self.kind.copies_as_bytes:
            return CONVERTED if all(isinstance(item, self.python) for item in value) else None
        return CONVERTED if self._is_view(value) else self.rank_object(value)

    def _is_view(self, value: Any) -> bool:
        """Whether it is an array of these structs in native memory."""
        array = getattr(value, "_array", None) if isinstance(value, LentMemory) else None
        is_own = array is not None and type(array.item) is Value and array.item.kind is self.kind
        return is_own and (self.is_const or not value._const)

    def lower(self, value: Any, kept: Kept) -> Any:
        if isinstance(value, Wrapper) or value is None or self.rank(value) is None:
            return super().lower(value, kept)
        if isinstance(value, ffi.CData):
            return lower_cffi_pointer(value, self.nullable, kept)
        if self._is_view(value):
            return value._address(0, kept)
        element = Value(self.kind, is_const=True)
        size = element.size()
        memory = ffi.new("char[]", size * (len(value) + 1))
        kept.append(memory)
        # Alignment divides size, so a multiple of the size's lowest bit is aligned.
        start = address_of(memory) + -address_of(memory) % (size & -size)
        for place, item in enumerate(value):
            element.store(start + size * place, item, kept)
        return start

    def lift(self, word: Any, lenders: Lenders = ()) -> Any:
        lent = super().lift(word, lenders)
        if lent is not None and lent._bg_hold is None:
            lent._bg_is_pointee = True
        return lent

    def measure(self, value: Any, kept: Kept) -> tuple[int, int]:
        if value is None and self.nullable:
            return 0, 0
        if not (isinstance(value, (list, tuple)) or self._is_view(value)):
            raise mismatch(f"a list of {self.expected}", value)
        return self.lower(value, kept), len(value)

    def settle(self, value: Any, word: Any, lenders: Lenders) -> None:
        """Copies an array that the call may have changed back into the list's objects."""
        if isinstance(value, (list, tuple)):
            size, kept = Value(self.kind).size(), list[Any]()
            try:
                for place, item in enumerate(value):
                    _copy(self.kind.address(item, kept, False), word + size * place, size)
            finally:
                end_uses(kept)


def _copy(target: int, source: int, size: int) -> None:
    ffi.memmove(ffi.cast("char *", target), ffi.cast("char *", source), size)


class Value(Reference):
    """`T`. An argument is moved from unless it `is_const`.

    A result is owned; if it `borrows`, it depends on its lenders too. A `frozen` one is part of a
    snapshot, so changing it would change nothing native.
    """

    def __init__(
        self,
        kind: Class,
        borrows: bool = False,
        frozen: bool = False,
        release: int = 0,
        **reference: Any,
    ) -> None:
        """`release` ends a result in place of its class's destructor."""
        super().__init__(kind, **reference)
        self.borrows, self.frozen, self.release = borrows, frozen, release

    def own(self, word: Any, lenders: Lenders = (), received: Received | None = None) -> Any:
        size = self.kind.size
        lenders = (*(e for e in lenders if is_needed(e, word, size)),) if self.borrows else ()
        return self.kind.adopt(
            word, self.kind.hold(word, self.release, received), lenders, self.frozen
        )

    def lift(self, word: Any, lenders: Lenders = ()) -> Any:
        return self.own(word, lenders)

    def read(self, source: Reader, lenders: Lenders) -> Any:
        return self.own(source.word(), lenders, source.received)

    def size(self) -> int:
        if not self.kind.size:
            raise TypeError(f"{self.expected} cannot be laid out in an array")
        return int(lib.bindgen_apply(self.kind.size, 0))

    def store(self, address: int, value: Any, kept: Kept) -> None:
        if not self.kind.copies_as_bytes:
            raise TypeError(f"an element of an array of {self.expected} cannot be replaced")
        _copy(address, self.lower(value, kept), self.size())


class Owned(Pointer):
    """A pointer result that the caller must release, with `release` or else with `delete`."""

    hands_over = True

    def __init__(
        self, kind: Class, release: int = 0, is_boxed: bool = False, **reference: Any
    ) -> None:
        """If it `is_boxed`, its word is a box of the pointer and of what its lenders own."""
        super().__init__(kind, **reference)
        self.release, self.is_boxed = release, is_boxed

    def own(self, word: Any, lenders: Lenders = (), received: Received | None = None) -> Any:
        if not word:
            return None
        hold, address = self.kind.hold(word, self.release, received), word
        if self.is_boxed:
            address = ffi.cast("uintptr_t *", word)[0]
            if not hold.needs:
                hold.keep(word, [Hold(FREE, word)])
        wrapper = self.kind.adopt(address, hold, (), self.is_const)
        keep_makers(wrapper, lenders if self.is_boxed else ())
        wrapper._bg_is_pointee = True
        return wrapper

    def lift(self, word: Any, lenders: Lenders = ()) -> Any:
        return self.own(word, lenders)

    def read(self, source: Reader, lenders: Lenders) -> Any:
        return self.own(source.word(), lenders, source.received)


class _SmartPointer(Codec):
    def __init__(self, kind: Class, **reference: Any) -> None:
        self.kind = kind
        self.pointee = Reference(kind, **reference)

    @property
    def expected(self) -> str:
        return self.pointee.expected

    def rank(self, value: Any) -> int | None:
        return self.pointee.rank(value)

    def adopt(self, address: int, hold: Hold, lenders: Lenders) -> Any:
        wrapper = self.kind.adopt(address, hold, (), self.pointee.is_const)
        keep_makers(wrapper, lenders)
        return wrapper

    def python_object(self, address: int) -> Any:
        kind, address = self.kind.most_derived(address)
        return kind.python_object(address)


class Shared(_SmartPointer):
    """`shared_ptr<T>`: an address, then a native owner to share or a token to claim."""

    def write(self, out: Writer, value: Any) -> None:
        start = len(out.kept)
        out.word(self.pointee.lower(value, out.kept))
        hold = None if value is None else value._bg_hold
        if value is None:
            out.parts += (WORD.pack(0), WORD.pack(0))
        elif hold and hold.shared and not (hold.needs or value._bg_roots or value._bg_link):
            out.parts += (WORD.pack(hold.target), WORD.pack(0))
        else:
            # The object depends on Python's, so native code must hold on to those as well.
            token = Token(lib.BINDGEN_KEEPER)
            token.hold.keep(0, [*out.kept[start:], *roots_of((value,))])
            out.kept.append(token)
            out.parts += (WORD.pack(0), WORD.pack(token.number))

    def read(self, source: Reader, lenders: Lenders) -> Any:
        address, owner = source.word(), source.word()
        if not address:
            return None
        hold, wrapper = shared_hold(owner, source.received), self.python_object(address)
        if wrapper is None:
            return self.adopt(address, hold, lenders)
        hold.close()
        return wrapper


class Unique(_SmartPointer):
    """`unique_ptr<T>`. The object changes hands only once native code has unpacked it."""

    def rank(self, value: Any) -> int | None:
        # An overload that only borrows the object is the safer guess.
        rank = super().rank(value)
        return None if rank is None else rank + 2

    def write(self, out: Writer, value: Any) -> None:
        out.word(self.pointee.lower(value, out.kept))
        if value is None:
            out.parts += (WORD.pack(0), WORD.pack(0))
            return
        name, kind, hold = type(value).__qualname__, value._bg_class, value._bg_hold
        deleters = [each.destroy for each in (kind, *kind.upcasts) if each.destroy]
        if (
            hold is None
            or self.kind in kind.pointees
            or not (hold.shared or hold.destroy in deleters)
        ):
            raise ValueError(f"this {name} is not Python's to hand over")
        if kind is not self.kind and not self.kind.virtual_destructor:
            raise TypeError(f"{self.expected} has no virtual destructor, so cannot own a {name}")
        out.kept.append(Token(lib.BINDGEN_HAND_OVER, value))
        out.word(out.kept[-1].number)
        out.word(hold.target if hold.shared else 0)

    def read(self, source: Reader, lenders: Lenders) -> Any:
        address = source.word()
        if not address:
            return None
        hold, wrapper = self.kind.hold(address, 0, source.received), self.python_object(address)
        if wrapper is None:
            return self.adopt(address, hold, lenders)
        # The link has kept the Python half, and the Hold with what the object needs.
        keeper = wrapper._bg_link.hold
        hold.keep(address, [each for each in keeper.needs[None] if each is not wrapper])
        wrapper._bg_hold = hold
        keeper.keep(None, ())
        return wrapper
