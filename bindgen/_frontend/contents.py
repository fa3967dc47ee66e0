"""Reads what a class stores and what it can point at, from all of its fields."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from clang.cindex import Cursor, CursorKind, Type, TypeKind

from .._model.contents import (
    FUNCTION,
    VOID,
    Container,
    Contents,
    Place,
    Storage,
    TypeName,
    number_name,
)
from . import libclang, names
from .sizes import INDIRECT, PUBLIC
from .types import STANDARD_ARITY

_WORD = 8
# Beyond these, a class counts as hidden, and a container's elements go unwatched.
_MAX_DEPTH, _MAX_CONTAINER_DEPTH = 60, 2
_REALS = (TypeKind.FLOAT, TypeKind.DOUBLE, TypeKind.LONGDOUBLE)
_FUNCTIONS = (TypeKind.FUNCTIONPROTO, TypeKind.FUNCTIONNOPROTO)
_MOVING = ("vector", "basic_string", "valarray")
_NODES = ("deque", "list", "forward_list", "set", "map", "multiset", "multimap")
_ADAPTERS = ("stack", "queue", "priority_queue")
_LENGTHS = {"size", "length", "count", "operator[]"}


def _standard(type_: Type) -> str:
    return names.standard_name(type_.get_declaration()) if type_.kind == TypeKind.RECORD else ""


def _name(type_: Type) -> TypeName:
    while type_.kind in (TypeKind.CONSTANTARRAY, TypeKind.INCOMPLETEARRAY):
        type_ = type_.element_type.get_canonical()
    standard = _standard(type_)
    # An iterator's pointer to a node stands for a pointer to any element.
    if type_.kind == TypeKind.VOID or standard.startswith("_"):
        return VOID
    if standard in STANDARD_ARITY:
        return standard
    if type_.kind == TypeKind.RECORD:
        return libclang.identity(libclang.unqualified(type_))
    if type_.kind in _FUNCTIONS:
        return FUNCTION
    return number_name(type_.get_size(), is_real=type_.kind in _REALS)


def _arguments(type_: Type, count: int | None) -> list[Type]:
    places = range(max(0, type_.get_num_template_arguments()))[:count]
    listed = (type_.get_template_argument_type(place) for place in places)
    return [each.get_canonical() for each in listed if each.kind != TypeKind.INVALID]


def _is_undefined(type_: Type) -> bool:
    return type_.kind is TypeKind.VOID or (
        type_.kind is TypeKind.RECORD and int(type_.get_size()) < 0
    )


def _merged(parts: Iterable[Contents]) -> Contents:
    parts = list(parts)
    counts = Counter(place for each in parts for place in each.places)
    return Contents(
        stores=frozenset().union(*(each.stores for each in parts)),
        embeds=frozenset().union(*(each.embeds for each in parts)),
        places=tuple(
            dict.fromkeys(replace(p, several=p.several or count > 1) for p, count in counts.items())
        ),
        containers=tuple(dict.fromkeys(c for each in parts for c in each.containers)),
        hides=any(each.hides for each in parts),
    )


def _at(contents: Contents, offset: int | None) -> Contents:
    """A member's contents as its class has them. The offset is None if it is not known."""
    containers = (
        replace(each, words=() if offset is None else tuple(offset + at for at in each.words))
        for each in contents.containers
    )
    return replace(contents, containers=tuple(containers))


def _elsewhere(contents: Contents, holder: Container | None, *, many: bool) -> Contents:
    """What an element or a pointee adds to its owner."""
    places = (replace(each, inline=False, many=many or each.many) for each in contents.places)
    nested = [
        replace(each, words=(), depth=each.depth + 1)
        for each in contents.containers
        if holder and each.depth < _MAX_CONTAINER_DEPTH
    ]
    containers = (replace(holder, elements=contents.embeds), *nested) if holder else ()
    return Contents(
        frozenset(), contents.stores, frozenset(), (*places,), containers, contents.hides
    )


