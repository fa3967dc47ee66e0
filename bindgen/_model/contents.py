"""What is inside a class, privately or not: the evidence for who keeps whom alive."""

from __future__ import annotations

import enum
from dataclasses import dataclass

# What a pointer's target is compared by: a number for a class, and a word for any other type.
TypeName = int | str

BYTE, VOID, FUNCTION = "byte", "void", "function"


def number_name(size: int, *, is_real: bool) -> str:
    return BYTE if size == 1 else f"{'float' if is_real else 'int'}{size}"


@dataclass(frozen=True)
class Place:
    """A pointer, a reference or a view somewhere in a class."""

    target: TypeName
    const: bool
    # There may be any number of them; or it is in the object's own bytes.
    many: bool = False
    inline: bool = True
    # Its class has more than one of its kind.
    several: bool = False
    # Its class copies and destroys what it owns, so this points at nothing of another type.
    exact: bool = False


class Storage(enum.Enum):
    # Its elements move as it grows, as those of a vector do.
    MOVING = enum.auto()
    # Its elements stay until they are removed. Pointees may also be replaced where they are.
    NODES = enum.auto()
    POINTEES = enum.auto()


@dataclass(frozen=True)
class Container:
    """A field that owns elements elsewhere."""

    storage: Storage
    elements: frozenset[TypeName]
    # The offsets of the words that change with it. With none, it is not in the object's bytes.
    words: tuple[int, ...]
    # How many other containers or pointers lead to it.
    depth: int = 0
    # Its element is in its own bytes, as that of an `optional` is.
    embeds: bool = False
    # For a smart pointer, the names of its pointee.
    pointee: frozenset[TypeName] = frozenset()


@dataclass(frozen=True)
class Contents:
    # The class and its bases.
    names: frozenset[TypeName] = frozenset()
    # Those, and all that is in memory that it owns.
    stores: frozenset[TypeName] = frozenset()
    # The part of that in its own bytes.
    embeds: frozenset[TypeName] = frozenset()
    places: tuple[Place, ...] = ()
    containers: tuple[Container, ...] = ()
    # It owns something that the headers do not define.
    hides: bool = False
    has_destructor: bool = False
