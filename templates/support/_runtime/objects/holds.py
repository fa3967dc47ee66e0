"""`Hold` and `Token` for the cffi path. `_native/capi/holds.h` and `tokens.h` have them in C.

A Hold owns one native object, and counts its *uses*: each call in progress, and each other Hold
that keeps it. The object is destroyed when the Hold is closed or unreferenced, and has no uses.
"""

from __future__ import annotations

import gc
from collections.abc import Hashable, Iterable
from weakref import WeakValueDictionary

from ..hints import Any
from ..process import errors
from ..process.extension import IS_CPYTHON, lib

_destroy, _pending = lib.bindgen_destroy, errors.pending


class Hold:
    _closed = False
    needs: dict[Hashable, list[Any]] | None = None
    # By the id of their Holds, weak references to the wrappers that must be closed before this.
    borrowers: dict[int, Any] | None = None

    def __init__(
        self, destroy: int = 0, target: int = 0, trivial: bool = True, shared: bool = False
    ) -> None:
        """The native function at `destroy` takes `target`. A `trivial` one follows no pointer."""
        self.destroy, self.target, self.trivial, self.shared = destroy, target, trivial, shared
        # The length is the count, since one list operation needs no lock.
        self._uses: list[None] = []

    def use_count(self) -> int:
        return len(self._uses)

    def begin_use(self) -> None:
        self._uses.append(None)

    def end_use(self) -> None:
        self._uses.pop()
        if self._closed and not self._uses:
            _release([self])

    def close(self) -> None:
        self._closed = True
        if not self._uses:
            _release([self])

    def keep(self, key: Hashable, items: Iterable[Any]) -> None:
        """Keeps `items` for as long as the object lives, in place of the last under `key`."""
        if self.needs is None:
            self.needs = {}
        kept = [item for item in items if item is not self]
        for hold in _holds_among(kept):
            hold.begin_use()
        replaced, self.needs[key] = self.needs.get(key, []), kept
        for hold in _holds_among(replaced):
            hold.end_use()

    def _drop_needs(self) -> list[Hold]:
        """Returns the Holds that were waiting only for this one."""
        needs, self.needs = self.needs or {}, None
        needed = [hold for items in needs.values() for hold in _holds_among(items)]
        for hold in needed:
            hold._uses.pop()
            if hold.borrowers:
                hold.borrowers.pop(id(self), None)
        return [hold for hold in needed if hold._closed and not hold._uses]

    def __del__(self) -> None:
        self._closed = True
        # PyPy finalises an object before those that it refers to, so there a use means a cycle.
        if not (self._uses and IS_CPYTHON):
            _release([self])
            return
        # CPython's collector finalises in any order, so the users of this one may yet need it.
        if _release_cycles not in gc.callbacks:
            gc.callbacks.append(_release_cycles)
        _waiting.append(self)
        if self.trivial:
            _release(self._drop_needs())


def _holds_among(items: list[Any]) -> list[Hold]:
    return [item for item in items if type(item) is Hold]


def _release(ready: list[Hold]) -> None:
    while ready:
        hold = ready.pop()
        destroy, hold.destroy = hold.destroy, 0
        if destroy:
            outer = errors.set_aside() if _pending else None
            _destroy(destroy, hold.target)
            if _pending or outer:
                errors.report_unraisable(errors.set_aside())
                errors.restore(outer)
        if hold.needs:
            ready += hold._drop_needs()


_waiting: list[Hold] = []


def _release_cycles(phase: str, _info: object) -> None:
    """Objects that all use each other have no safe order: the youngest ends first."""
    while phase == "stop" and _waiting:
        ready = sorted(_waiting, key=lambda hold: bool(hold.needs))
        del _waiting[: len(ready)]
        _release(ready)


class Token:
    """A Python object that native code knows by number, and may claim and later release.

    Its `role` is one of those in `_native/shim/protocol.h`.
    """

    def __init__(self, role: int, target: Any = None, signature: Any = None) -> None:
        self.role, self.target, self.signature = role, target, signature
        self.number = id(self)
        # Keeps what native code needs, until that releases the token.
        self.hold = Hold()
        # For a link: the object's address, and by thread the method whose override is passed over.
        self.address = 0
        self.bypassed: dict[int, str] = {}
        tokens[self.number] = self

    def retain(self) -> None:
        retained[self.number] = self


tokens: WeakValueDictionary[int, Token] = WeakValueDictionary()
retained: dict[int, Token] = {}
