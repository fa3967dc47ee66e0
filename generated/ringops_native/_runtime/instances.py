"""Codecs for objects: by value, by reference, and through raw and smart pointers."""

from __future__ import annotations

from collections.abc import Callable

from .classes import Class
from .codec import (
    CONSTRUCTED,
    CONVERTED,
    EXACT,
    Codec,
    Lenders,
    Reader,
    WordCodec,
    Writer,
    address_of,
    cpp,
    ffi,
    refuse_null,
)
from .errors import mismatch
from .forms import Gives, ParameterForm, ResultForm, Takes
from .hints import Any
from .lifetime import Hold, Token, own, pin
from .objects import Native, close, close_borrowers, is_open, keep, pin_object, roots_of
from .usage import is_in_use


class Reference(WordCodec):
    """`T &`, or `T *` if `nullable`. A result is lent."""

    def __init__(self, kind: Class, *, const: bool = False, nullable: bool = False) -> None:
        self.kind = kind
        self.const = const
        self.nullable = nullable

    @property
    def expected(self) -> str:  # type: ignore[override]
        return self.kind.python.__qualname__

    def rank(self, value: Any) -> int | None:
        if value is None and self.nullable:
            return CONVERTED
        if isinstance(value, Native):
            kind = value._native_class
            if kind is self.kind or self.kind in kind.upcasts:
                const = getattr(value, "_bg_const", False)
                if const and not self.const:
                    return None
                distance = len(kind.upcasts) - len(self.kind.upcasts)
                return EXACT + 2 * distance + (const != self.const)
        return self.rank_other(value)

    def rank_other(self, value: Any) -> int | None:
        return None

    def like(self, owner: Native) -> Reference:
        """The elements of a const range are const."""
        return Reference(self.kind, const=True) if owner._bg_const else self

    def lower(self, value: Any) -> Any:
        if value is None and self.nullable:
            return 0
        return self.kind.address(value) if self.const else self.kind.mutable(value)

    def lift(self, word: Any, lenders: Lenders = ()) -> Any:
        return self.kind.lend(int(word), lenders, self.const) if word else None

    def parameter_form(self) -> ParameterForm:
        kind, writable = self.kind.for_entries(), not self.const
        return ParameterForm(Takes.OBJECT, nullable=self.nullable, writable=writable, kind=kind)

    def result_form(self) -> ResultForm:
        return ResultForm(Gives.LENT, const=self.const, kind=self.kind.for_entries())


class Pointer(Reference):
    """`T *`. It also takes a cffi pointer, and a list of plain structs as an array."""

    def __init__(self, kind: Class, *, const: bool = False, nullable: bool = True) -> None:
        super().__init__(kind, const=const, nullable=nullable)

    def rank_other(self, value: Any) -> int | None:
        if isinstance(value, ffi.CData):
            return CONVERTED if ffi.typeof(value).kind == "pointer" else None
        if isinstance(value, (list, tuple)) and self.kind.plain:
            return CONVERTED if all(isinstance(item, self.kind.python) for item in value) else None
        return None

    def lower(self, value: Any) -> Any:
        if isinstance(value, Native) or value is None or self.rank_other(value) is None:
            return super().lower(value)
        if isinstance(value, ffi.CData):
            refuse_null(value, self.nullable)
            return pin(address_of(value), [value])
        element = Value(self.kind)
        size = element.size()
        # Alignment divides size, so a multiple of the size's lowest bit is aligned.
        memory = ffi.new("char[]", size * (len(value) + 1))
        start = address_of(memory) + -address_of(memory) % (size & -size)
        kept = [element.store(start + size * place, item) for place, item in enumerate(value)]
        return pin(start, [memory, *kept])

    def measure(self, value: Any) -> tuple[int, int]:
        if not isinstance(value, (list, tuple)):
            raise mismatch(f"a list of {self.expected}", value)
        return self.lower(value), len(value)

    def settle(self, value: Any, word: Any, lenders: Lenders) -> None:
        """Copies an array that the call may have changed back into the list's objects."""
        if isinstance(value, (list, tuple)):
            size = Value(self.kind).size()
            for place, item in enumerate(value):
                _copy(self.kind.mutable(item), word + size * place, size)


