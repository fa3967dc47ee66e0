"""Reads what a class stores and what it can point at, from all of its fields."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from clang.cindex import Cursor, CursorKind, Type, TypeKind

from .._model.contents import (
    ANYTHING,
    FUNCTION,
    VOID,
    Container,
    Contents,
    Part,
    Place,
    Shape,
    Storage,
    TypeName,
    number_name,
)
from . import layouts, libclang, names
from .shapes import smart_pointee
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
_CONCURRENT = ("mutex", "thread", "future", "condition_variable", "atomic_flag")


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
    """A standard template need not have been instantiated for its arguments to be read."""
    if type_.kind is not TypeKind.RECORD:
        return bool(type_.kind is TypeKind.VOID)
    return int(type_.get_size()) < 0 and _standard(type_) not in STANDARD_ARITY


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
        layout=tuple(part for each in parts for part in each.layout),
        is_concurrent=any(each.is_concurrent for each in parts),
    )


def _at(contents: Contents, offset: int) -> Contents:
    """A member's contents as its class has them."""
    containers = (
        replace(
            each,
            words=tuple(offset + at for at in each.words),
            part=each.part and layouts.moved((each.part,), offset)[0],
        )
        for each in contents.containers
    )
    layout = layouts.moved(contents.layout, offset)
    return replace(contents, containers=tuple(containers), layout=layout)


def _within(contents: Contents, size: int) -> Contents:
    """Likewise for a member that is somewhere in `size` bytes, or with none, anywhere."""
    containers = (replace(each, words=(), part=None) for each in contents.containers)
    layout = layouts.joined(contents.layout, size)
    return replace(contents, containers=tuple(containers), layout=layout)


def _elsewhere(contents: Contents, holder: Container | None, *, many: bool) -> Contents:
    """What an element or a pointee adds to its owner, but for its layout."""
    places = (replace(each, inline=False, many=many or each.many) for each in contents.places)
    nested = [
        replace(each, words=(), part=None, depth=each.depth + 1)
        for each in contents.containers
        if holder and each.depth < _MAX_CONTAINER_DEPTH
    ]
    return Contents(
        stores=contents.stores,
        places=tuple(places),
        containers=(replace(holder, elements=contents.embeds), *nested) if holder else (),
        hides=contents.hides,
        is_concurrent=contents.is_concurrent,
    )


def _words(size: int, targets: Iterable[TypeName]) -> tuple[Part, ...]:
    return (Part(Shape.WORDS, 0, size, frozenset(targets)),)


