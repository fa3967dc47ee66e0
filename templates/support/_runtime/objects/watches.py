"""The root that ends a container's elements when it changes. `_native/capi/watches.h` has it in C.

It compares some words of the container's owner with what they were, and so sees most changes
whoever makes them. For the others, it hears of each call that may change the owner. Where elements
never move, it counts them around such a call: growth ends none, and a removal only those that it
no longer finds.
"""

from __future__ import annotations

from _weakref import ref

from ..hints import TYPE_CHECKING, Any
from ..process.extension import capi, ffi, lib
from .keeping import roots_of
from .layouts import all_words, count_elements, first_words
from .storage import C_RUNTIME, Storage
from .uses import is_open

# By the address of the owner, weak references to its watches.
_watches: dict[int, list[Any]] = {}
_LEAST_CHANGE = {
    lib.BINDGEN_ANY_CHANGE: lib.BINDGEN_ADDS,
    lib.BINDGEN_ANY_REMOVAL: lib.BINDGEN_REMOVES,
    lib.BINDGEN_SEEN_REMOVAL: lib.BINDGEN_REPLACES,
    lib.BINDGEN_WORDS_CHANGE: lib.BINDGEN_REPLACES,
}


class _Plan:
    """`Watch` of the generator's contracts."""

    def __init__(self, row: Any) -> None:
        self.row = row
        self.ending, self.size, self.offset, self.mask, self.members, self.follows = row[:6]
        self.is_vector, self.is_sole, self.is_tested, self.is_for_loop = row[6:10]
        self.otherwise, self.nested, self.below, self.extents, self.through = row[10:]

    def has_in_vector(self, start: int, address: int) -> bool:
        bounds = ffi.cast("uintptr_t *", start + self.offset)
        return bool(bounds[0] <= address < bounds[1])

    def has_in_extents(self, start: int, address: int) -> bool:
        """Whether it is in one of its vectors and strings, or just past one."""
        for shape, offset, _, _ in self.extents if address else ():
            first, second = ffi.cast("uintptr_t *", start + offset)[0:2]
            if first <= address <= (second if shape == lib.BINDGEN_VECTOR else first + second):
                return True
        return False


_OF_POINTER = _Plan((lib.BINDGEN_WORDS_CHANGE, 0, 0, 1, (), *[False] * 5, None, 0, (), (), ()))


def _watched_address(wrapper: Any) -> int:
    """Where the watches of an object are listed: for a smart pointer, those of its pointee."""
    kind, address = getattr(wrapper, "_bg_class", None), getattr(wrapper, "_bg_address", 0)
    if kind and kind.pointees:
        address = kind.upcast(kind.pointees[0], address) if is_open(wrapper) else 0
    return address or 0


def _pointer_id(owner: Any) -> int:
    kind = getattr(owner, "_bg_class", None)
    return id(owner) if kind and kind.is_pointer else 0


