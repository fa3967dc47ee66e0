"""The end of Python's ownership: a hand-over to a `unique_ptr`, or a call of the free function."""

from __future__ import annotations

from ..hints import Any
from ..process.common import Ref
from ..process.extension import CppFunctions, ffi, lib
from .holds import has_other_uses
from .keeping import holder_of
from .pointers import forget_memory, owner_of_memory
from .storage import Hold, Storage, Token, Wrapper, forever
from .storing import keep_each
from .uses import close, close_borrowers, close_dependants


def check_hand_overs(kept: list[Any], adopter: Any = None) -> None:
    """Runs once all arguments are converted, since any of them may use the object."""
    for token in kept:
        if type(token) is Token and token.role == lib.BINDGEN_HAND_OVER:
            token.signature = token.signature or adopter
            hold, name = token.target._bg_hold, type(token.target).__qualname__
            # An exception has no storage in C, and so no reservation.
            if isinstance(token.target, Storage) and token.reserve():
                continue
            if hold is None or has_other_uses(hold):
                raise ValueError(
                    f"a call or another object uses this {name}, so it cannot be handed over"
                )
            if hold.shared and not lib.bindgen_apply(CppFunctions.is_sole_owner, hold.target):
                raise ValueError(f"this {name} has other owners, so it cannot be handed over")


def hand_over(token: Token) -> None:
    """Runs when native code has taken the object."""
    wrapper = token.target
    hold = token.hold if isinstance(wrapper, Storage) else wrapper._bg_hold
    hold.destroy = token.address = 0
    if hold.shared:
        lib.bindgen_destroy(CppFunctions.disown_shared, hold.target)
    close_borrowers(wrapper)
    if is_adopted := isinstance(token.signature, Wrapper):
        pass_needs(hold, token.signature, wrapper._bg_link is not None)
    if wrapper._bg_link is not None:
        wrapper._bg_link.hold.keep(None, [wrapper, hold])
    else:
        wrapper._bg_address = None
        if hold.needs and not is_adopted:
            forever.keep(id(hold), [hold])
    wrapper._bg_hold = None


def pass_needs(hold: Any, adopter: Any, has_overrides: bool) -> None:
    """An object ends with the one that takes it over, which therefore keeps what it needs.

    So a child that its parent takes no longer keeps that parent alive.
    """
    heir = holder_of(adopter)
    for key, items in list((hold.needs or {}).items()):
        if not has_overrides:
            keep_each(adopter, [each for each in items if type(each) is not int])
        hold.keep(key, [each for each in items if has_overrides and each is not heir])
        for each in (each for each in items if type(each) is Hold):
            for followers in filter(None, (each.borrowers, each.dependants)):
                followers.pop(id(hold), None)


def _still_used(value: Any) -> ValueError:
    return ValueError(f"a call or another object still uses this {type(value).__qualname__}")


def _end_with_parents(hold: Any) -> None:
    """Its use of what it was made from must not keep the same call from freeing that too."""
    for parent in (each for items in (hold.needs or {}).values() for each in items):
        if type(parent) is Hold and id(hold) in (parent.dependants or ()):
            parent.borrowers = parent.borrowers or {}
            parent.borrowers[id(hold)] = parent.dependants.pop(id(hold))  # type: ignore[union-attr]


def release_argument(value: Any) -> None:
    """The call is about to free `value`, so Python must not."""
    if isinstance(value, Ref):
        release_argument(value.value)
    elif isinstance(value, (list, tuple)):
        for each in value[:1]:
            release_argument(each)
    elif isinstance(value, Wrapper):
        if value._bg_hold is None and value._bg_address:
            # It may be only another name for what Python owns.
            _release_memory(ffi.cast("void*", value._bg_address))
            value = next((each for each in value._bg_roots if _is_same(each, value)), value)
        if (hold := value._bg_hold) is not None:
            if has_other_uses(hold, len(hold.dependants or ())):
                raise _still_used(value)
            close_dependants(value)
            if has_other_uses(hold):
                raise _still_used(value)
            close_borrowers(value)
            hold.destroy = 0
            _end_with_parents(hold)
        close(value)
    else:
        _release_memory(value._bg_start() if hasattr(value, "_bg_start") else value)


def _release_memory(pointer: Any) -> None:
    if (owner := owner_of_memory(pointer)) is not None:
        if has_other_uses(owner._bg_hold):
            raise ValueError("a call, an array or another object still uses this memory")
        close_borrowers(owner)
        owner._bg_hold.destroy, owner._bg_address = 0, None
        forget_memory(pointer)


def _is_same(root: Any, value: Any) -> bool:
    return type(root) is type(value) and root._bg_address == value._bg_address
