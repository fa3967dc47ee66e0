"""Infers watches for containers that an object only points into, such as a reader's buffer."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice

from .._model.contents import (
    BYTE,
    VOID,
    Container,
    Contents,
    Layout,
    Part,
    Shape,
    Storage,
    TypeName,
)
from .._model.declarations import Declaration, Field, Function, Model, Record
from .._model.frozen import replace
from .._model.types import Pointer, RecordType, Reference, Scalar, Type, referent
from .borrowing import Borrower
from .contract import Lending, Watch
from .elements import Test, moving_watch
from .reach import Reach

_WORD = 8
# The second is BINDGEN_MOST_WATCHES, less the lender's own.
_MOST_POINTERS, _MOST_WATCHES = 2, 3


def _target(reach: Reach, name: TypeName, guessed: frozenset[TypeName]) -> Contents:
    """A pointer to a vector does not record the type of its elements, so those are `guessed`."""
    if name == "basic_string":
        return Contents(
            containers=(Container(Storage.MOVING, frozenset([BYTE]), (0, _WORD), member=BYTE),)
        )
    if name == "vector":
        part, words = Part(Shape.VECTOR, 0, 3 * _WORD), (0, _WORD, 2 * _WORD)
        # What is around it may have such elements too, so it is never their sole container.
        vector = Container(Storage.MOVING, guessed, words, part=part)
        return Contents(embeds=guessed, containers=(vector,))
    return reach.of_class(name)


def _pointers(owner: Contents) -> Iterator[Part]:
    for part in owner.layout:
        if part.shape == Shape.WORDS and part.size == _WORD and len(part.targets) == 1:
            yield part
    for each in owner.containers:
        if each.pointee and each.words and each.member != VOID:
            yield Part(Shape.POINTEE, each.words[0], _WORD, frozenset([each.member]))


def _targets(
    reach: Reach, owner: Contents, guessed: frozenset[TypeName]
) -> Iterator[tuple[Layout, Contents]]:
    """The nearest first, each with the pointers that lead to it. Only the last may be smart."""
    level: list[tuple[Layout, Contents]] = [((), owner)]
    for _ in range(_MOST_POINTERS):
        level = [
            ((*path, part), _target(reach, name, guessed))
            for path, contents in level
            for part in _pointers(contents)
            for name in part.targets
            if not any(name in each.targets or each.shape == Shape.POINTEE for each in path)
        ]
        yield from level


def target_watches(
    reach: Reach, owner: Contents, wanted: Iterable[TypeName], test: Test | None = None
) -> Iterator[Watch]:
    names = frozenset(wanted)
    # A value with the owner's own kinds of pointer may just copy them, as a cursor does.
    guessed = names if test else names - {each.target for each in owner.places}
    for path, target in _targets(reach, owner, guessed) if names else ():
        if watch := moving_watch(target, names, test):
            yield replace(watch, through=path)


def chained(own: Watch | None, others: Iterable[Watch]) -> Watch | None:
    chain = None
    for each in filter(None, (*islice(others, _MOST_WATCHES), own)):
        chain = replace(each, also=chain)
    return chain


def borrower_watches(
    reach: Reach, owner: Contents, borrower: Borrower, lending: Lending, *, is_result: bool
) -> Iterator[Watch]:
    """Only a call's result can be seen to point into a container or not."""
    places = borrower.places
    test: Test | None = None
    if is_result and isinstance(borrower.type, Pointer | Reference):
        target = borrower.type.target
        test = "object" if isinstance(target, RecordType) else None
        test = "address" if isinstance(target, Scalar) else test
    elif is_result and all(each.inline for each in places):
        test = "words"
    wanted = (each.target for each in places if isinstance(each.target, int) or not each.exact)
    watches = target_watches(reach, owner, wanted, test)
    # A smart pointer's watch keeps its owner, which must not chain up values of one kind.
    return watches if lending == Lending.ITSELF else filter(_is_through_raw_pointers, watches)


def loop_target_watch(reach: Reach, owner: Contents, wanted: Iterable[TypeName]) -> Watch | None:
    """A loop renews its watch at the same address, which a smart pointer may have freed."""
    return next(filter(_is_through_raw_pointers, target_watches(reach, owner, wanted)), None)


def _is_through_raw_pointers(watch: Watch) -> bool:
    return watch.through[-1].shape != Shape.POINTEE


def _inputs(member: Declaration) -> list[Type]:
    """The types through which it could change where its object points."""
    if isinstance(member, Function) and member.role == "method" and not member.const:
        return [each.type for each in member.parameters]
    return [member.type] if isinstance(member, Field) and isinstance(member.type, Pointer) else []


class FixedPointers:
    """The pointers that only a constructor can set."""

    def __init__(self, model: Model) -> None:
        self._records = model.records
        # For each class, those whose addresses its members can be given.
        self._settable: dict[TypeName, set[TypeName]] = defaultdict(set)
        for member in model.declarations:
            if owner := model.records.get(member.owner or ""):
                self._settable[owner.contents.name].update(*map(self._names, _inputs(member)))

    def _names(self, type_: Type) -> frozenset[TypeName]:
        target = referent(type_)
        if target is type_ or not isinstance(target, RecordType):
            return frozenset()
        return self._records[target.key].contents.names

    def has_place(self, record: Record, parameter: Type) -> bool:
        names = self._names(parameter)
        is_stored = any(each.inline and each.target in names for each in record.contents.places)
        return is_stored and all(names.isdisjoint(self._settable[n]) for n in record.contents.names)
