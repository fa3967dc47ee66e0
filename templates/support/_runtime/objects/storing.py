"""Keeps the arguments that a call may have stored. `_native/capi/storing.h` does the same in C."""

from __future__ import annotations

from collections.abc import Hashable

from ..hints import Any
from ..process.extension import address_of, ffi, lib
from .keeping import add_follower, borrow, depend_on, holder_of, keep_as, new_anchor
from .layouts import Layout, all_words
from .searching import bare_reference, keep_while_stored
from .storage import Hold, Storage, Wrapper, forever
from .uses import is_open
from .watches import is_in_a_vector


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
    candidates: list[Any], name: Hashable, word: Any, kept: list[Any], of_targets: bool
) -> None:
    wrapper = _first_wrapper(candidates)
    if not is_in_a_vector(wrapper):
        keep_as(wrapper, name, kept)
    # An element of a vector may take the place of the one that the last call was for.
    elif of_targets:
        keep_each(wrapper, kept)
    else:
        keep_with([wrapper], word, kept)


def refer_to_last(candidates: list[Any], name: str, value: Any, kept: list[Any]) -> None:
    keep_as(_first_wrapper(candidates), (name,), bare_reference(value, kept))


def refer_to_file(candidates: list[Any], name: str, value: Any, kept: list[Any]) -> None:
    """A program that drops a `FILE*` of the library's means it to be closed."""
    refer_to_last(candidates, name, None if isinstance(value, Wrapper) else value, kept)


def keep_stored(
    holder: Any, start: int, name: str, layout: Layout, word: Any, extent: int | Layout, *rest: Any
) -> None:
    """`rest` is the value and its `kept`. A struct that is copied has its pointers as `extent`."""
    holder = _first_wrapper([holder])
    if isinstance(extent, int):
        keep_while_stored(holder, start, name, layout, address_of(word), extent, *rest)
        return
    for shape, offset, length, _ in extent if rest[-1] else ():
        words = all_words(((lib.BINDGEN_WORDS, offset, length, 0),), word)
        size, *pointers = words if shape == lib.BINDGEN_TEXT_VIEW else (1, *words)
        for pointer in filter(None, pointers):
            keep_while_stored(holder, start, name, layout, pointer, size, *rest)


def read_gate(holder: Any, start: int, gate: Layout) -> object:
    """Equal before and after a call only if that has stored nothing there."""
    return all_words(gate, start) if isinstance(holder, Wrapper) and is_open(holder) else object()


def owners_of(wrapper: Any, start: int, pointers: Layout) -> list[Any] | None:
    """The Holds of all that some words of an object point at, or None if one is not Python's."""
    if not (pointers and isinstance(wrapper, Wrapper) and is_open(wrapper)):
        return None
    owners = [Hold.at(word) for word in all_words(pointers, start) if word]
    return owners if all(owners) else None


def take_needs(taker: Any, giver: Any, start: int, pointers: Layout, kept: list[Any]) -> None:
    """The call may have copied pointers from one object into the other, which is at `start`."""
    are_objects = isinstance(taker, Wrapper) and isinstance(giver, Wrapper)
    if not are_objects or holder_of(taker) is holder_of(giver):
        return
    if taker._bg_hold and (owners := owners_of(taker, start, pointers)) is not None:
        # What it stops keeping may be about to be kept by the other.
        kept.append(new_anchor(needs_of(taker)))
        keep_as(taker, pointers, owners)
    else:
        keep_each(taker, needs_of(giver, []))


def maker_of(message: int, maker: Any, back_pointers: Layout) -> Any:
    """A smart pointer's object that has no pointer to its maker needs only what that keeps."""
    made = message and ffi.cast("uintptr_t *", message)[1]
    if not (made and isinstance(maker, Wrapper)) or any(all_words(back_pointers, made)):
        return maker
    return needs_of(maker, [] if maker._bg_hold else None)


def need_for(root: Any) -> Any:
    return root if getattr(root, "_bg_role", 0) == lib.BINDGEN_FOR_DISPLACED else root._bg_hold


def needs_of(source: Any, kept: list[Any] | None = None, *copy: Any) -> list[Any]:
    """What a copy of `source` needs, each once. With the `kept` of its argument, that includes what
    it points into. A `copy`, given as for `owners_of`, may show that it needs less."""
    if copy and (owners := owners_of(*copy)) is not None:
        return owners
    if not isinstance(source, Storage):
        return kept or []
    hold = holder_of(source)
    lists = (
        [] if hold is forever else [v for key, v in (hold.needs or {}).items() if key is not None]
    )
    if kept is not None:
        lists.append([need for root in source._bg_roots if (need := need_for(root))])  # type: ignore[attr-defined]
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