def _copy(target: int, source: int, size: int) -> None:
    ffi.memmove(ffi.cast("char *", target), ffi.cast("char *", source), size)


class ConstReference(Reference):
    """`const T &`, which also takes what an implicit constructor of T does."""

    def __init__(self, kind: Class) -> None:
        super().__init__(kind, const=True)

    def rank_other(self, value: Any) -> int | None:
        # As in C++, one conversion does not lead to another.
        ranks = [
            (Reference(each.kind, const=True) if isinstance(each, ConstReference) else each).rank(
                value
            )
            for each in self.kind.implicit
        ]
        best = min((rank for rank in ranks if rank is not None), default=None)
        return None if best is None else CONSTRUCTED + best

    def weighs_contents(self, value: Any) -> bool:
        direct = (each for each in self.kind.implicit if not isinstance(each, ConstReference))
        return any(each.weighs_contents(value) for each in direct)

    def coerce(self, value: Any) -> Any:
        if isinstance(value, self.kind.python) or self.rank_other(value) is None:
            return value
        return self.kind.python(value)  # type: ignore[call-arg]

    def lower(self, value: Any) -> Any:
        return self.kind.address(self.coerce(value) if self.kind.implicit else value)


class Value(ConstReference):
    """`T`. A result is owned; if it `borrows`, it depends on its lenders too."""

    def __init__(
        self, kind: Class, *, borrows: bool = False, moves: bool = False, frozen: bool = False
    ) -> None:
        """A `frozen` result is part of a snapshot: changing it would change nothing native."""
        super().__init__(kind)
        self.frozen = frozen
        self.borrows = borrows
        self.const = not moves

    def lower(self, value: Any) -> Any:
        return super().lower(value) if self.const else self.kind.mutable(self.coerce(value))

    def lift(self, word: Any, lenders: Lenders = ()) -> Any:
        hold = self.kind.hold(int(word))
        return self.kind.adopt(hold, lenders if self.borrows else (), self.frozen)

    def result_form(self) -> ResultForm:
        gives = Gives.LIFTED if self.borrows else Gives.VALUE
        return ResultForm(gives, const=self.frozen, kind=self.kind.for_entries())

    def size(self) -> int:
        if self.kind.size is None:
            raise TypeError(f"{self.expected} cannot be laid out in an array")
        return self.kind.size()

    def store(self, address: int, value: Any) -> Any:
        if not self.kind.plain:
            raise TypeError(f"an element of an array of {self.expected} cannot be replaced")
        source = self.lower(value)
        _copy(address, source, self.size())
        return source


class Owned(Pointer):
    """A pointer result that the caller must release, with `free` or else with `delete`."""

    hands_over = True

    def __init__(
        self, kind: Class, free: Callable[[int], None] | None = None, *, const: bool = False
    ) -> None:
        super().__init__(kind, const=const)
        self.free = free

    def lift(self, word: Any, lenders: Lenders = ()) -> Any:
        if not word:
            return None
        return self.kind.adopt(self.kind.hold(int(word), self.free), (), self.const)

    def result_form(self) -> ResultForm:
        return ResultForm(Gives.LIFTED)


class Released(Pointer):
    """The argument of a function that a `free` rule names: calling it ends the ownership."""

    def settle(self, value: Any, word: Any, lenders: Lenders) -> None:
        if isinstance(value, Native):
            if isinstance(value._bg_address, Hold):
                value._bg_address.destroy = None
            close(value)

    def lower(self, value: Any) -> Any:
        super().lower(value)
        if isinstance(getattr(value, "_bg_address", None), Hold):
            if is_in_use(value):
                raise ValueError(f"a call or another object still uses this {self.expected}")
            close_borrowers(value)
        return super().lower(value)


