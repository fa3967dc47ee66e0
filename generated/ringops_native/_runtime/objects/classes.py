"""What is known about each native class, and the making of its wrappers.

`_native/capi/classes.h` does the same in C.
"""

from __future__ import annotations

from ..hints import Any
from ..process.common import ConstError
from ..process.errors import mismatch, raise_pending
from ..process.extension import CppFunctions, ffi, lib
from .keeping import Lenders, borrow, roots_of
from .storage import Hold, Token, Wrapper, overriding
from .uses import end_uses, use


class Class:
    """The native side of one class. Its functions are shims, given by address, or 0."""

    # The wrapper of its `__init__`.
    constructor: Any = None

    def __init__(
        self,
        python: Any,
        *,
        destroy: int = 0,
        share: int = 0,
        size: int = 0,
        what: int = 0,
        destroy_subclass: int = 0,
        trivial: bool = False,
        copies_as_bytes: bool = False,
        virtual_destructor: bool = False,
        is_abstract: bool = False,
        bases: tuple[tuple[Class, int, int], ...] = (),
    ) -> None:
        """Each of `bases` has the cast to it and, if it is polymorphic, the cast back."""
        self.python = python
        self.destroy, self.share, self.size, self.what = destroy, share, size, what
        self.destroy_subclass = destroy_subclass
        self.trivial, self.copies_as_bytes = trivial, copies_as_bytes
        self.virtual_destructor, self.is_abstract = virtual_destructor, is_abstract
        self.upcasts = {base: upcast for base, upcast, _ in bases}
        # The codecs of what its implicit constructors take, and its virtual methods.
        self.implicit: list[Any] = []
        self.virtuals: list[Any] = []
        self._subclasses: list[tuple[Class, int]] = []
        self._by_vtable: dict[int, tuple[Class, int]] = {}
        for base, _, downcast in bases:
            if downcast:
                base._subclasses.append((self, downcast))
                base._subclasses.sort(key=lambda entry: -len(entry[0].upcasts))
                base._by_vtable.clear()
        type.__setattr__(python, "_bg_class", self)

    @staticmethod
    def of(value: Any) -> Class | None:
        """None also for an object of a package that is no relative of the caller's."""
        return getattr(value, "_bg_class", None) if isinstance(value, Wrapper) else None

    def upcast(self, base: Class, address: int) -> int:
        cast = base is not self and self.upcasts[base]
        return lib.bindgen_apply(cast, address) if cast else address

    def address(self, wrapper: Any, kept: list[Any], const: bool) -> int:
        """The address of `wrapper` as an object of this class, which the call uses."""
        kind = Class.of(wrapper)
        if kind is None or (kind is not self and self not in kind.upcasts):
            raise mismatch(self.python.__qualname__, wrapper)
        address = use(wrapper, kept)
        if wrapper._bg_const and not const:
            raise ConstError(f"this {type(wrapper).__qualname__} is const")
        return kind.upcast(self, address)

    def most_derived(self, address: int) -> tuple[Class, int]:
        if not self._subclasses:
            return self, address
        # In the Itanium ABI the first word names both the complete type and the place in it.
        vtable = ffi.cast("uintptr_t *", address)[0]
        if vtable not in self._by_vtable:
            casts = ((kind, lib.bindgen_apply(cast, address)) for kind, cast in self._subclasses)
            # With a repeated base, a derived wrapper could stand for the wrong copy of it.
            fitting = (c for c in casts if c[1] and c[0].upcast(self, c[1]) == address)
            kind, found = next(fitting, (self, address))
            self._by_vtable[vtable] = kind, found - address
        kind, offset = self._by_vtable[vtable]
        return kind, address + offset

    def _fill(self, wrapper: Any, address: int, hold: Hold | None, const: bool) -> None:
        wrapper._bg_roots, wrapper._bg_link = (), None
        wrapper._bg_const, wrapper._bg_has_lent = const, False
        wrapper._bg_hold, wrapper._bg_address = hold, address

    def _set_message(self, error: Any) -> None:
        text = ffi.cast("char *", lib.bindgen_apply(self.what, error._bg_address))
        error.args = (ffi.string(text).decode("utf-8", "surrogateescape"),)

    def wrap(self, address: int, hold: Hold | None = None, const: bool = False) -> Any:
        wrapper = self.python.__new__(self.python)
        self._fill(wrapper, address, hold, const)
        if self.what:
            self._set_message(wrapper)
        return wrapper

    def wrap_lent(self, address: int, lenders: Lenders, const: bool) -> Any:
        wrapper = self.wrap(address, None, const)
        wrapper._bg_roots = roots_of(lenders)
        return wrapper

    def python_object(self, address: int) -> Any:
        """The object of a Python subclass that is at this address, if there is one."""
        wrapper = overriding[address]() if address in overriding else None
        return wrapper if isinstance(wrapper, self.python) else None

    def lend(self, address: int, lenders: Lenders = (), const: bool = False) -> Any:
        kind, address = self.most_derived(address)
        if overriding and (wrapper := kind.python_object(address)) is not None:
            return wrapper
        for lender in lenders:
            same = isinstance(lender, kind.python) and lender._bg_address == address
            if same and lender._bg_const == const:
                return lender
        return kind.wrap_lent(address, lenders, const)

    def hold(self, address: int, free: int = 0) -> Hold:
        """Takes ownership of an object that was made as this class."""
        if free:
            return Hold(free, address, False)
        if self.share:
            return shared_hold(lib.bindgen_apply(self.share, address))
        return Hold(self.destroy, address, self.trivial)

    def adopt(self, address: int, hold: Hold, lenders: Lenders = (), const: bool = False) -> Any:
        """Wraps an owned result, which may hold pointers into `lenders`."""
        kind, address = self.most_derived(address)
        wrapper = kind.wrap(address, hold, const)
        if lenders:
            borrow(wrapper, lenders)
        return wrapper

    def construct(self, wrapper: Any, address: int, link: Token | None = None) -> None:
        """Finishes `__init__`. A `link` is for a Python subclass with overrides."""
        if not address:
            raise_pending()
            raise MemoryError
        hold = self.hold(address, self.destroy_subclass if link else 0)
        if link:
            link.address, overriding[address] = address, link.target
            link.retain()
        if wrapper._bg_class is not self:
            raise TypeError(f"{type(wrapper).__qualname__} cannot be initialised as its base")
        if getattr(wrapper, "_bg_has_lent", False):
            _keep_earlier(wrapper, hold)
            self._fill(wrapper, address, hold, False)
            wrapper._bg_has_lent = True
        else:
            self._fill(wrapper, address, hold, False)
        if link:
            wrapper._bg_link = link
        elif self.what:
            self._set_message(wrapper)


def shared_hold(owner: int) -> Hold:
    return Hold(CppFunctions.release_shared, owner, False, True)


def _keep_earlier(wrapper: Any, hold: Hold) -> None:
    """What a wrapper lent before its second `__init__` points into the earlier object."""
    kept: list[Any] = []
    try:
        hold.keep(use(wrapper, kept), kept)
    finally:
        end_uses(kept)
