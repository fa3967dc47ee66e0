"""What is known about each native class, and the making of its wrappers."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from weakref import WeakValueDictionary

from .census import Census
from .codec import Codec, Lenders, address_of, cpp, ffi
from .common import ConstError
from .errors import mismatch, pending, raise_pending
from .hints import Any, TypeVar
from .lifetime import Hold, Token, own, pin, simple_hold
from .objects import Native, borrow, close, keep, pin_object, roots_of
from .storage import NATIVE_STORAGE, Storage, capi
from .strings import decode

_Wrapper = TypeVar("_Wrapper", bound="type[Native]")
Cast = Callable[[int], int]


class Class:
    """The native side of one class: how to cast, destroy and share its objects."""

    # Any release's `interop.close` calls this.
    close = staticmethod(close)

    def __init__(
        self,
        census: Census,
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
        self.census = census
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
        self._by_vtable: dict[int, tuple[Class, int, int]] = {}
        self._for_entries = 0
        # Entries lend without saying so.
        self.may_have_lent = bool(NATIVE_STORAGE)
        # For an exception class, the shim that calls `what()`.
        self.what: Any = None
        self.constants: set[str] = set()
        self._simple_hold: type[Hold] | None = None
        for base, downcast in (downcasts or {}).items():
            base._subclasses.append((self, downcast))
            base._subclasses.sort(key=lambda entry: -len(entry[0].upcasts))
            base._by_vtable.clear()

    def __call__(self, python: _Wrapper) -> _Wrapper:
        """Decorates the Python class."""
        self.python: type[Native] = python
        type.__setattr__(python, "_native_class", self)
        if notes := vars(python).get("__annotations__"):
            # Moved, since `typing.get_type_hints` would look for `_typing` in the public module.
            self.constants = {name for name, note in notes.items() if note == "_typing.Final"}
            for name in self.constants:
                del notes[name]
        return python

    @cached_property
    def overriding(self) -> WeakValueDictionary[int, Native]:
        """The objects of its Python subclasses, by address."""
        return WeakValueDictionary()

    def for_entries(self) -> int:
        """The address of its description in C."""
        if not self._for_entries:
            ending = (self.share, cpp.release_shared) if self.share else (0, self.destroy or 0)
            upcasts = [
                (base.for_entries(), 0 if cast is int else address_of(cast))
                for base, cast in self.upcasts.items()
            ]
            live = self._subclasses, self._by_vtable, self.overriding, self.census.live
            trivial = self.trivial and not self.share
            # Entries cannot read or make an exception.
            python = self.python if issubclass(self.python, Storage) else None
            is_bare = bool(python) and self.python.__basicsize__ == Storage.__basicsize__
            is_bare &= not self.python.__dictoffset__
            made = capi().prepare_class(
                python, self, *live, *map(address_of, ending), trivial, is_bare, upcasts
            )
            self._for_entries = self._for_entries or made
        return self._for_entries

    def unarmed_hold(self, address: int, target: int) -> tuple[Hold, object]:
        """A Hold for an object that a fast entry made, and what is to be its `destroy`."""
        hold = own(address, None, target)
        hold.shared, hold.trivial = bool(self.share), self.trivial and not self.share
        return hold, cpp.release_shared if self.share else self.destroy

    def address(self, wrapper: Any) -> int:
        """The address of `wrapper` as an object of this class, pinned while it is referenced."""
        try:
            if type(wrapper) is self.python and not wrapper._bg_roots:
                return wrapper._bg_address or pin_object(wrapper)
        except AttributeError:
            return pin_object(wrapper)
        kind = wrapper._native_class if isinstance(wrapper, Native) else None
        if kind is None or (kind is not self and self not in kind.upcasts):
            raise mismatch(self.python.__qualname__, wrapper)
        pinned = pin_object(wrapper)
        return pinned if kind is self else pin(kind.upcasts[self](pinned), [pinned])

    def mutable(self, wrapper: Any) -> int:
        try:
            if type(wrapper) is self.python and not (wrapper._bg_roots or wrapper._bg_const):
                return wrapper._bg_address or pin_object(wrapper)
        except AttributeError:
            pass
        address = self.address(wrapper)
        if wrapper._bg_const:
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
            self._by_vtable[vtable] = kind, found - address, NATIVE_STORAGE and kind.for_entries()
        kind, offset, _ = self._by_vtable[vtable]
        return kind, address + offset

    def wrap(self, address: int, roots: tuple[Any, ...] = (), const: bool = False) -> Any:
        wrapper = self.python.__new__(self.python)
        wrapper._bg_address, wrapper._bg_roots = address, roots
        wrapper._bg_const, wrapper._bg_overrides = const, None
        if self.what:
            self._set_message(wrapper, address)
        return wrapper

    def _set_message(self, error: Any, address: int) -> None:
        error.args = (decode(ffi.string(self.what(address))),)

    def part_of(self, whole: Any, address: int) -> Any:
        return self.wrap(address, roots_of((whole,)), whole._bg_const)

    def lend(self, address: int, lenders: Lenders = (), const: bool = False) -> Any:
        kind, address = self.most_derived(address)
        if kind.overriding and address in kind.overriding:
            return kind.overriding[address]
        for lender in lenders:
            same = isinstance(lender, kind.python) and lender._bg_address == address
            if same and lender._bg_const == const:
                return lender
        return kind.wrap(address, roots_of(lenders), const)

    def hold(self, address: int, free: Callable[[int], None] | None = None) -> Hold:
        """Takes ownership of an object that was made as this class."""
        if self.share and not free:
            hold = own(address, cpp.release_shared, self.share(address))
            hold.shared = True
            return hold
        if free:
            return own(address, free, address)
        self._simple_hold = self._simple_hold or simple_hold(self.destroy, self.trivial)
        return self._simple_hold(address)

    def adopt(self, hold: Hold, lenders: Lenders = (), const: bool = False) -> Any:
        """Wraps an owned result, which may hold pointers into `lenders`."""
        kind, address = self.most_derived(int(hold))
        if address != hold:
            moved = own(address, hold.destroy, hold.target)
            moved.shared, moved.trivial = hold.shared, hold.trivial
            hold.destroy, hold = None, moved
        wrapper = kind.wrap(hold, (), const)
        if lenders:
            borrow(wrapper, lenders)
        return wrapper

    def start(self, wrapper: Any, address: int) -> None:
        """As `construct`, for an object that keeps nothing."""
        holding = self._simple_hold
        if (
            holding
            and address
            and type(wrapper) is self.python
            and not (pending or self.may_have_lent or self.what)
        ):
            wrapper._bg_address = holding(address)
            wrapper._bg_roots, wrapper._bg_const, wrapper._bg_overrides = (), False, None
        else:
            self.construct(wrapper, address)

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
        if self.may_have_lent and hasattr(wrapper, "_bg_roots"):
            # What it has lent points into the earlier object.
            hold.keep("earlier", pin_object(wrapper))
        wrapper._bg_address, wrapper._bg_roots = hold, ()
        wrapper._bg_const, wrapper._bg_overrides = False, link
        if self.what and not link:
            self._set_message(wrapper, address)
        if kept:
            keep(wrapper, *kept)
        if link:
            self.overriding[address] = wrapper
            hold.keep("overrides", link)
        if pending:
            raise_pending()
