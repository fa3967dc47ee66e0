"""The root that ends a container's elements when it changes. `_native/capi/watches.h` has it in C.

It compares some words of the container's owner with what they were, and so sees most changes
whoever makes them. For the others, it hears of each call that may change the owner.
"""

from __future__ import annotations

from weakref import WeakSet

from ..hints import TYPE_CHECKING, Any
from ..process.extension import capi, ffi, lib
from .keeping import roots_of
from .storage import C_RUNTIME, Storage

# By the address of the owner.
_watches: dict[int, WeakSet[Any]] = {}
_LEAST_CHANGE = {
    lib.BINDGEN_ANY_CHANGE: lib.BINDGEN_ADDS,
    lib.BINDGEN_ANY_REMOVAL: lib.BINDGEN_REMOVES,
    lib.BINDGEN_SEEN_REMOVAL: lib.BINDGEN_REPLACES,
    lib.BINDGEN_WORDS_CHANGE: lib.BINDGEN_REPLACES,
}


class _Watch(Storage):
    _bg_hold = _bg_link = None
    _bg_role = lib.BINDGEN_FOR_ELEMENTS

    def __init__(self, owner: Any, words: int, mask: int, ending: int) -> None:
        self.plan, self._bg_roots = (words, mask, ending), roots_of((owner,))
        self.is_open, self.renewals = True, 0
        self.seen = self.read()

    def read(self) -> list[int] | None:
        # Each watch comes after its own roots, so it need not check them again.
        for root in self._bg_roots:
            is_watch = type(root) is _Watch
            if not (root.is_open and root.words() == root.seen if is_watch else root._bg_address):
                return None
        return self.words()

    def words(self) -> list[int]:
        words, mask = ffi.cast("uint64_t *", self.plan[0]), self.plan[1]
        return [words[place] for place in range(mask.bit_length()) if mask >> place & 1]

    def renewed(self, owner: Any) -> Any:
        words, mask, ending = self.plan
        return new_watch(owner, words, (ending, 0, 0, mask), None)

    @property
    def _bg_address(self) -> int | None:
        self.is_open = self.is_open and self.read() == self.seen
        return 1 if self.is_open else None


def new_watch(owner: Any, start: int, plan: tuple[int, ...], result: Any, /) -> Any:
    """None if the call's `result` is in the owner's own bytes, and so is no element."""
    ending, size, offset, mask = plan
    address = getattr(owner, "_bg_address", None)
    if not address or (isinstance(result, int) and 0 <= result - start < size):
        return None
    watches = _watches.setdefault(address, WeakSet())
    for watch in watches:
        if watch.plan == (start + offset, mask, ending) and watch._bg_address:
            return watch
    watches.add(watch := _Watch(owner, start + offset, mask, ending))
    return watch


def note_change(owner: Any, change: int, is_done: bool, /) -> None:
    """Runs before a call that may change `owner`, and again after one that at most adds to it."""
    watches = _watches.get(getattr(owner, "_bg_address", 0), ())
    for watch in list(watches):
        ending = watch.plan[2]
        if is_done and ending == lib.BINDGEN_SEEN_REMOVAL:
            earlier, watch.seen = watch.seen, watch.read()
            watch.renewals += earlier != watch.seen
        elif not is_done and (not watch._bg_address or change >= _LEAST_CHANGE[ending]):
            watch.is_open = False
            _watches[owner._bg_address].discard(watch)
        watch.renewals += ending == lib.BINDGEN_ANY_REMOVAL and change == lib.BINDGEN_ADDS


if C_RUNTIME and not TYPE_CHECKING:
    new_watch, note_change = capi().new_watch, capi().note_change
