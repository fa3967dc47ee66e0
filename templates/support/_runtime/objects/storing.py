"""Keeps the arguments that a call may have stored. `_native/capi/storing.h` does the same in C."""

from __future__ import annotations

import sys
from collections.abc import Hashable

from ..hints import Any
from ..process.extension import address_of, ffi, lib
from .keeping import add_follower, borrow, depend_on, holder_of
from .storage import Hold, Storage, Wrapper, forever


def _first_wrapper(candidates: list[Any]) -> Any:
    return next((each for each in candidates if isinstance(each, Wrapper)), None)


def keep_with(
    candidates: list[Any], word: Any, kept: list[Any], closes_first: bool = False
) -> None:
    """Keeps an argument as long as the first wrapper among `candidates`, or else until exit."""
    if kept:
        wrapper = _first_wrapper(candidates)
        holder_of(wrapper).keep(address_of(word), kept)
        if closes_first and wrapper is not None and wrapper._bg_hold:
            depend_on(wrapper, kept)


def keep_each(wrapper: Any, items: list[Any]) -> None:
    """Keeps each item under a key of its own, so that none is kept twice."""
    for item in items:
        holder_of(wrapper).keep(id(item), [item])


def keep_last(
    candidates: list[Any],
    extent: tuple[int, int],
    name: Hashable,
    keeping: int,
    word: Any,
    value: Any,
    kept: list[Any],
) -> None:
    """For any keeping but BINDGEN_ALL. `extent` is the start and size of the holder's object."""
    wrapper = _first_wrapper(candidates)
    hold, key = holder_of(wrapper), (wrapper is not None and wrapper._bg_address, name)
    if keeping == lib.BINDGEN_LAST:
        hold.keep(key, kept)
        return
    is_searched = keeping == lib.BINDGEN_WHILE_STORED and wrapper is not None
    memory = ffi.buffer(ffi.cast("char *", extent[0]), extent[1])[:] if is_searched else b""

    def is_stored(address: int) -> bool:
        return bool(address) and address.to_bytes(8, sys.byteorder) in memory

    # The list has each stored address, followed by what that needs.
    items, stays, word = [], False, address_of(word) if is_searched else 0
    for item in (hold.needs or {}).get(key, ()):
        stays = item != word and is_stored(item) if type(item) is int else stays
        items += [item] * stays
    if is_stored(word):
        items += (word, *kept)
    else:
        # A bare reference lets the program close or resize it.
        items += (0, *(kept if isinstance(value, (str, bytes, list, tuple)) else [value]))
    hold.keep(key, items)


def needs_of(source: Any, kept: list[Any] | None = None) -> list[Any]:
    """What a copy of `source` needs, each once. With the `kept` of its argument, that includes what
    it points into."""
    if not isinstance(source, Storage):
        return kept or []
    hold = holder_of(source)
    lists = (
        [] if hold is forever else [v for key, v in (hold.needs or {}).items() if key is not None]
    )
    if kept is not None:
        lists.append([root._bg_hold for root in source._bg_roots if root._bg_hold])  # type: ignore[attr-defined]
    return list(
        {id(item): item for each in lists for item in each if type(item) is not int}.values()
    )


def inherit(made: Any, source: Any, of_roots: bool) -> None:
    """A new object points where `source` does. With `of_roots`, not only at what Python keeps."""
    if not (isinstance(source, Wrapper) and isinstance(made, Wrapper) and made._bg_hold):
        return
    # Copied as bytes, a struct shares whatever its source's `free` function releases.
    if source._bg_class.copies_as_bytes and not holder_of(source).trivial:
        borrow(made, (source,))
        return
    keep_each(made, needs := needs_of(source))
    for hold in needs:
        if type(hold) is Hold and id(source._bg_hold) in (hold.dependants or ()):
            hold.dependants = add_follower(hold.dependants, made)
    if of_roots:
        # The call itself may have changed the container, as `erase` does.
        roots = source._bg_roots
        borrow(
            made,
            tuple(
                r
                for r in roots
                if r._bg_address or getattr(r, "_bg_role", 0) != lib.BINDGEN_FOR_ELEMENTS
            ),
        )
