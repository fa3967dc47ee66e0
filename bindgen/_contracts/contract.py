"""A contract: the facts about one function that its signature does not state."""

from __future__ import annotations

import enum
from collections.abc import Iterator
from typing import Generic, Literal, TypeVar

from .._diagnostics import Location
from .._model.contents import Layout, Row, rows_of
from .._model.frozen import frozen
from .._model.types import RecordType
from .._preset.schema import Raises

_Value = TypeVar("_Value")


class Origin(enum.StrEnum):
    """A rule that does not fit its function is an error. Any other fact is dropped."""

    RULE = enum.auto()
    ATTRIBUTE = enum.auto()
    BODY = enum.auto()
    TYPES = enum.auto()
    NAMES = enum.auto()


@frozen()
class Fact(Generic[_Value]):
    value: _Value
    origin: Origin
    rule: Location | None = None


# A fact that is either there or absent.
Flag = Fact[bool] | None


@frozen()
class Length:
    """The parameter at `place` counts a pointer's elements."""

    place: int
    name: str
    # A C expression, if the call is to allocate the buffer and return it.
    capacity: str | None = None
    filled_by_result: bool = False

    def __str__(self) -> str:
        return self.name


@frozen()
class Disposal:
    """A C expression that releases the contents of the struct that `value` points at."""

    text: str
    type: RecordType
    # A struct that Python passes to its function is closed, and not merely emptied.
    closes: bool = False

    def __str__(self) -> str:
        return f"with {self.text}"


class Keeping(enum.StrEnum):
    """For how long an object needs an argument that it was given."""

    ALL = "for as long as its holder"
    LAST = "until the next call"
    # The object is searched for an address in it. If there is none, as LAST_REFERENCE.
    WHILE_STORED = "while a field points at it"
    # It is only a guess, so the program may still close, resize or hand over the argument.
    LAST_REFERENCE = "referenced until the next call"


class Lending(enum.StrEnum):
    """What of an argument the result may point into."""

    ITSELF = "itself"
    ITS_TARGETS = "what it points into"
    WHAT_IT_KEEPS = "what it keeps"


class Change(enum.StrEnum):
    """What a call may do to an object's containers."""

    LOOKS_UP = enum.auto()
    ADDS = enum.auto()
    OTHER = enum.auto()
    REMOVES = enum.auto()
    REPLACES = enum.auto()


class Ending(enum.StrEnum):
    """What ends an element, besides a call that replaces."""

    WORDS_CHANGE = enum.auto()
    # A change of the words by a call that does not add.
    SEEN_REMOVAL = enum.auto()
    # These are for a container that is not in its owner's bytes.
    ANY_REMOVAL = enum.auto()
    ANY_CHANGE = enum.auto()


@frozen()
class Watch:
    """Each bit of `mask` is a word of the owner, from `offset`. The owner has `size` bytes."""

    ending: Ending
    size: int
    offset: int = 0
    mask: int = 0
    # The containers, if they can be counted. A removal ends only the objects that it `follows`.
    members: Layout = ()
    follows: bool = False
    # The words are those of a vector, which may be the only container of such elements.
    is_vector: bool = False
    is_sole: bool = False
    # It serves only an address within that vector, and leaves the rest to `otherwise`.
    is_tested: bool = False
    otherwise: Watch | None = None
    # The classes that it serves, as bits, if they may be in the containers of an element.
    nested: int = 0
    # In a tree, the containers of each member.
    below: Layout = ()
    # It serves a loop alone, whose items are not in the container.
    is_for_loop: bool = False
    # The pointers that lead from the lender to the container's owner, if that is another object.
    through: Layout = ()
    # Its vectors and strings, if it serves only a result that is seen to point into one.
    extents: Layout = ()
    # A further watch of the same result.
    also: Watch | None = None

    def chain(self) -> Iterator[Watch]:
        yield self
        if self.also:
            yield from self.also.chain()

    def rows(self, layout: str) -> tuple[Row, ...]:
        """For the field of this name."""
        return rows_of(getattr(self, layout))

    def row(self) -> tuple[object, ...]:
        """The fields of a `bindgen_watch_plan`."""
        words = list(Ending).index(self.ending), self.size, self.offset, self.mask
        flags = self.follows, self.is_vector, self.is_sole, self.is_tested, self.is_for_loop
        rest = self.otherwise and self.otherwise.row(), self.nested
        layouts = map(self.rows, ("below", "extents", "through"))
        return *words, rows_of(self.members), *map(int, flags), *rest, *layouts

    def __str__(self) -> str:
        return "for a change of its container"


@frozen()
class Count:
    """Like a `Length`, but the caller passes it, and the call only checks it."""

    place: int
    name: str
    in_bytes: bool = False
    # The place of a parameter that multiplies it.
    factor: int | None = None

    def __str__(self) -> str:
        return self.name + " in bytes" * self.in_bytes


