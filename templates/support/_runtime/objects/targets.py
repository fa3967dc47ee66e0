"""Watches of containers that an object only points into. `_native/capi/targets.h` has them in C.

A pointer field may dangle or be uninitialised, so it is followed only to an object that Python is
known to keep alive.
"""

from __future__ import annotations

from itertools import islice

from ..hints import TYPE_CHECKING, Any
from ..process.extension import capi, ffi, lib
from .keeping import borrow, new_anchor
from .storage import C_RUNTIME, Hold, Storage, Wrapper, find_owner
from .uses import is_open
from .watches import new_watch, vector_around, watched_vector


def _is_in_vector(vector: int, address: int) -> bool:
    bounds = ffi.cast("uintptr_t *", vector)
    return bool(vector and bounds[0] <= address < bounds[1])


class _ElementWatch(Storage):
    """It ends once the vector no longer has the address of one element."""

    _bg_hold = _bg_link = None
    _bg_role = lib.BINDGEN_FOR_ELEMENTS

    def __init__(self, roots: tuple[Any, ...], vector: int, element: int) -> None:
        self._bg_roots, self.vector, self.element = roots, vector, element

    @property
    def _bg_address(self) -> int | None:
        are_open = all(root._bg_address for root in self._bg_roots)
        if not (are_open and _is_in_vector(self.vector, self.element)):
            self.vector = 0
        return 1 if self.vector else None


def _has_in_bytes(wrapper: Any, address: int) -> bool:
    size = isinstance(wrapper, Wrapper) and wrapper._bg_address and wrapper._bg_class.size
    return bool(size and 0 <= address - wrapper._bg_address < lib.bindgen_apply(size, 0))


def _keeper_at(lender: Any, address: int) -> Any:
    """A root or a Hold that keeps the object at an address which `lender`'s object has."""
    for root in getattr(lender, "_bg_roots", ()):
        if _has_in_bytes(root, address):
            return root
        vector = root.vector if type(root) is _ElementWatch else watched_vector(root)
        if _is_in_vector(vector, address):
            anchor = new_anchor([], lib.BINDGEN_FOR_DISPLACED)
            anchor._bg_address, anchor._bg_roots = address, lender._bg_roots
            return anchor
    hold, few = getattr(lender, "_bg_hold", lender), lib.BINDGEN_FEW_POINTERS
    lists = islice(((hold and hold.needs) or {}).values(), few)
    needs = (each for items in lists for each in items[:few] if type(each) is Hold)
    around = (e for e in needs if _has_in_bytes(find_owner(e.target, Wrapper, False), address))
    return Hold.at(address) or next(around, None)


def new_target_watch(lender: Any, start: int, row: Any, result: Any, /) -> Any:
    """As `new_watch`, for a plan that goes `through` some pointers."""
    keeper: Any = lender if isinstance(lender, Wrapper) and is_open(lender) else None
    owning_word = 0
    for shape, offset, _, _ in row[-1]:
        owning_word = start + offset if shape == lib.BINDGEN_POINTEE else 0
        if not (start := ffi.cast("uintptr_t *", start + offset)[0] if keeper else 0):
            return None
        keeper = keeper if owning_word else _keeper_at(keeper, start)
    if type(keeper) is Hold:
        listed, keeper = keeper.target, new_anchor([keeper], lib.BINDGEN_FOR_DISPLACED)
        keeper._bg_address = listed
    if watch := new_watch(keeper, start, row, result):
        watch.owning_word = watch.owning_word or owning_word
    return watch


def is_needed(lender: Any, address: int, size: int, /) -> bool:
    """False for a watch with extents into which no word of a new object points. `size` is the
    function that gives the object's."""
    plan = getattr(lender, "plan", None) if not isinstance(lender, Wrapper) else None
    if not (plan and plan.extents and size and lender._bg_address):
        return True
    words = ffi.cast("uintptr_t *", address)[0 : lib.bindgen_apply(size, 0) // 8]
    return any(plan.has_in_extents(lender.start, word) for word in words)


def end_with_element(made: Any, element: Any, /) -> None:
    """A new object that points at an element of a vector ends once that has moved or gone."""
    watch = vector_around(element) if isinstance(made, Wrapper) else None
    roots = watch._bg_roots if watch else ()
    # An outer container's watch may end while the element stays where it is.
    if watch and not any(type(each) in (type(watch), _ElementWatch) for each in roots):
        borrow(made, (_ElementWatch(roots, watched_vector(watch), element._bg_address),))


if C_RUNTIME and not TYPE_CHECKING:
    new_target_watch, end_with_element = capi().new_target_watch, capi().end_with_element
    is_needed = capi().is_needed
