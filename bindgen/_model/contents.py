"""What is inside a class, privately or not: the evidence for who keeps whom alive."""

from __future__ import annotations

import enum

from .frozen import frozen

# What a pointer's target is compared by: a number for a class, and a word for any other type.
TypeName = int | str

BYTE, VOID, FUNCTION = "byte", "void", "function"
# What a part points at if it leads back to its own class, and so is not described.
ANYTHING = "anything"


def number_name(size: int, *, is_real: bool) -> str:
    return BYTE if size == 1 else f"{'float' if is_real else 'int'}{size}"


@frozen()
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


class Shape(enum.Enum):
    """How a part is read. The containers are those of libstdc++."""

    # Each of its words, or else its own address.
    WORDS = enum.auto()
    ADDRESS = enum.auto()
    # Its inner parts, for each element or node.
    POINTEE = enum.auto()
    VECTOR = enum.auto()
    DEQUE = enum.auto()
    LIST = enum.auto()
    TREE = enum.auto()
    HASH = enum.auto()
    # A length and a pointer. Only the pointers of a struct that is copied have this shape.
    TEXT_VIEW = enum.auto()
    UNKNOWN = enum.auto()


@frozen()
class Part:
    """Some bytes of an object, from which the run-time can read where it points."""

    shape: Shape
    offset: int
    size: int
    # What its pointers point at. A `std::function` counts as FUNCTION.
    targets: frozenset[TypeName] = frozenset()
    inner: tuple[Part, ...] = ()
    # The size of an element.
    stride: int = 0
    # Its words are those of libstdc++'s `string_view`.
    is_text_view: bool = False

    def rows(self) -> tuple[Row, ...]:
        """It and its inner parts, each as a `bindgen_part`."""
        inner = rows_of(self.inner)
        return ((self.shape.value, self.offset, self.stride or self.size, len(inner)), *inner)


Layout = tuple[Part, ...]
Row = tuple[int, int, int, int]


def rows_of(layout: Layout) -> tuple[Row, ...]:
    return tuple(row for each in layout for row in each.rows())


class Storage(enum.Enum):
    # Its elements move as it grows, as those of a vector do.
    MOVING = enum.auto()
    # Its elements stay until they are removed. Pointees may also be replaced where they are.
    NODES = enum.auto()
    POINTEES = enum.auto()


@frozen()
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
    # How to count its elements and, if they never move, to read their addresses.
    part: Part | None = None
    # The very class whose addresses that gives, or that a smart pointer's first word points at.
    member: TypeName = VOID


@frozen()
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
    # Where its places and closures are.
    layout: Layout = ()
    # It has a mutex or a thread, so native code may change it at any time.
    is_concurrent: bool = False
    has_virtuals: bool = False
    # That of the class itself.
    name: TypeName = VOID