@frozen()
class ParameterContract:
    direction: Fact[Literal["out", "inout"]] | None = None
    length: Fact[Length] | None = None
    counted_by: Fact[Count] | None = None
    # A C expression for the elements that it must have.
    min_length: Fact[str] | None = None
    nonnull: Flag = None
    # What the call writes here becomes the caller's.
    owned: Flag = None
    # The callee goes on using it after the call, or is known not to.
    kept: Fact[Keeping] | None = None
    scoped: Flag = None
    # The new object keeps what this one keeps, and not this one.
    parents_kept: Flag = None
    # The callee copies it, and so needs just what it points at.
    only_its_targets: Flag = None
    # Closing it closes the new object that keeps it first.
    closes_first: Flag = None
    # The new object points at it for good, and so ends if it is an element that moves.
    is_fixed: bool = False
    # The call frees it, or the library now owns it.
    released: Flag = None
    adopted: Flag = None
    # The call gives a struct contents that have to be released, or it releases them.
    filled: Fact[Disposal] | None = None
    disposed: Fact[Disposal] | None = None
    # The library only carries it, so it may be any Python object.
    user_data: Flag = None
    # User data that Python does not see; and for a callback, the place at which it would get that.
    hidden: Flag = None
    omits: Fact[int] | None = None
    # An error handler that must not return.
    noreturn: Flag = None
    lends: Fact[Lending] | None = None
    # What the call leaves in a `Ref`, or in the cell of an `out` rule, may point into it.
    lends_to_cells: bool = False
    # The result may point at what it keeps, and so needs that even once it is replaced.
    shares: bool = False
    # The words of an owned result that could point at it. If all are null, it lends what it keeps.
    back_pointers: Layout = ()
    watch: Fact[Watch] | None = None
    # For the elements that the call lends to callbacks.
    callback_watch: Watch | None = None
    # For what it lends to cells and to filled structs.
    cell_watch: Watch | None = None
    # The call may fill it with views, which it then borrows as a cell does. These words are those.
    is_filled: bool = False
    views: Layout = ()
    # It may come to own what the call hands over.
    is_adopter: bool = False
    change: Change | None = None
    # The classes in the containers that it may change, as bits.
    contains: int = 0
    # For a struct that is copied: the words that point at objects, if it has no other pointers.
    pointers: Layout = ()
    # It is the object that keeps the other arguments.
    holds: bool = False
    # All the parts of the holder where it may be stored, and how many bytes its own object has.
    layout: Layout = ()
    size: int = 0
    # Unless the call changes these words of the holder, it was not stored.
    gate: Layout = ()
    # The call may copy pointers out of it, or into it, besides those that the holder gets.
    gives: bool = False
    takes: bool = False
    # For one that takes: all its pointers, if they are in its own bytes.
    own_pointers: Layout = ()


class Lender(enum.StrEnum):
    """What a result may point into."""

    LISTED = "the parameters that lend"
    ARGUMENTS = "its arguments"
    RECEIVER = "its object"
    FIELD_POINTER = "what the field was set to"
    FIELD_CONTENTS = "the field, until that is assigned"


@frozen()
class ResultContract:
    nonnull: Flag = None
    owned: Flag = None
    filled: Fact[Disposal] | None = None
    # A parameter's name, or any C expression.
    length: Fact[str] | None = None
    user_data: Flag = None
    borrows: Fact[Lender] | None = None
    keeps_receiver: Flag = None


@frozen()
class Contract:
    parameters: tuple[ParameterContract, ...] = ()
    result: ResultContract = ResultContract()
    receiver: ParameterContract = ParameterContract()
    # The function that releases what is owned.
    free: Fact[str] | None = None
    as_bytes: Flag = None
    status: Fact[Raises] | None = None
    # A C expression for the jmp_buf to which a failure jumps.
    setjmp: Fact[str] | None = None
    blocking: Flag = None

    def describe(self, names: list[str]) -> Iterator[str]:
        """A line of the report for each fact. `names` are those of the parameters."""
        subjects = [
            ("self", self.receiver),
            *zip(names, self.parameters, strict=False),
            ("result", self.result),
            ("call", self),
        ]
        for subject, facts in subjects:
            for key, fact in vars(facts).items():
                if type(fact) is Fact and fact.value != Lender.LISTED:
                    is_bare = fact.value is None or isinstance(fact.value, bool | Raises)
                    detail = "" if is_bare else f" {fact.value}"
                    origin = f"rule at {fact.rule}" if fact.rule else fact.origin
                    yield f"{subject}: {key.replace('_', ' ')}{detail} ({origin})"
