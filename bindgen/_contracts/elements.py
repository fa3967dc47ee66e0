"""Infers which results are a container's elements, and which calls may end those.

An element has a *watch* among its roots. That compares some words of the container's owner with
what they were, and hears of each call that may change the owner.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Literal

from .._model.contents import BYTE, Container, Contents, Part, Shape, Storage, TypeName
from .._model.declarations import Function
from .._model.types import Pointer, Reference, Scalar
from .contract import Change, Ending, Watch
from .reach import Reach

# What shows where a result points: the address of its object or of its numbers, or its own words.
Test = Literal["object", "address", "words"]

_WORD, _MOST_WORDS = 8, 64
_ADDS = {
    "add",
    "append",
    "attach",
    "create",
    "emplace",
    "insert",
    "make",
    "new",
    "push",
    "register",
}
_ADDS |= {"bind", "connect", "enqueue", "link", "prepend", "subscribe"}
_REMOVES = {"clear", "delete", "destroy", "detach", "erase", "pop", "remove", "resize", "shrink"}
_REMOVES |= {"compact", "evict", "grow", "prune", "purge", "reserve", "trim"}
_REMOVES |= {"extract", "take", "unlink"}
_POSITIONS = {"back", "first", "front", "last", "top"}
_REPLACES = {"assign", "load", "rebuild", "reload", "replace", "reset", "swap"}
_FREES = {"adopt", "delete", "destroy", "dispose", "free", "own"}
_COPIES = {"assign", "clone", "copy", "exchange", "merge", "move", "swap"}
_SETS = {"put", "set", "update"}


def _first_word(name: str) -> str:
    return next(iter(re.findall(r"[A-Z]?[a-z]+", name)), "").lower()


def _words(name: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+", name)}


def adds(function: Function) -> bool:
    return _first_word(function.name) in _ADDS


def sets(function: Function) -> bool:
    return _first_word(function.name) in _SETS


def copies(function: Function) -> bool:
    return bool(_COPIES & _words(function.name))


def frees(function: Function) -> bool:
    return bool(_FREES & _words(function.name))


def looks_up_position(function: Function) -> bool:
    """Whether its result is likely to be in an array, and so to move."""
    types = [each.type for each in function.parameters]
    if not types:
        return _first_word(function.name) in _POSITIONS
    are_integers = all(isinstance(t, Scalar) and t.kind in ("signed", "unsigned") for t in types)
    return are_integers and not (adds(function) or sets(function))


def change_of(function: Function, owner: Contents) -> Change | None:
    """What a call that may change `owner` does to its elements. Only the name can tell."""
    word = _first_word(function.name)
    has_pointees = any(each.storage == Storage.POINTEES for each in owner.containers)
    is_keyed = has_pointees and len(function.parameters) > 1
    if word in _REPLACES or function.name == "operator=" or (word in _SETS and is_keyed):
        return Change.REPLACES
    if word in _REMOVES:
        return Change.REMOVES
    if word in _ADDS or word in _SETS:
        return Change.ADDS
    gives_address = isinstance(function.result, Pointer | Reference)
    if gives_address or word in ("begin", "end", "find", "size", "empty"):
        return Change.LOOKS_UP
    return Change.OTHER


def _nearest(owner: Contents, wanted: Iterable[TypeName]) -> list[Container]:
    names = frozenset(wanted)
    # Nearly every class has a string somewhere below it.
    found = [
        each
        for each in owner.containers
        if each.elements & (names - {BYTE} if each.depth else names)
    ]
    # The nearest container is meant, as in a tree. A member of a pimpl's state is no container.
    depth = min((e.depth for e in found if not e.pointee or e.pointee & names), default=0)
    return [each for each in found if each.depth <= depth] or found


def watch_of(
    owner: Contents,
    size: int,
    wanted: Iterable[TypeName],
    *,
    hidden: Ending | None = None,
    is_address: bool = False,
    follows: bool = False,
) -> Watch | None:
    """For a result that may point at one of `wanted`.

    `hidden` ends it if `owner` hides the container. If the result `is_address`, that tells which
    container it is in. It `follows` if all that it lends are wrappers.
    """
    wanted = frozenset(wanted)
    found = _nearest(owner, wanted)
    if not found:
        return Watch(hidden, size) if owner.hides and hidden else None
    vectors = [each for each in found if _is_vector(each)]
    is_nested = any(each.depth and each.elements & wanted for each in owner.containers)
    if is_address and vectors == found and (is_nested or owner.names & wanted):
        return _tested_first(owner, vectors, Watch(Ending.ANY_CHANGE, size))
    if not (is_address and vectors and len(found) > 1):
        return _watch(owner, found, size, follows=follows)
    others = [each for each in found if each not in vectors]
    rest = _watch(owner, found, size, follows=follows, moves=_moves(others or found))
    return _tested_first(owner, vectors, rest)


def callback_watch(owner: Contents, size: int, wanted: Iterable[TypeName]) -> Watch | None:
    """For an object that a callback is lent. Its address alone tells that it is in a vector."""
    vectors = [
        each
        for each in owner.containers
        if _is_vector(each) and any(isinstance(name, int) for name in each.elements)
    ]
    others = [each for each in _nearest(owner, wanted) if each not in vectors]
    rest = _watch(owner, others, size, follows=True) if others else None
    return _tested_first(owner, vectors, rest)


def loop_watch(
    owner: Contents, size: int, wanted: frozenset[TypeName], *, follows: bool
) -> Watch | None:
    """A range may compute its items from any container that it has."""
    own = [each for each in owner.containers if not each.depth and each.elements != {BYTE}]
    found = watch_of(owner, size, wanted, hidden=Ending.ANY_CHANGE, follows=follows)
    if found or not own:
        return found
    classes = (name for name in wanted if isinstance(name, int))
    is_apart = follows and not owner.hides and owner.stores.isdisjoint(classes)
    return replace(_watch(owner, own, size), is_for_loop=is_apart)


def with_nested(reach: Reach, watch: Watch, owner: Contents, wanted: frozenset[TypeName]) -> Watch:
    """For a result that may be in a container of one of the owner's elements."""
    if watch.otherwise:
        return replace(watch, otherwise=with_nested(reach, watch.otherwise, owner, wanted))
    if watch.ending in (Ending.ANY_CHANGE, Ending.ANY_REMOVAL):
        return replace(watch, nested=reach.class_bits(wanted))
    members = {each.member for each in _nearest(owner, wanted) if each.part and each.part.inner}
    if not watch.follows or len(members) != 1:
        return watch
    member = reach.of_class(members.pop())
    below = tuple(
        each.part
        for each in member.containers
        if each.member == member.name and each.part and each.part.inner
    )
    is_tree = below and not member.is_concurrent
    return replace(watch, nested=reach.class_bits(wanted), below=below) if is_tree else watch