class _Watch(Storage):
    _bg_hold = _bg_link = None
    _bg_role = lib.BINDGEN_FOR_ELEMENTS
    # Zero, or the address of the smart pointer that owns the object at `start`.
    owning_word = 0

    def __init__(self, owner: Any, start: int, plan: _Plan) -> None:
        self.plan, self.start = plan, start
        self._bg_roots = roots_of((owner,), owner if plan is _OF_POINTER else None)
        self.is_open, self.renewals, self.seen = True, 0, self.words()
        self.count, self.first_members = 0, list[int]()
        self.is_changing = self.has_removals = self.has_descendants = False
        self.owner, self.is_for_loop = _watched_address(owner), plan.is_for_loop
        self.of_pointer = _pointer_id(owner)
        self.elements: list[Any] = []
        self.tidy_at = 0

    def words(self) -> list[int]:
        if self.owning_word and ffi.cast("uintptr_t *", self.owning_word)[0] != self.start:
            return []
        words, mask = ffi.cast("uint64_t *", self.start + self.plan.offset), self.plan.mask
        return [words[place] for place in range(mask.bit_length()) if mask >> place & 1]

    def has_open_roots(self) -> bool:
        # Each watch comes after its own roots, so it need not check them again.
        return all(
            root.has_same_words() if type(root) is _Watch else root._bg_address
            for root in self._bg_roots
        )

    def has_same_words(self) -> bool:
        self.is_open = self.is_open and self.words() == self.seen
        if self.is_open and self.has_removals:
            self.is_open = not self.is_changing and self.close_removed()
        return self.is_open

    def close_removed(self) -> bool:
        members = set(all_words(self.plan.members, self.start))
        missing = [each for each in living(self.elements) if each._bg_address not in members]
        missing = [each for each in missing if each._bg_address]
        unread = list(members) if missing and self.plan.below else []
        while unread:
            found = all_words(self.plan.below, member) if (member := unread.pop()) else []
            unread += (each for each in found if each not in members)
            members.update(found)
        for element in missing:
            if element._bg_address not in members:
                element._bg_role, element._bg_address = lib.BINDGEN_WAS_ELEMENT, None
        self.has_descendants = any(each._bg_address for each in missing)
        self.has_removals = False
        return True

    @property
    def _bg_address(self) -> int | None:
        self.is_open = self.is_open and self.has_open_roots() and self.has_same_words()
        return 1 if self.is_open else None

    def is_worth_keeping(self) -> bool:
        """Where nothing has asked for an element yet, a long search does not pay."""
        if self.has_removals and self.count > lib.BINDGEN_SHORT_SEARCH + 8 * len(self.elements):
            self.is_open = False
        return bool(self._bg_address)

    def follow(self, element: Any) -> None:
        """Makes a wrapper that has this among its roots the root of what it lends in turn."""
        if not (self.plan.follows and isinstance(element, Storage)):
            return
        if len(self.elements) > self.tidy_at + 8:
            self.tidy_at = 2 * len(living(self.elements))
        element._bg_role = lib.BINDGEN_IS_ELEMENT  # type: ignore[attr-defined]
        self.elements.append(ref(element))
        self.has_descendants = True

    def renewed(self, owner: Any) -> Any:
        return _watch_over(owner, self.start, self.plan)

    def read_first_members(self) -> list[int]:
        return first_words(self.plan.members, self.start, lib.BINDGEN_FIRST_MEMBERS)

    def begin_change(self, change: int) -> bool:
        """This and `end_change` return whether it is still open."""
        plan = self.plan
        if change >= _LEAST_CHANGE[plan.ending]:
            return False
        # A new element could get the address of one that was removed.
        if change != lib.BINDGEN_REMOVES and not self.is_worth_keeping():
            return False
        if not (self.is_open and self.has_open_roots() and self.words() == self.seen):
            return False
        self.renewals += plan.ending == lib.BINDGEN_ANY_REMOVAL and change == lib.BINDGEN_ADDS
        if plan.members:
            self.count, self.is_changing = count_elements(plan.members, self.start), True
            self.first_members = self.read_first_members()
        return True

    def end_change(self, change: int) -> bool:
        plan, adds = self.plan, change <= lib.BINDGEN_ADDS
        was_changing, self.is_changing = self.is_changing, False
        if not (self.is_open and self.has_open_roots()):
            return False
        if plan.ending != lib.BINDGEN_SEEN_REMOVAL:
            return True
        earlier_words, self.seen = self.seen, self.words()
        is_same = earlier_words == self.seen
        self.renewals += not is_same
        if not was_changing:
            return is_same or (adds and not plan.members)
        earlier, self.count = self.count, count_elements(plan.members, self.start)
        if self.count == earlier:
            return is_same and (not adds or self.read_first_members() == self.first_members)
        if self.count > earlier:
            return bool(adds)
        self.has_removals = True
        return bool(plan.follows and (change == lib.BINDGEN_REMOVES or self.count + 1 == earlier))

    def hear_from_below(self, changed: Any, change: int, is_done: bool) -> bool:
        """For a change to what is below its owner. Returns whether it is still open."""
        is_root = any(each is self for each in changed._bg_roots)
        if not self.plan.below:
            return is_done or is_root or self.begin_change(change)
        if change < lib.BINDGEN_REMOVES:
            return is_done or not self.has_removals or self.is_worth_keeping()
        self.has_removals |= is_done and self.has_descendants
        # What replaces an element could get its address.
        return change == lib.BINDGEN_REMOVES or not self.has_descendants or is_root