class ContentsReader:
    def __init__(self) -> None:
        self._known: dict[int, Contents] = {}
        self._depth = 0

    def static_places(self, tag: Cursor) -> tuple[Place, ...]:
        types = (each.type for each in tag.get_children() if each.kind == CursorKind.VAR_DECL)
        changeable = (each for each in types if not each.get_canonical().is_const_qualified())
        return _merged(map(self.read, changeable)).places

    def read(self, type_: Type) -> Contents:
        type_ = libclang.unqualified(type_.get_canonical())
        if (key := libclang.identity(type_)) not in self._known:
            own = frozenset([_name(type_)])
            # A class that leads back to itself finds only its name.
            unknown = Part(Shape.UNKNOWN, 0, 0, frozenset([ANYTHING]))
            self._known[key] = Contents(
                own, own, own, hides=self._depth >= _MAX_DEPTH, layout=(unknown,)
            )
            if self._depth < _MAX_DEPTH:
                self._depth += 1
                found = self._read(type_)
                self._depth -= 1
                own |= found.names
                self._known[key] = replace(
                    found,
                    name=_name(type_),
                    names=own,
                    stores=found.stores | own,
                    embeds=found.embeds | own,
                    layout=layouts.bounded(found.layout, type_),
                )
        return self._known[key]

    def _read(self, type_: Type) -> Contents:
        if type_.kind in INDIRECT:
            return self._pointing_at(type_.get_pointee())
        if type_.kind == TypeKind.CONSTANTARRAY:
            element = self.read(type_.element_type)
            if element.layout and type_.element_type.get_size() % _WORD:
                # The pointers of packed structs are not where a search would look.
                return replace(
                    _elsewhere(element, None, many=True), layout=layouts.joined(element.layout, 0)
                )
            return _within(_merged([element] * min(2, type_.element_count)), type_.get_size())
        if type_.kind != TypeKind.RECORD:
            return Contents()
        if _is_undefined(type_):
            return Contents(hides=True)
        if name := _standard(type_):
            return self._standard(type_, name)
        found, pointee = self._record(type_), smart_pointee(type_)
        return (
            self._own_pointer(type_, found, pointee)
            if pointee and _has_destructor(type_)
            else found
        )

    def _behind_pointer(self, target: Type, size: int, *, is_first_word: bool) -> Contents:
        """For a smart pointer of `size` bytes."""
        pointee = self.read(target)
        pointee = replace(pointee, places=tuple(replace(p, exact=True) for p in pointee.places))
        words = tuple(range(0, size, _WORD))
        member = pointee.name if is_first_word else VOID
        holder = Container(Storage.MOVING, frozenset(), words, pointee=pointee.names, member=member)
        is_known = is_first_word and not pointee.has_virtuals and target.kind == TypeKind.RECORD
        part = Part(Shape.POINTEE if is_known else Shape.UNKNOWN, 0, size)
        layout = layouts.around(part, pointee.layout)
        return replace(_elsewhere(pointee, holder, many=False), layout=layout)

    def _own_pointer(self, type_: Type, fields: Contents, pointee: Type) -> Contents:
        """A library's own smart pointer. One that can be copied is an owner of its pointee, and
        any other may be a guard that points into its maker."""
        methods = list(type_.get_methods())
        behind = self._behind_pointer(pointee, type_.get_size(), is_first_word=False)
        places, layout = fields.places, fields.layout
        if not _is_uncopyable(type_) and (
            any(each.is_copy_constructor() for each in methods)
            or not any(each.is_move_constructor() for each in methods)
        ):
            given = {each.target for each in _constructor_pointers(methods)} - {_name(pointee)}
            places = tuple(each for each in places if each.target in given)
            layout = layout if places else ()
        own = Contents(embeds=fields.embeds, places=places, layout=layout)
        return replace(_merged([own, behind]), names=fields.names, has_destructor=True)

    def _pointing_at(self, target: Type) -> Contents:
        target = target.get_canonical()
        name = _name(target)
        if name == FUNCTION:
            return Contents()
        place = Place(name, target.is_const_qualified())
        return Contents(places=(place,), layout=_words(_WORD, [name]))

    def _standard(self, type_: Type, name: str) -> Contents:
        size = max(0, layouts.size_of(type_))
        words = tuple(range(0, size, _WORD))
        arguments = _arguments(type_, STANDARD_ARITY.get(name, 1))
        if name in ("basic_string_view", "span", "initializer_list"):
            places = self._pointing_at(arguments[0]).places
            parts = _words(size, (each.target for each in places))
            is_text = name == "basic_string_view" and arguments[0].get_size() == 1
            is_text &= layouts.is_libstdcxx(type_)
            return Contents(
                places=tuple(replace(p, const=p.const or name != "span") for p in places),
                layout=tuple(replace(each, is_text_view=is_text) for each in parts),
            )
        # An `any` hides what it holds as a closure does.
        if name in ("function", "any"):
            return Contents(layout=_words(size, [FUNCTION]))
        if name in ("unique_ptr", "shared_ptr"):
            return self._behind_pointer(arguments[0], size, is_first_word=_is_plain_pointer(type_))
        if name in _MOVING or name.removeprefix("unordered_") in _NODES:
            words = words[:2] if name == "basic_string" else words
            return self._collection(type_, name, arguments, words)
        if name in ("optional", "variant") and type_.get_align() >= _WORD:
            # Its last word says what it holds.
            held = _within(_merged(map(self.read, arguments)), size)
            own = Container(Storage.MOVING, held.embeds, words[-1:], embeds=True)
            return replace(
                held, containers=(own, *(replace(c, depth=c.depth + 1) for c in held.containers))
            )
        if name.startswith("_") and name.endswith("iterator") and name != "__normal_iterator":
            # It points at a node, which stands for the element there.
            elements = _merged(map(self.read, arguments)).embeds
            places = tuple(Place(each, const=True) for each in elements)
            return Contents(places=places, layout=_words(size, elements))
        if name in ("optional", "variant", "pair", "tuple", "array", "atomic"):
            return _within(_merged(map(self.read, arguments)), size)
        if name.removesuffix("_any").endswith(_CONCURRENT):
            return Contents(is_concurrent=True)
        is_transparent = name in ("reference_wrapper", *_ADAPTERS) or name.endswith("iterator")
        return self._record(type_) if is_transparent or name.startswith("_") else Contents()

    def _collection(
        self, type_: Type, name: str, arguments: list[Type], words: tuple[int, ...]
    ) -> Contents:
        storage = Storage.MOVING if name in _MOVING else Storage.NODES
        part, found = layouts.container_part(type_, name, arguments)
        # Nodes can be counted and told apart even if their contents cannot be placed.
        offsets = found or [0] * len(arguments)
        items = _merged(map(_at, map(self.read, arguments), offsets))

        def members(*inner: Part) -> Part | None:
            return None if part.shape == Shape.UNKNOWN else replace(part, inner=inner)

        # Removal from a vector or a deque moves the others.
        addresses = () if part.stride else (Part(Shape.ADDRESS, offsets[-1], 0),)
        holder = Container(
            storage, frozenset(), words, part=members(*addresses), member=_name(arguments[-1])
        )
        parts = [_elsewhere(items, holder, many=True)]
        for each, offset in zip(arguments, offsets, strict=True):
            if _standard(each) in ("unique_ptr", "shared_ptr"):
                pointee = _arguments(each, 1)[0]
                pointer = [Part(Shape.WORDS, offset, _WORD)] * bool(
                    found and _is_plain_pointer(each)
                )
                boxes = Container(
                    Storage.POINTEES,
                    self.read(pointee).embeds,
                    words,
                    part=members(*pointer),
                    member=_name(pointee),
                )
                parts.append(Contents(containers=(boxes,)))
        outer = part if found else replace(part, shape=Shape.UNKNOWN)
        return replace(_merged(parts), layout=layouts.around(outer, items.layout))

    def _record(self, type_: Type) -> Contents:
        declaration, methods = type_.get_declaration(), list(type_.get_methods())
        written = [
            each for each in methods if not (each.is_default_method() or each.is_deleted_method())
        ]
        has_destructor = any(each.kind == CursorKind.DESTRUCTOR for each in written)
        bases = [(each, self.read(each.type)) for each in type_.get_bases()]
        parts = [
            _within(base, 0)
            if each.is_virtual_base()
            else _at(base, each.get_base_offsetof(declaration) // 8)
            for each, base in bases
        ]
        fields = list(type_.get_fields())
        for field in fields:
            offset, member = field.get_field_offsetof() // 8, self.read(field.type)
            parts.append(_at(member, offset) if offset >= 0 else _within(member, 0))
        found, method_names = _merged(parts), {each.spelling for each in methods}
        if declaration.kind == CursorKind.UNION_DECL:
            containers = tuple(replace(each, part=None) for each in found.containers)
            layout = layouts.joined(found.layout, type_.get_size())
            found = replace(found, containers=containers, layout=layout)
        owned = [
            self._owned_through(
                field, fields, method_names, is_sole=self._is_sole(field, type_, found, methods)
            )
            for field in fields
            if has_destructor and field.type.get_canonical().kind == TypeKind.POINTER
        ]
        found = _merged([found, *owned])
        places = found.places
        if has_destructor and any(each.is_copy_constructor() for each in written):
            places = tuple(replace(each, exact=True) for each in places)
        if found.hides:
            places = tuple(dict.fromkeys((*places, *_constructor_pointers(methods))))
        lineage = frozenset().union(*(base.names for _, base in bases))
        return replace(
            found,
            names=lineage,
            places=places,
            has_destructor=has_destructor,
            has_virtuals=any(base.has_virtuals for _, base in bases)
            or any(each.is_virtual_method() for each in methods),
        )

    def _is_sole(self, field: Cursor, owner: Type, rest: Contents, methods: list[Cursor]) -> bool:
        """Whether its pointee must be the class's own: no caller, list or container supplies it."""
        target = field.type.get_canonical().get_pointee().get_canonical()
        name = _name(target)
        if not isinstance(name, int) or field.access_specifier in PUBLIC or rest.hides:
            return False
        places = [each for each in rest.places if each.target == name]
        if len(places) > 1 or any(each.several for each in places):
            return False
        if name in rest.stores or name == _name(owner) or target.is_const_qualified():
            return False
        pointee = self.read(target)
        given = (each.type.get_canonical() for m in methods for each in m.get_arguments())
        pointees = (each.get_pointee().get_canonical() for each in given if each.kind in INDIRECT)
        return not (
            any(each.target in pointee.names for each in pointee.places)
            or any(_name(each) == name and not each.is_const_qualified() for each in pointees)
        )

    def _owned_through(
        self, field: Cursor, fields: list[Cursor], methods: set[str], *, is_sole: bool
    ) -> Contents:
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
            # It may be another's object, whose own pointers are not this one's.
            own = replace(holder, elements=pointee.embeds, pointee=pointee.names)
            return Contents(stores=pointee.stores, containers=(own,) * is_sole)
        found = _elsewhere(pointee, holder if has_length or not is_class else None, many=has_length)
        return replace(found, layout=layouts.joined(pointee.layout, 0))


def _has_destructor(type_: Type) -> bool:
    """Whether it, a base or a field has one that is written out."""
    if type_.kind != TypeKind.RECORD:
        return False
    methods = (each for each in type_.get_methods() if not each.is_default_method())
    parts = (each.type.get_canonical() for each in (*type_.get_bases(), *type_.get_fields()))
    return any(m.kind == CursorKind.DESTRUCTOR for m in methods) or any(map(_has_destructor, parts))


def _is_plain_pointer(smart: Type) -> bool:
    """Whether its first word is the address, with no deleter before it."""
    return _standard(smart) == "shared_ptr" or layouts.size_of(smart) == _WORD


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