def moving_watch(owner: Contents, wanted: frozenset[TypeName], test: Test | None) -> Watch | None:
    """One that need hear of no call, since its containers have their words in the owner."""
    found = [
        each
        for each in owner.containers
        if each.storage == Storage.MOVING and each.words and each.elements & wanted
        if not (each.depth or each.embeds)
    ]
    if test == "object":
        return _tested_first(owner, [each for each in found if _is_vector(each)], None)
    watch = _watch(owner, found, 0) if found else None
    if not (watch and watch.ending == Ending.WORDS_CHANGE):
        return None
    extents = tuple(filter(None, map(_extent, found)))
    is_known = test and len(extents) == len(found)
    return replace(watch, extents=extents, is_tested=test == "address") if is_known else watch


def _extent(container: Container) -> Part | None:
    """A vector, or the pointer and the length of a string."""
    if container.member == BYTE and len(container.words) == 2 and not container.pointee:
        return Part(Shape.WORDS, container.words[0], 2 * _WORD)
    return Part(Shape.VECTOR, container.words[0], 3 * _WORD) if _is_vector(container) else None


def _is_vector(container: Container) -> bool:
    part = container.part
    return container.storage == Storage.MOVING and part is not None and part.shape == Shape.VECTOR


def _moves(containers: list[Container]) -> bool:
    return any(each.storage == Storage.MOVING for each in containers)


def _tested_first(owner: Contents, vectors: list[Container], rest: Watch | None) -> Watch | None:
    for each in vectors:
        rest = replace(_watch(owner, [each], 0), is_tested=True, otherwise=rest)
    return rest


def _watch(
    owner: Contents,
    containers: list[Container],
    size: int,
    *,
    follows: bool = False,
    moves: bool | None = None,
) -> Watch:
    moves = _moves(containers) if moves is None else moves
    size = 0 if any(each.embeds for each in containers) else size
    words = {word for each in containers for word in each.words}
    if not all(each.words for each in containers) or max(words) - min(words) >= _WORD * _MOST_WORDS:
        return Watch(Ending.ANY_CHANGE if moves else Ending.ANY_REMOVAL, size)
    mask = sum(1 << (word - min(words)) // _WORD for word in words)
    if moves:
        is_vector = len(containers) == 1 and _is_vector(containers[0])
        classes = {name for name in containers[0].elements if isinstance(name, int)}
        is_sole = sum(bool(each.elements & classes) for each in owner.containers) == 1
        is_sole &= is_vector and not (owner.is_concurrent or owner.embeds & classes)
        return Watch(
            Ending.WORDS_CHANGE, size, min(words), mask, is_vector=is_vector, is_sole=is_sole
        )
    members = tuple(each.part for each in containers if each.part)
    if len(members) < len(containers) or owner.is_concurrent:
        members = ()
    follows &= any(each.inner for each in members)
    return Watch(Ending.SEEN_REMOVAL, size, min(words), mask, members, follows)
