"""What is known about each native class, and the making of its wrappers.

`_native/capi/classes.h` does the same in C.
"""

from __future__ import annotations

from itertools import starmap

from ..hints import Any
from ..process.common import ConstError
from ..process.errors import mismatch, raise_pending
from ..process.extension import CppFunctions, ffi, lib
from .keeping import Lenders, borrow, roots_of, roots_with_owner
from .offers import offered_lenders
from .storage import C_RUNTIME, Hold, Storage, Token, Wrapper, find_owner, overriding
from .uses import end_uses, use

if not C_RUNTIME:
    from .holds import owners

# What a call gave Python to own: its word under None, and each Hold made of that by its address.
# So after an interrupt the word can be lifted again, and nothing gets two owners.
Received = dict[Any, Any]


def hold_once(
    received: Received | None, address: int, destroy: int, *traits: bool, share: int = 0
) -> Hold:
    """`share` is a shim that gives the Hold's target, if that is not `address`."""
    if received is None:
        return Hold(destroy, lib.bindgen_apply(share, address) if share else address, *traits)
    if address not in received:
        # No bytecode runs until the Hold is stored, so no signal handler does.
        arguments: Any = ((destroy, address, *traits),)
        if share:
            arguments = zip((destroy,), map(lib.bindgen_apply, (share,), (address,)), *zip(traits))
        received.update(zip((address,), starmap(Hold, arguments)))
    hold: Hold = received[address]
    return hold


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
        is_pointer: bool = False,
        points_at_const: bool = False,
        is_counted: bool = False,
        bases: tuple[tuple[Class, int, int], ...] = (),
        pointees: tuple[Class, ...] = (),
    ) -> None:
        """Each of `bases` has the cast to it and, if it is polymorphic, the cast back.

        `pointees` are those of them that a smart pointer leads to.
        """
        self.python = python
        self.destroy, self.share, self.size, self.what = destroy, share, size, what
        self.destroy_subclass = destroy_subclass
        self.trivial, self.copies_as_bytes = trivial, copies_as_bytes
        self.virtual_destructor, self.is_abstract = virtual_destructor, is_abstract
        self.is_pointer, self.points_at_const = is_pointer, points_at_const
        self.is_counted, self.pointees = is_counted, pointees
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
        if not const and kind.is_const_as(self, wrapper):
            raise ConstError(f"this {type(wrapper).__qualname__} is const")
        if not (address := kind.upcast(self, address)):
            raise ValueError(f"this {type(wrapper).__qualname__} is null")
        return address

    def is_const_as(self, base: Class, wrapper: Any) -> bool:
        """A const smart pointer may point at what can be changed."""
        is_const: bool = getattr(wrapper, "_bg_const", False)
        return self.points_at_const if base in self.pointees else is_const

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
        wrapper._bg_is_pointee = False
        wrapper._bg_hold, wrapper._bg_address = hold, address
        if hold and not C_RUNTIME:
            owners[address], Hold.listed[address] = wrapper, hold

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
        for lender in lenders[1:]:
            role = getattr(lender, "_bg_role", 0)
            if role == lib.BINDGEN_FOR_ELEMENTS:
                lender.follow(wrapper)
            elif role == lib.BINDGEN_FOR_DISPLACED and (owner := Hold.at(address)):
                wrapper._bg_roots = roots_with_owner(wrapper._bg_roots, owner)
        return wrapper

    def python_object(self, address: int) -> Any:
        """The object of a Python subclass that is at this address, if there is one."""
        wrapper = overriding[address]() if address in overriding else None
        return (
            wrapper if isinstance(wrapper, self.python) else find_owner(address, self.python, True)
        )

    def lend(self, address: int, lenders: Lenders = (), const: bool = False) -> Any:
        kind, address = self.most_derived(address)
        if (wrapper := kind.python_object(address)) is not None:
            return wrapper
        # A callback's argument lives on if Python owns it.
        is_argument = len(lenders) == 1 and type(lenders[0]) is Storage
        if is_argument and lenders[0]._bg_role == lib.BINDGEN_FOR_CALLBACK:
            owner = find_owner(address, kind.python, False)
            lenders = (*lenders, *offered_lenders(address)) if owner is None else (owner,)
        elif roots := lenders and getattr(lenders[0], "_bg_roots", None):
            # Such as a child's parent.
            same = (r for r in roots if isinstance(r, kind.python) and r._bg_address == address)
            lenders = (*same,)[:1] or lenders
        for lender in lenders:
            is_same = isinstance(lender, kind.python) and lender._bg_address == address
            if is_same and lender._bg_const == const:
                return lender
        return kind.wrap_lent(address, lenders, const)

    def hold(self, address: int, free: int = 0, received: Received | None = None) -> Hold:
        """Takes ownership of an object that was made as this class."""
        if free:
            return hold_once(received, address, free, False)
        if self.share:
            release = CppFunctions.release_shared
            return hold_once(received, address, release, False, True, share=self.share)
        return hold_once(received, address, self.destroy, self.trivial)

    def hold_new(self, address: int, received: Received, link: Token | None = None) -> Hold:
        return self.hold(address, self.destroy_subclass if link else 0, received)

    def adopt(self, address: int, hold: Hold, lenders: Lenders = (), const: bool = False) -> Any:
        """Wraps an owned result, which may hold pointers into `lenders`."""
        kind, address = self.most_derived(address)
        wrapper = kind.wrap(address, hold, const)
        if lenders:
            borrow(wrapper, lenders)
        return wrapper

    def construct(
        self, wrapper: Any, address: int, received: Received, link: Token | None = None
    ) -> None:
        """Finishes `__init__`. A `link` is for a Python subclass with overrides."""
        if not address:
            raise_pending()
            raise MemoryError
        hold = self.hold_new(address, received, link)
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


def shared_hold(owner: int, received: Received | None) -> Hold:
    return hold_once(received, owner, CppFunctions.release_shared, False, True)


def _keep_earlier(wrapper: Any, hold: Hold) -> None:
    """What a wrapper lent before its second `__init__` points into the earlier object."""
    kept: list[Any] = []
    try:
        hold.keep(use(wrapper, kept), kept)
    finally:
        end_uses(kept)
