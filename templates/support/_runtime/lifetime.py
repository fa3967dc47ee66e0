"""Decides when a native object is destroyed.

A `Hold` owns one native object. Its wrapper, each call in progress and each native object that
depends on it refer to the Hold, and the last to let go destroys the object. What was only lent
refers to the owner's wrapper instead, so that closing the owner takes effect at once.
"""

from __future__ import annotations

import gc
import sys
from collections.abc import Callable, Hashable, Iterator, Sequence
from weakref import WeakSet, WeakValueDictionary

from . import errors
from .census import Census, Ticket
from .hints import Any

COUNTS_REFERENCES = sys.implementation.name == "cpython"


class Hold(int):
    """The address of an owned object. `destroy(target)` ends it."""

    destroy: Callable[[Any], object] | None
    target: Any
    # A destructor that runs no code cannot touch what the object needs, so any order will do.
    trivial = False
    # Whether it has attributes of its own.
    busy = True
    shared = False
    needs: dict[Hashable, Any] | None = None
    borrowers: WeakSet[Any] | None = None
    users = 0
    dropped = False
    # See `usage.py`.
    claims = 0
    claimed: dict[Hashable, Claim] | None = None

    def keep(self, key: Hashable, item: Any) -> None:
        """Keeps `item` for as long as the object lives, in place of the last one under `key`."""
        if self.needs is None:
            self.needs = {}
        if item is self:
            return
        replaced = self.needs.get(key)
        self.needs[key] = item
        if not COUNTS_REFERENCES:
            self._claim(key, item)
        for hold in self._ordered_after(item):
            hold.users += 1
        for hold in self._ordered_after(replaced):
            hold.users -= 1

    def _ordered_after(self, item: Any) -> Iterator[Hold]:
        return (hold for hold in holds_in(None if self.trivial else item) if hold is not self)

    def _claim(self, key: Hashable, item: Any) -> None:
        if self.claimed is None:
            self.claimed = {}
        if key in self.claimed:
            self.claimed[key].end()
        self.claimed[key] = Claim([hold for hold in holds_in(item) if hold is not self])

    def __del__(self) -> None:
        if not self.users:
            self.release()
            return
        # The cycle collector finalises in any order, so wait for the objects that use this one.
        self.dropped = True
        if not COUNTS_REFERENCES:
            # PyPy finalises an object before those that it refers to, so this is a cycle.
            self.release()
            return
        if _release_cycles not in gc.callbacks:
            gc.callbacks.append(_release_cycles)
        _waiting.append(self)

    def release(self) -> None:
        outer = errors.set_aside()
        try:
            ready = [self]
            while ready:
                ready += ready.pop()._destroy()
            if errors.pending:
                errors.raise_pending()
        finally:
            errors.restore(outer)

    def _destroy(self) -> list[Hold]:
        """Returns the objects that were waiting only for this one."""
        destroy, self.destroy = self.destroy, None
        if destroy is not None:
            destroy(self.target)
        freed = []
        if self.needs:
            for hold in self._ordered_after(list(self.needs.values())):
                hold.users -= 1
                if hold.dropped and not hold.users:
                    freed.append(hold)
            self.needs = None
            for each in (self.claimed or {}).values():
                each.end()
        return freed


def simple_hold(destroy: Callable[[int], object] | None, trivial: bool) -> type[Hold]:
    """A Hold for the objects of one class, which is cheap while it needs no attributes."""
    pending, finalise = errors.pending, Hold.__del__

    def drop(self: Hold) -> None:
        if self.busy or pending or destroy is None:
            finalise(self)
        else:
            destroy(self)
            if pending:
                errors.raise_pending()

    def assign(self: Hold, name: str, value: object) -> None:
        vars(self).update({name: value, "busy": True})

    members = {"destroy": destroy and staticmethod(destroy), "trivial": trivial, "busy": False}
    hooks = {"target": property(int), "__del__": drop, "__setattr__": assign}
    return type("Hold", (Hold,), members | hooks)


def holds_in(item: Any) -> Iterator[Hold]:
    """Those that a lowered argument, or a list of them, keeps alive."""
    if isinstance(item, Hold):
        yield item
    elif isinstance(item, (list, int, bytes)):
        for inner in item if isinstance(item, list) else getattr(item, "kept", ()):
            yield from holds_in(inner)


class Claim:
    """On PyPy, marks objects as used by whatever refers to this."""

    def __init__(self, holds: list[Hold]) -> None:
        self.holds = holds
        for hold in holds:
            hold.claims += 1

    def end(self) -> None:
        while self.holds:
            self.holds.pop().claims -= 1

    __del__ = end


def claim(item: Any) -> Claim | None:
    return None if COUNTS_REFERENCES else Claim(list(holds_in(item)))


_waiting: list[Hold] = []


def _release_cycles(phase: str, _info: object) -> None:
    """Objects that all use each other have no safe order: end the youngest first."""
    while phase == "stop" and _waiting:
        _waiting.pop().release()


def own(address: int, destroy: Callable[[Any], object] | None, target: Any) -> Hold:
    hold = Hold(address)
    hold.destroy = destroy
    hold.target = target
    return hold


class Pin(int):
    """An address that keeps the objects it points into alive."""

    kept: Sequence[Any] = ()


def pin(address: int, kept: list[Any]) -> Pin:
    pinned = Pin(address)
    pinned.kept = kept
    return pinned


# Owns nothing and never ends: what static objects need is kept here.
forever = own(0, None, 0)
forever.trivial = True


class Token:
    """A Python object that native code may claim by number, and later release."""

    def __init__(self, payload: Any, on_claim: Callable[[], bool] | None = None) -> None:
        """`on_claim` returns whether the token must be retained."""
        self.payload = payload
        self.on_claim = on_claim
        self.number = id(self)
        self.used: Claim | None = None
        tokens[self.number] = self

    def claim(self, census: Census) -> None:
        if self.on_claim is None or self.on_claim():
            # Releasing it takes the GIL, on whichever thread that happens.
            self.ticket = Ticket(census)
            self.used = claim(self.payload)
            retained[self.number] = self


tokens: WeakValueDictionary[int, Token] = WeakValueDictionary()
retained: dict[int, Token] = {}
