"""What a value can point at, and what it stores, judged by its type alone."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from .._model.contents import (
    BYTE,
    FUNCTION,
    VOID,
    Contents,
    Layout,
    Place,
    Shape,
    TypeName,
    number_name,
)
from .._model.declarations import Model, Trait
from .._model.types import (
    Array,
    EnumType,
    Pointer,
    RecordType,
    Reference,
    Scalar,
    Signature,
    Standard,
    Type,
    referent,
)

_VIEWS = ("basic_string_view", "span", "initializer_list")


class Reach:
    def __init__(self, model: Model, freed: Iterable[str]) -> None:
        """`freed` are the keys of the classes that a function of the library's own releases."""
        self._model, self._freed = model, set(freed)
        self._known: dict[Type, Contents] = {}
        self._stores: dict[TypeName, set[TypeName]] = defaultdict(set)
        self._classes = {each.contents.name: each.contents for each in model.records.values()}
        self._bits = {name: 1 << place % 63 for place, name in enumerate(self._classes)}
        for record in model.records.values():
            for name in record.contents.names:
                self._stores[name] |= record.contents.stores

    def contents(self, type_: Type) -> Contents:
        """Those of a value of this type, in which a pointer is just a place."""
        if type_ not in self._known:
            self._known[type_] = self._find(type_)
        return self._known[type_]

    def _find(self, type_: Type) -> Contents:
        if isinstance(type_, RecordType):
            record = self._model.records[type_.key]
            # The classes that implement an interface are unknown, and so is what C code owns.
            is_open = Trait.ABSTRACT in record.traits or record.key in self._freed
            return replace(record.contents, hides=record.contents.hides or is_open)
        if isinstance(type_, Pointer | Reference):
            return Contents(places=self._places_for(type_.target, type_.target.const))
        if isinstance(type_, Array):
            return self.contents(type_.element)
        if isinstance(type_, Standard) and type_.template in _VIEWS:
            return Contents(places=self._places_for(type_.parts()[0], True))
        is_container = isinstance(type_, Standard) and type_.template != "function"
        parts = [self.contents(each) for each in type_.parts() if is_container]
        own = frozenset([_name(type_)])
        return Contents(
            own,
            own.union(*(each.stores for each in parts)),
            own,
            tuple(place for each in parts for place in each.places),
            hides=any(each.hides for each in parts),
        )

    def _places_for(self, target: Type, const: bool) -> tuple[Place, ...]:
        names = self.contents(target).names or {VOID}
        return tuple(Place(name, const) for name in names if name != FUNCTION)

    def targets(self, parameter: Type) -> Contents:
        """What the callee gets the address of. That is nothing for what it takes by value."""
        if isinstance(parameter, Reference) and _is_view(parameter.target):
            parameter = parameter.target
        if _is_view(parameter):
            return self.contents(parameter.parts()[0])
        target = referent(parameter)
        return Contents() if target is parameter else self.contents(target)

    def beyond(self, places: Iterable[Place]) -> frozenset[TypeName]:
        """All that is in the objects that these places can point at."""
        targets = frozenset(each.target for each in places)
        return targets.union(*(self._stores.get(each, ()) for each in targets))

    def of_class(self, name: TypeName) -> Contents:
        return self._classes.get(name, Contents())

    def class_bits(self, names: Iterable[TypeName]) -> int:
        """A set of classes as the run-time has it. Those of a large library share bits."""
        return sum(
            {self._bits[name] for name in names if isinstance(name, int) and name in self._bits}
        )

    def owns_little(self, type_: Type) -> bool:
        """Whether it is only a view: some pointers and numbers, with no destructor."""
        record = self._model.records.get(type_.key) if isinstance(type_, RecordType) else None
        if record is None or self._model.language == "c" or record.key in self._freed:
            return False
        is_trivial = Trait.TRIVIALLY_DESTRUCTIBLE in record.traits
        return is_trivial and bool(record.contents.places) and BYTE not in record.contents.embeds


def _is_view(type_: Type) -> bool:
    return isinstance(type_, Standard) and type_.template in _VIEWS


def is_const_target(parameter: Type) -> bool:
    target = referent(parameter)
    if isinstance(target, Standard) and _is_view(target):
        return target.template != "span" or target.parts()[0].const
    return target.const


def _name(type_: Type) -> TypeName:
    if isinstance(type_, EnumType):
        type_ = type_.underlying
    if isinstance(type_, Scalar):
        return number_name(type_.size, is_real=type_.kind == "float")
    if isinstance(type_, Standard):
        return type_.template
    return FUNCTION if isinstance(type_, Signature) else VOID


def matching(places: Iterable[Place], names: frozenset[TypeName]) -> list[Place]:
    """The places that could point at one of these. Untyped memory may be any numbers."""
    is_untyped = VOID in names
    return [e for e in places if e.target in names or (is_untyped and isinstance(e.target, str))]


def parts_for(layout: Layout, names: frozenset[TypeName]) -> Layout:
    """The parts that could point at one of these."""
    found = (each for each in layout if each.targets & names)
    return tuple(replace(each, inner=parts_for(each.inner, names)) for each in found)


def is_readable(layout: Layout) -> bool:
    return all(each.shape != Shape.UNKNOWN and is_readable(each.inner) for each in layout)


def is_inline(layout: Layout) -> bool:
    return all(each.shape == Shape.WORDS for each in layout)


def may_alias(places: Iterable[Place]) -> bool:
    """Whether one of them could point into anything at all."""
    return any(each.target in (BYTE, VOID) and not each.exact for each in places)
