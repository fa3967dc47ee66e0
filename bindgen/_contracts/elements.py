"""Infers which results are a container's elements, and which calls may end those.

An element has a *watch* among its roots. That compares some words of the container's owner with
what they were, and hears of each call that may change the owner.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

from .._model.contents import BYTE, Container, Contents, Storage, TypeName
from .._model.declarations import Function
from .._model.types import Pointer, Reference
from .contract import Change, Ending, Watch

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
_REPLACES = {"assign", "load", "rebuild", "reload", "replace", "reset", "swap"}
_FREES = {"adopt", "delete", "destroy", "dispose", "free", "own"}
_SETS = {"put", "set", "update"}


def _first_word(name: str) -> str:
    return next(iter(re.findall(r"[A-Z]?[a-z]+", name)), "").lower()


def adds(function: Function) -> bool:
    return _first_word(function.name) in _ADDS


def sets(function: Function) -> bool:
    return _first_word(function.name) in _SETS


def frees(function: Function) -> bool:
    return bool(_FREES & {word.lower() for word in re.findall(r"[A-Z]?[a-z]+", function.name)})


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


def watch_of(
    owner: Contents,
    size: int,
    wanted: Iterable[TypeName],
    *,
    is_container: bool,
    is_lookup: bool = False,
) -> Watch | None:
    """For a result that may point at one of `wanted`.

    If `owner` hides its fields, it matters whether it has items, or the call looks one up by a key.
    """
    names = frozenset(wanted)
    # Nearly every class has a string somewhere below it.
    found = [
        each
        for each in owner.containers
        if each.elements & (names - {BYTE} if each.depth else names)
    ]
    if not found:
        ending = Ending.ANY_CHANGE if is_container else Ending.ANY_REMOVAL
        return Watch(ending, size) if owner.hides and (is_container or is_lookup) else None
    # The nearest container is meant, as in a tree. A member of a pimpl's state is no container.
    depth = min((e.depth for e in found if not e.pointee or e.pointee & names), default=0)
    return _watch([each for each in found if each.depth <= depth] or found, size)


def loop_watch(owner: Contents, size: int, wanted: Iterable[TypeName]) -> Watch | None:
    """A range may compute its items from any container that it has."""
    own = [each for each in owner.containers if not each.depth and each.elements != {BYTE}]
    found = watch_of(owner, size, wanted, is_container=True)
    return found or (_watch(own, size) if own else None)


def _watch(containers: list[Container], size: int) -> Watch:
    moves = any(each.storage == Storage.MOVING for each in containers)
    size = 0 if any(each.embeds for each in containers) else size
    words = {word for each in containers for word in each.words}
    if not all(each.words for each in containers) or max(words) - min(words) >= _WORD * _MOST_WORDS:
        return Watch(Ending.ANY_CHANGE if moves else Ending.ANY_REMOVAL, size)
    mask = sum(1 << (word - min(words)) // _WORD for word in words)
    return Watch(Ending.WORDS_CHANGE if moves else Ending.SEEN_REMOVAL, size, min(words), mask)
