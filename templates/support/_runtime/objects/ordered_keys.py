"""Hashes the keys that C++ can only order.

Nothing tells which parts of such a key `==` compares. So each class has a sorted list with a copy
of every key that was hashed and is still alive, and equivalent keys get that entry's number.
"""

from __future__ import annotations

from _thread import RLock
from _weakref import ref

from ..hints import Any


class _Ticket:
    """The keys that were given one hash refer to it."""


class _SortedKeys:
    def __init__(self) -> None:
        self._entries: list[tuple[Any, Any]] = []
        self._lock = RLock()
        # A finaliser may hash or drop a key in the middle of a search.
        self._changes = self._dead = 0

    def ticket_of(self, key: Any) -> Any:
        with self._lock:
            while True:
                changes, ticket = self._changes, _Ticket()
                place, is_known = self._find(key)
                if changes != self._changes:
                    continue
                if is_known and (earlier := self._entries[place][1]()) is not None:
                    return earlier
                entry = key._bg_copy_key(), ref(ticket, self._forget)
                if changes == self._changes:
                    self._entries[place : place + is_known] = [entry]
                    self._changes += 1
                    return ticket

    def _find(self, key: Any) -> tuple[int, bool]:
        entries = self._entries
        low, high = 0, len(entries)
        # A map gives its keys in order.
        if not entries or entries[-1][0]._bg_precedes(key):
            return high, False
        while low < high:
            middle = (low + high) // 2
            low, high = (
                (middle + 1, high) if entries[middle][0]._bg_precedes(key) else (low, middle)
            )
        return low, not key._bg_precedes(entries[low][0])

    def _forget(self, _reference: object) -> None:
        with self._lock:
            self._dead += 1
            if 2 * self._dead >= len(self._entries):
                self._dead, self._changes = 0, self._changes + 1
                self._entries = [each for each in self._entries if each[1]() is not None]


def hash_by_order() -> Any:
    """The `__hash__` of one class. Its native hash is zero if it has no `std::hash`."""
    keys = _SortedKeys()

    def __hash__(self: Any) -> int:
        if native := self._bg_native_hash():
            return int(native)
        self._bg_hash = keys.ticket_of(self)
        return hash(self._bg_hash)

    return __hash__