class ContentsReader:
    def __init__(self) -> None:
        self._known: dict[int, Contents] = {}
        self._depth = 0

    def read(self, type_: Type) -> Contents:
        type_ = libclang.unqualified(type_.get_canonical())
        if (key := libclang.identity(type_)) not in self._known:
            own = frozenset([_name(type_)])
            # A class that leads back to itself finds only its name.
            self._known[key] = Contents(own, own, own, hides=self._depth >= _MAX_DEPTH)
            if self._depth < _MAX_DEPTH:
                self._depth += 1
                found = self._read(type_)
                self._depth -= 1
                own |= found.names
                self._known[key] = replace(
                    found, names=own, stores=found.stores | own, embeds=found.embeds | own
                )
        return self._known[key]

    def _read(self, type_: Type) -> Contents:
        if type_.kind in INDIRECT:
            return self._pointing_at(type_.get_pointee())
        if type_.kind == TypeKind.CONSTANTARRAY:
            element = self.read(type_.element_type)
            return _at(_merged([element] * min(2, type_.element_count)), None)
        if type_.kind != TypeKind.RECORD:
            return Contents()
        if _is_undefined(type_):
            return Contents(hides=True)
        return self._standard(type_, name) if (name := _standard(type_)) else self._record(type_)

    def _pointing_at(self, target: Type) -> Contents:
        target = target.get_canonical()
        name = _name(target)
        places = () if name == FUNCTION else (Place(name, target.is_const_qualified()),)
        return Contents(places=places)

    def _standard(self, type_: Type, name: str) -> Contents:
        words = tuple(range(0, type_.get_size(), _WORD))
        arguments = _arguments(type_, STANDARD_ARITY.get(name, 1))
        if name in ("basic_string_view", "span", "initializer_list"):
            places = self._pointing_at(arguments[0]).places
            return Contents(
                places=tuple(replace(p, const=p.const or name != "span") for p in places)
            )
        if name in ("unique_ptr", "shared_ptr"):
            pointee = self.read(arguments[0])
            pointee = replace(pointee, places=tuple(replace(p, exact=True) for p in pointee.places))
            return _elsewhere(
                pointee,
                Container(Storage.MOVING, frozenset(), words, pointee=pointee.names),
                many=False,
            )
        if name in _MOVING or name.removeprefix("unordered_") in _NODES:
            return self._collection(name, arguments, words[:2] if name == "basic_string" else words)
        if name in ("optional", "variant") and type_.get_align() >= _WORD:
            # Its last word says what it holds.
            held = _at(_merged(map(self.read, arguments)), None)
            own = Container(Storage.MOVING, held.embeds, words[-1:], embeds=True)
            return replace(
                held, containers=(own, *(replace(c, depth=c.depth + 1) for c in held.containers))
            )
        if name.startswith("_") and name.endswith("iterator") and name != "__normal_iterator":
            # It points at a node, which stands for the element there.
            elements = _merged(map(self.read, arguments)).embeds
            return Contents(places=tuple(Place(each, const=True) for each in elements))
        if name in ("optional", "variant", "pair", "tuple", "array", "atomic"):
            return _at(_merged(map(self.read, arguments)), None)
        is_transparent = name in ("reference_wrapper", *_ADAPTERS) or name.endswith("iterator")
        return self._record(type_) if is_transparent or name.startswith("_") else Contents()

    def _collection(self, name: str, arguments: list[Type], words: tuple[int, ...]) -> Contents:
        storage = Storage.MOVING if name in _MOVING else Storage.NODES
        parts = [
            _elsewhere(
                _merged(map(self.read, arguments)),
                Container(storage, frozenset(), words),
                many=True,
            )
        ]
        for each in arguments:
            if _standard(each) in ("unique_ptr", "shared_ptr"):
                pointees = self.read(_arguments(each, 1)[0]).embeds
                parts.append(Contents(containers=(Container(Storage.POINTEES, pointees, words),)))
        return _merged(parts)

    def _record(self, type_: Type) -> Contents:
        declaration, methods = type_.get_declaration(), list(type_.get_methods())
        written = [
            each for each in methods if not (each.is_default_method() or each.is_deleted_method())
        ]
        has_destructor = any(each.kind == CursorKind.DESTRUCTOR for each in written)
        bases = [(each, self.read(each.type)) for each in type_.get_bases()]
        parts = [
            _at(base, None if each.is_virtual_base() else each.get_base_offsetof(declaration) // 8)
            for each, base in bases
        ]
        fields = list(type_.get_fields())
        for field in fields:
            offset = field.get_field_offsetof() // 8
            parts.append(_at(self.read(field.type), offset if offset >= 0 else None))
            if has_destructor and field.type.get_canonical().kind == TypeKind.POINTER:
                parts.append(
                    self._owned_through(field, fields, {each.spelling for each in methods})
                )
        found = _merged(parts)
        places = found.places
        if has_destructor and any(each.is_copy_constructor() for each in written):
            places = tuple(replace(each, exact=True) for each in places)
        if found.hides:
            places = tuple(dict.fromkeys((*places, *_constructor_pointers(methods))))
        lineage = frozenset().union(*(base.names for _, base in bases))
        return replace(found, names=lineage, places=places, has_destructor=has_destructor)

    def _owned_through(self, field: Cursor, fields: list[Cursor], methods: set[str]) -> Contents:
        """A class with a destructor may own what a pointer of its own points at."""
        target = field.type.get_canonical().get_pointee().get_canonical()
        if target.kind in _FUNCTIONS or target.is_const_qualified():
            return Contents()
        if _is_undefined(target):
            return Contents(hides=True)
        is_class, has_length = target.kind == TypeKind.RECORD, bool(methods & _LENGTHS)
        counts = (
            each
            for each in fields
            if has_length and str(_name(each.type.get_canonical())).startswith("int")
        )
        offsets = {each.get_field_offsetof() // 8 // _WORD * _WORD for each in (field, *counts)}
        holder = Container(Storage.MOVING, frozenset(), tuple(sorted(offsets)))
        pointee = self.read(target)
        is_part = not is_class or target.get_declaration().access_specifier not in PUBLIC
        if not (is_part or has_length):
            # It is as likely to be another's object, whose own pointers are not this one's.
            return Contents(stores=pointee.stores)
        return _elsewhere(pointee, holder if has_length or not is_class else None, many=has_length)


def _constructor_pointers(methods: list[Cursor]) -> Iterator[Place]:
    """A class that hides its fields may keep each pointer that it is made with."""
    for method in methods:
        is_own = method.is_copy_constructor() or method.is_move_constructor()
        if method.kind != CursorKind.CONSTRUCTOR or is_own:
            continue
        for parameter in (each.type.get_canonical() for each in method.get_arguments()):
            if parameter.kind not in (TypeKind.POINTER, TypeKind.LVALUEREFERENCE):
                continue
            target = parameter.get_pointee().get_canonical()
            const, name = target.is_const_qualified(), _name(target)
            is_pointer = parameter.kind == TypeKind.POINTER
            # Text, and a const reference to what can be copied, are nearly always copied.
            if (isinstance(name, int) and (is_pointer or not const or _is_uncopyable(target))) or (
                is_pointer and not const and name != FUNCTION
            ):
                yield Place(name, const, inline=False, exact=True)


def _is_uncopyable(type_: Type) -> bool:
    def forbids(method: Cursor) -> bool:
        is_closed = method.is_deleted_method() or method.access_specifier not in PUBLIC
        return bool(method.is_pure_virtual_method() or (method.is_copy_constructor() and is_closed))

    return any(map(forbids, type_.get_methods()))
