"""Who keeps whom alive. `_native/capi/keeping.h` does the same in C.

A result's *lenders* are what it may point into: wrappers, and the `kept` lists of other arguments.
Their owners become its *roots*, and it works only while those are open.
"""

from __future__ import annotations

from collections.abc import Hashable
from weakref import ref

from ..hints import Any
from ..process.extension import address_of
from .storage import Hold, Storage, Wrapper, forever
from .uses import end_uses, is_open, use

Lenders = tuple[Any, ...]


def new_anchor(kept: list[Any]) -> Any:
    """A root for what is no wrapper: Python's memory, or a field's contents."""
    anchor: Any = Storage()
    anchor._bg_address, anchor._bg_roots, anchor._bg_hold = 1, (), Hold()
    anchor._bg_hold.keep(0, kept)
    return anchor


def lender_of(value: Any, kept: list[Any]) -> Any:
    return value if isinstance(value, Storage) else kept


def roots_of(lenders: Lenders) -> tuple[Any, ...]:
    roots: dict[int, Any] = {}
    for lender in lenders:
        if type(lender) is list:
            if lender:
                roots[id(lender)] = new_anchor(lender)
        elif lender is not None:
            if lender._bg_hold or lender._bg_address is None or lender._bg_link:
                roots[id(lender)] = lender
                lender._bg_has_lent = True
            roots.update((id(root), root) for root in lender._bg_roots)
    return tuple(roots.values())


def method_lenders(receiver: Any, result: int, *arguments: tuple[Any, int]) -> Lenders:
    """A method lends from its object, unless it hands back an argument: a lender and its word."""
    same = [
        lender
        for lender, word in arguments
        if result in (word, getattr(lender, "_bg_address", word))
    ]
    return (*same, receiver) if not same or type(same[0]) is list else (*same,)


def holder_of(wrapper: Any) -> Hold:
    """The Hold that decides how long `wrapper` exists."""
    for candidate in () if wrapper is None else (wrapper, *wrapper._bg_roots):
        if candidate._bg_hold is not None and isinstance(candidate, Wrapper):
            hold: Hold = candidate._bg_hold
            return hold
    return forever


def keep_with(candidates: list[Any], word: Any, kept: list[Any]) -> None:
    """Keeps an argument as long as the first wrapper among `candidates`, or else until exit."""
    if kept:
        wrapper = next((each for each in candidates if isinstance(each, Wrapper)), None)
        holder_of(wrapper).keep(address_of(word), kept)


def keep_makers(wrapper: Any, lenders: Lenders) -> None:
    """A smart pointer's object is the caller's, but what it points at may be in what made it."""
    for maker in lenders:
        if isinstance(maker, Wrapper) and type(maker) is not type(wrapper) and is_open(maker):
            kept: list[Any] = []
            try:
                holder_of(wrapper).keep(use(maker, kept), kept)
            finally:
                end_uses(kept)


def _field_key(wrapper: Any, field: Hashable) -> Hashable:
    return (wrapper is not None and wrapper._bg_address) or 0, field


def keep_as(wrapper: Any, field: Hashable, kept: list[Any]) -> None:
    """Keeps what a field points at, until the field is set again."""
    holder_of(wrapper).keep(_field_key(wrapper, field), kept)


def with_kept(wrapper: Any, field: str) -> Lenders:
    """The lenders of what a pointer field points at, which outlives the next assignment."""
    return wrapper, (holder_of(wrapper).needs or {}).get(_field_key(wrapper, field))


def until_assigned(wrapper: Any, field: str) -> Lenders:
    """The lenders of what a field owns, and so destroys when it is assigned."""
    hold, key = holder_of(wrapper), (_field_key(wrapper, field), None)
    if not (hold.needs or {}).get(key):
        hold.keep(key, [new_anchor([])])
    return wrapper, (hold.needs or {})[key][0]


def assigned(wrapper: Any, field: str) -> None:
    for anchor in (holder_of(wrapper).needs or {}).pop((_field_key(wrapper, field), None), ()):
        anchor._bg_address = None


def copied(copy: Any, source: Any) -> None:
    """A copy points where its source does, so it needs what its source needs."""
    if not isinstance(source, Wrapper):
        return
    # Copied as bytes, a struct shares whatever its source's `free` function releases.
    shallow = source._bg_class.copies_as_bytes and not holder_of(source).trivial
    borrow(copy, (source,), siblings=not shallow)


def borrow(wrapper: Any, lenders: Lenders, *, siblings: bool = False) -> None:
    """Makes an owned value depend on the owners of the pointers that it holds."""
    hold, owners = wrapper._bg_hold, []
    for lender in lenders:
        # A cursor made from a cursor points where that one did: chains must not pile up.
        if siblings or (type(lender) is type(wrapper) and lender._bg_roots):
            owners += lender._bg_roots
            for key, kept in (getattr(lender._bg_hold, "needs", None) or {}).items():
                if key is not None:
                    hold.keep(key, kept)
        else:
            owners.append(lender)
    wrapper._bg_roots = roots_of(tuple(owners))
    if not hold.trivial:
        # Its destructor may follow those pointers, so it has to run before the owners' do.
        holds = [root._bg_hold for root in wrapper._bg_roots if root._bg_hold is not None]
        hold.keep(None, holds)
        for owner in holds:
            if owner.borrowers is None:
                owner.borrowers = {}
            owner.borrowers[id(hold)] = ref(wrapper)