class _SmartPointer(Codec):
    def __init__(self, kind: Class, *, const: bool = False, nullable: bool = True) -> None:
        self.kind = kind
        self.pointee = Reference(kind, const=const, nullable=nullable)

    @property
    def expected(self) -> str:  # type: ignore[override]
        return self.pointee.expected

    def rank(self, value: Any) -> int | None:
        return self.pointee.rank(value)

    def adopt(self, hold: Hold, lenders: Lenders) -> Any:
        """The object is the caller's, but what it points at may be in what made it."""
        wrapper = self.kind.adopt(hold, (), self.pointee.const)
        makers = [each for each in lenders if isinstance(each, Native) and is_open(each)]
        keep(wrapper, *(pin_object(each) for each in makers if type(each) is not type(wrapper)))
        return wrapper

    def python_override(self, address: int) -> Native | None:
        kind, address = self.kind.most_derived(address)
        return kind.overriding.get(address)


class Shared(_SmartPointer):
    """`shared_ptr<T>`: an address, then a native owner to share or a Python one to claim."""

    def write(self, out: Writer, value: Any) -> None:
        address = self.pointee.lower(value)
        out.address(address)
        hold = getattr(value, "_bg_address", None)
        shared = isinstance(hold, Hold) and hold.shared
        if value is None:
            owner = token = 0
        elif shared and not (hold.needs or value._bg_roots or value._bg_overrides):  # type: ignore
            owner, token = hold.target, 0  # type: ignore[union-attr]
        else:
            # The object depends on Python's, so native code must hold on to those as well.
            out.kept.append(Token([address, value if value._bg_overrides else roots_of((value,))]))
            owner, token = 0, out.kept[-1].number
        out.word(owner)
        out.word(token)

    def read(self, source: Reader, lenders: Lenders) -> Any:
        address, owner = source.word(), source.word()
        if not address:
            return None
        hold = own(address, cpp.release_shared, owner)
        hold.shared = True
        override = self.python_override(address)
        return self.adopt(hold, lenders) if override is None else override


class Unique(_SmartPointer):
    """`unique_ptr<T>`. The object changes hands only once native code has unpacked it."""

    def rank(self, value: Any) -> int | None:
        # An overload that only borrows the object is the safer guess.
        rank = super().rank(value)
        return None if rank is None else rank + 2

    def write(self, out: Writer, value: Any) -> None:
        if value is None:
            out.word(self.pointee.lower(value))
            out.word(0)
            return
        self.pointee.lower(value)
        name = type(value).__qualname__
        if getattr(value._bg_address, "destroy", None) not in _deleters(value._native_class):
            raise ValueError(f"this {name} is not Python's to hand over")
        if value._native_class is not self.kind and not self.kind.virtual_destructor:
            raise TypeError(f"{self.expected} has no virtual destructor, so cannot own a {name}")
        if is_in_use(value):
            raise ValueError(
                f"a call or another object uses this {name}, so it cannot be handed over"
            )
        hold = value._bg_address
        if hold.shared and not cpp.is_sole_owner(hold.target):
            raise ValueError(f"this {name} has other owners, so it cannot be handed over")
        out.address(self.pointee.lower(value))
        token = Token((hold,), lambda: _hand_over(value, hold))
        out.kept.append(token)
        out.word(token.number)

    def read(self, source: Reader, lenders: Lenders) -> Any:
        address = source.word()
        if not address:
            return None
        hold = self.kind.hold(address)
        override = self.python_override(address)
        if override is None or override._bg_overrides is None:
            return self.adopt(hold, lenders)
        override._bg_address = self.kind.adopt(hold)._bg_address
        override._bg_overrides.payload.take_back()
        return override


def _deleters(kind: Class) -> list[Any]:
    deleters = [cpp.release_shared, *(each.destroy for each in (kind, *kind.upcasts))]
    return [deleter for deleter in deleters if deleter]


def _hand_over(wrapper: Native, hold: Hold) -> bool:
    """Returns whether the object needs Python objects, which must then stay."""
    close_borrowers(wrapper)
    if hold.shared:
        cpp.disown_shared(hold.target)
    hold.destroy = None
    if wrapper._bg_overrides:
        wrapper._bg_address = int(hold)
        wrapper._bg_overrides.payload.give_away(wrapper, hold)
        return False
    wrapper._bg_address = None
    return bool(hold.needs)
