"""What is known about each native class, and the making of its wrappers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from .codec import Codec, Lenders, cpp, ffi
from .errors import ConstError, mismatch, pending, raise_pending
from .lifetime import Hold, Token, own, pin
from .objects import Native, borrow, keep, pin_object, roots_of

_Wrapper = TypeVar("_Wrapper", bound="type[Native]")
Cast = Callable[[int], int]


class Class:
    """The native side of one class: how to cast, destroy and share its objects."""

    def __init__(
        self,
        *,
        destroy: Callable[[int], None] | None = None,
        share: Cast | None = None,
        size: Callable[[], int] | None = None,
        trivial: bool = False,
        virtual_destructor: bool = False,
        plain: bool = False,
        upcasts: dict[Class, Cast] | None = None,
        downcasts: dict[Class, Cast] | None = None,
        unconstructible: str = "has no bound constructor",
    ) -> None:
        """`downcasts` maps a polymorphic base to the `dynamic_cast` from it to this class.

        A `plain` object can be copied as bytes, and a `trivial` one's destructor does nothing.
        """
        self.destroy = destroy
        self.share = share
        self.size = size
        self.trivial = trivial
        self.virtual_destructor = virtual_destructor
        self.plain = plain
        self.upcasts = upcasts or {}
        self.unconstructible = unconstructible
        self.implicit: list[Codec] = []
        self._subclasses: list[tuple[Class, Cast]] = []
        self._by_vtable: dict[int, tuple[Class, int]] = {}
        self.overriding: WeakValueDictionary[int, Native] = WeakValueDictionary()
        for base, downcast in (downcasts or {}).items():
            base._subclasses.append((self, downcast))
            base._subclasses.sort(key=lambda entry: -len(entry[0].upcasts))
            base._by_vtable.clear()

    def __call__(self, python: _Wrapper) -> _Wrapper:
        """Decorates the Python class."""
        self.python: type[Native] = python
        python._native_class = self
        return python

    def address(self, wrapper: Any) -> int:
        """The address of `wrapper` as an object of this class, pinned while it is referenced."""
        try:
            kind, address = wrapper._native_class, wrapper._address
        except AttributeError:
            if isinstance(wrapper, self.python):
                return pin_object(wrapper)
            raise mismatch(self.python.__qualname__, wrapper) from None
        if kind is self and address is not None and not (wrapper._roots or wrapper._overrides):
            return address  # type: ignore[no-any-return]
        if not isinstance(wrapper, Native) or (kind is not self and self not in kind.upcasts):
            raise mismatch(self.python.__qualname__, wrapper)
        pinned = pin_object(wrapper)
        return pinned if kind is self else pin(kind.upcasts[self](pinned), [pinned])

    def mutable(self, wrapper: Any) -> int:
        address = self.address(wrapper)
        if wrapper._const:
            raise ConstError(f"this {type(wrapper).__qualname__} is const")
        return address

    def most_derived(self, address: int) -> tuple[Class, int]:
        if not self._subclasses:
            return self, address
        # In the Itanium ABI the first word names both the complete type and the place in it.
        vtable = ffi.cast("uintptr_t *", address)[0]
        if vtable not in self._by_vtable:
            casts = ((kind, downcast(address)) for kind, downcast in self._subclasses)
            # With a repeated base, a derived wrapper could stand for the wrong copy of it.
            fitting = (c for c in casts if c[1] and c[0].upcasts[self](c[1]) == address)
            kind, found = next(fitting, (self, address))
            self._by_vtable[vtable] = kind, found - address
        kind, offset = self._by_vtable[vtable]
        return kind, address + offset

    def wrap(self, address: int, roots: tuple[Any, ...] = (), const: bool = False) -> Any:
        wrapper = self.python.__new__(self.python)
        _fill(wrapper, address, roots, const)
        return wrapper

    def lend(self, address: int, lenders: Lenders = (), const: bool = False) -> Any:
        kind, address = self.most_derived(address)
        if kind.overriding and address in kind.overriding:
            return kind.overriding[address]
        for lender in lenders:
            same = isinstance(lender, kind.python) and lender._address == address
            if same and lender._const == const:
                return lender
        return kind.wrap(address, roots_of(lenders), const)

    def hold(self, address: int, free: Callable[[int], None] | None = None) -> Hold:
        """Takes ownership of an object that was made as this class."""
        if self.share and not free:
            hold = own(address, cpp.release_shared, self.share(address))
            hold.shared = True
            return hold
        hold = own(address, free or self.destroy, address)
        if self.trivial and not free:
            hold.trivial = True
        return hold

    def adopt(self, hold: Hold, lenders: Lenders = (), const: bool = False) -> Any:
        """Wraps an owned result, which may hold pointers into `lenders`."""
        kind, address = self.most_derived(int(hold))
        if address != hold:
            moved = own(address, None, 0)
            vars(moved).update(vars(hold))
            hold.destroy, hold = None, moved
        wrapper = kind.wrap(hold, (), const)
        if lenders:
            borrow(wrapper, lenders)
        return wrapper

    def construct(
        self,
        wrapper: Native,
        address: int,
        *kept: Any,
        free: Callable[[int], None] | None = None,
        link: Token | None = None,
    ) -> None:
        """Finishes `__init__`. `link` and `free` are for a Python subclass with overrides."""
        if not address:
            raise_pending()
            raise MemoryError
        hold = self.hold(address, free if link else None)
        if wrapper._native_class is not self:
            raise TypeError(f"{type(wrapper).__qualname__} cannot be initialised as its base")
        _fill(wrapper, hold, (), False)
        if kept:
            keep(wrapper, *kept)
        if link:
            wrapper._overrides = link
            self.overriding[address] = wrapper
            hold.keep("overrides", link)
        if pending:
            raise_pending()


def _fill(wrapper: Any, address: int, roots: tuple[Any, ...], const: bool) -> None:
    wrapper._address = address
    wrapper._roots = roots
    wrapper._const = const
    wrapper._overrides = None
