"""Infers watches for containers that an object only points into, such as a reader's buffer."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice

from .._model.contents import (
    BYTE,
    Container,
    Contents,
    Layout,
    Part,
    Place,
    Shape,
    Storage,
    TypeName,
)
from .._model.declarations import Declaration, Field, Function, Model, Record
from .._model.frozen import replace
from .._model.types import Pointer, RecordType, Type, referent
from .contract import Watch
from .elements import moving_watch
from .reach import Reach

_WORD = 8
# The second is BINDGEN_MOST_WATCHES, less the lender's own.
_MOST_POINTERS, _MOST_WATCHES = 2, 3


def _target(reach: Reach, name: TypeName, guessed: frozenset[TypeName]) -> Contents:
    """A pointer to a vector does not record the type of its elements, so those are `guessed`."""
    if name == "basic_string":
        return Contents(containers=(Container(Storage.MOVING, frozenset([BYTE]), (0, _WORD)),))
    if name == "vector":
        part, words = Part(Shape.VECTOR, 0, 3 * _WORD), (0, _WORD, 2 * _WORD)
        return Contents(containers=(Container(Storage.MOVING, guessed, words, part=part),))
    return reach.of_class(name)


def _targets(
    reach: Reach, owner: Contents, guessed: frozenset[TypeName]
) -> Iterator[tuple[Layout, Contents]]:
    """The nearest first, each with the pointers that lead to it."""
    level: list[tuple[Layout, Contents]] = [((), owner)]
    for _ in range(_MOST_POINTERS):
        level = [
            ((*path, part), _target(reach, name, guessed))
            for path, contents in level
            for part in contents.layout
            if part.shape == Shape.WORDS and part.size == _WORD and len(part.targets) == 1
            for name in part.targets
            if not any(name in each.targets for each in path)
        ]
        yield from level


def target_watches(
    reach: Reach, owner: Contents, wanted: Iterable[TypeName], *, is_address: bool = False
) -> Iterator[Watch]:
    names = frozenset(wanted)
    # A value with the owner's own kinds of pointer may just copy them, as a cursor does.
    guessed = names if is_address else names - {each.target for each in owner.places}
    for path, target in _targets(reach, owner, guessed) if names else ():
        if watch := moving_watch(target, names, is_address=is_address):
            yield replace(watch, through=path)


def with_target_watches(
    reach: Reach,
    watch: Watch | None,
    owner: Contents,
    places: Iterable[Place],
    *,
    is_address: bool = False,
) -> Watch | None:
    """`watch` is that of the owner's own containers, for a result that has these `places`."""
    wanted = (each.target for each in places if isinstance(each.target, int) or not each.exact)
    found = islice(target_watches(reach, owner, wanted, is_address=is_address), _MOST_WATCHES)
    chain = None
    for each in filter(None, (*found, watch)):
        chain = replace(each, also=chain)
    return chain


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
