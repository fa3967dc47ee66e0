"""Finds the container of what a callback is lent. `_native/capi/offers.h` does the same in C."""

from __future__ import annotations

from _weakref import ref

from ..hints import TYPE_CHECKING, Any
from ..process.extension import capi
from .storage import C_RUNTIME
from .targets import new_target_watch
from .uses import is_open
from .watches import living, new_watch

_offers: list[Any] = []


class _Offer:
    """While it lives, what callbacks are lent may be an element of its owner."""

    def __init__(self, owner: Any, start: int, plan: Any, /) -> None:
        self.owner, self.start, self.plan = owner, start, plan
        living(_offers)
        _offers.append(ref(self))


def offered_lenders(address: int, /) -> tuple[Any, ...]:
    """For an object that a callback is lent: the owner of its container, and the watch."""
    for offer in reversed(living(_offers)):
        find = new_target_watch if offer.plan[-1] else new_watch
        if is_open(offer.owner) and (watch := find(offer.owner, offer.start, offer.plan, address)):
            return offer.owner, watch
    return ()


new_offer: Any = _Offer
if C_RUNTIME and not TYPE_CHECKING:
    new_offer, offered_lenders = capi().new_offer, capi().offered_lenders
