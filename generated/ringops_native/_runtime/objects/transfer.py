"""The end of Python's ownership: a hand-over to a `unique_ptr`, or a call of the free function."""

from __future__ import annotations

import gc

from ..hints import Any
from ..process.extension import IS_CPYTHON, CppFunctions, ffi, lib
from .storage import Hold, Token, Wrapper, forever
from .uses import close, close_borrowers

_OwningPointer = type(ffi.gc(ffi.NULL, bool))


def _has_other_uses(hold: Hold) -> bool:
    """Besides this argument's own. Borrowers do not count, since they can be closed instead."""
    if not IS_CPYTHON and hold.use_count() > 1:
        # A user that is garbage counts until PyPy has collected it.
        gc.collect()
    return hold.use_count() > 1 + len(hold.borrowers or ())


def check_hand_overs(kept: list[Any]) -> None:
    """Runs once all arguments are converted, since any of them may use the object."""
    for token in kept:
        if type(token) is Token and token.role == lib.BINDGEN_HAND_OVER:
            hold, name = token.target._bg_hold, type(token.target).__qualname__
            if hold is None or _has_other_uses(hold):
                raise ValueError(
                    f"a call or another object uses this {name}, so it cannot be handed over"
                )
            if hold.shared and not lib.bindgen_apply(CppFunctions.is_sole_owner, hold.target):
                raise ValueError(f"this {name} has other owners, so it cannot be handed over")


def hand_over(wrapper: Any) -> None:
    """Runs when native code has taken the object."""
    close_borrowers(wrapper)
    hold = wrapper._bg_hold
    hold.destroy = 0
    if hold.shared:
        lib.bindgen_destroy(CppFunctions.disown_shared, hold.target)
    if wrapper._bg_link is not None:
        wrapper._bg_link.hold.keep(None, [wrapper, hold])
    else:
        wrapper._bg_address = None
        if hold.needs:
            forever.keep(id(hold), [hold])
    wrapper._bg_hold = None


def check_release(value: Any) -> None:
    if isinstance(value, Wrapper) and value._bg_hold is not None:
        if _has_other_uses(value._bg_hold):
            raise ValueError(f"a call or another object still uses this {type(value).__qualname__}")
        close_borrowers(value)


def finish_release(value: Any) -> None:
    """The call has freed `value`, so Python must not."""
    if isinstance(value, Wrapper):
        if value._bg_hold is not None:
            value._bg_hold.destroy = 0
        close(value)
    elif type(value) is _OwningPointer:
        ffi.gc(value, None)