def living(references: list[Any]) -> list[Any]:
    """Also drops the references that are dead."""
    found = [each for reference in references if (each := reference()) is not None]
    references[:] = map(ref, found)
    return found


def _watch_over(owner: Any, start: int, plan: _Plan) -> _Watch:
    listed = owner._bg_address + 1 if plan is _OF_POINTER else _watched_address(owner)
    watches = _watches.setdefault(listed, [])
    wanted = plan.row, start, _pointer_id(owner)
    known: list[_Watch] = living(watches)
    for watch in known:
        if (watch.plan.row, watch.start, watch.of_pointer) == wanted and watch.is_worth_keeping():
            return watch
    watch = _Watch(owner, start, plan)
    watches.append(ref(watch))
    return watch


def pointee_watch(pointer: Any, /) -> Any:
    """It compares the word that has the pointee's address, or else the first. It is listed just
    after the pointer's own address, where it hears of no call."""
    if not is_open(pointer):
        return pointer
    size = lib.bindgen_apply(pointer._bg_class.size, 0) if pointer._bg_class.size else 0
    words = list(ffi.cast("uintptr_t *", pointer._bg_address)[0 : size // 8])
    place = words.index(pointee) if (pointee := _watched_address(pointer)) in words else 0
    return _watch_over(pointer, pointer._bg_address + 8 * place, _OF_POINTER)


def new_watch(owner: Any, start: int, row: Any, result: Any, /) -> Any:
    """None if the call's `result` is in the owner's own bytes, and so is no element."""
    address = result if isinstance(result, int) else 0
    while row and getattr(owner, "_bg_address", None):
        plan = _Plan(row)
        has = plan.has_in_extents if plan.extents else plan.has_in_vector
        if not plan.is_tested or has(start, address):
            return None if 0 <= address - start < plan.size else _watch_over(owner, start, plan)
        row = plan.otherwise
    return None


def vector_around(wrapper: Any) -> Any:
    """The watch of the vector whose element has this wrapper's object in it, or None."""
    for watch in getattr(wrapper, "_bg_roots", ()):
        is_vector = type(watch) is _Watch and watch.plan.is_vector and watch._bg_address
        if is_vector and watch.plan.has_in_vector(watch.start, wrapper._bg_address or 0):
            return watch
    return None


def watched_vector(root: Any) -> int:
    """The address of the vector that a root watches, or 0."""
    is_vector = type(root) is _Watch and root.plan.is_vector
    return root.start + root.plan.offset if is_vector else 0


def is_in_a_vector(wrapper: Any, /) -> bool:
    return vector_around(wrapper) is not None


def _open_watches(address: int | None) -> list[_Watch]:
    watches = _watches.get(address or 0, [])
    found = [each for each in living(watches) if each.is_open]
    watches[:] = map(ref, found)
    return found


def note_change(owner: Any, change: int, contains: int, is_done: bool, /) -> None:
    """Runs before a call that may change `owner`, and again after it."""
    # A smart pointer that was cleared could later get the same address again.
    if is_done and getattr(owner, "_bg_pointee", None) and is_open(owner):
        for watch in _open_watches(owner._bg_address + 1):
            watch.has_same_words()
    for watch in _open_watches(_watched_address(owner)):
        watch.is_open = watch.end_change(change) if is_done else watch.begin_change(change)
    for root in getattr(owner, "_bg_roots", ()) if contains else ():
        # A watch among the roots stands for its owner, which need not be a root itself.
        for watch in _open_watches(root.owner if type(root) is _Watch else _watched_address(root)):
            if watch.plan.nested & contains:
                watch.is_open = watch.hear_from_below(owner, change, is_done)


if C_RUNTIME and not TYPE_CHECKING:
    new_watch, note_change = capi().new_watch, capi().note_change
    is_in_a_vector, pointee_watch = capi().is_in_a_vector, capi().pointee_watch
