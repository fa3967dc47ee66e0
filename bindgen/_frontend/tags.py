"""Reads structs, unions, classes and enums: those declared, and those that others mention."""

from __future__ import annotations

from collections import deque
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any

from clang.cindex import Cursor, CursorKind, Type, TypeKind

from .._diagnostics import error
from .._model import types as model
from .._model.declarations import Enum, Field, Instance, Record, Trait, Unreadable
from .._model.types import RecordType, Scalar
from . import names
from .limits import MAX_ANCESTORS, MAX_INSTANCE_DEPTH, MAX_INSTANCES
from .place import Place, check_nesting
from .sizes import PUBLIC, ancestors, is_oversized, public_bases
from .traits import TraitReader
from .types import declared_tag
from .unit import PROBE, location_of

if TYPE_CHECKING:
    from .reader import Reader


class TagReader:
    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self.records: dict[str, Record] = {}
        self.requested: dict[str, Instance] = {}
        # The classes that a free function called `begin` takes.
        self.ranges: set[Cursor | None] = set()
        self._keys: dict[Cursor, str] = {}
        self._unnamed: dict[Cursor, tuple[str, Place]] = {}
        self._waiting: deque[tuple[Cursor, str, int]] = deque()
        self._read: set[str] = set()
        self._depth = 0
        self._instances = 0
        self._values = cache(names.values_in)
        self._traits = TraitReader(reader.unit)

    def key(self, tag: Cursor) -> str:
        """Empty if code cannot name the type."""
        if tag.canonical not in self._keys:
            self._check_limits(tag)
            self._keys[tag.canonical] = key = self._spell(tag)
            if key:
                self._waiting.append((tag, key, self._depth))
        return self._keys[tag.canonical]

    def _check_limits(self, tag: Cursor) -> None:
        check_nesting(sum(1 for _ in names.parents(tag)), tag)
        self._instances += tag.type.get_num_template_arguments() >= 0
        if self._instances > MAX_INSTANCES:
            message = f"the headers use more than {MAX_INSTANCES} template instances"
            raise error(message, location_of(tag.location), "bind fewer headers at once")

    def _spell(self, tag: Cursor) -> str:
        keyword = names.KEYWORDS[tag.kind]
        if names.is_unnamed(tag) or is_oversized(tag.type):
            return ""
        if not self.reader.cpp:
            return f"{keyword} {tag.spelling}" if names.has_tag(tag) else str(tag.spelling)
        spelling = names.canonical_spelling(tag.type)
        if not names.is_nameable(spelling) or names.is_local(tag):
            return ""
        # The keyword gets past a function or a variable of the same name, as C headers have.
        is_hidden = spelling == tag.spelling or tag.spelling in self._values(tag.semantic_parent)
        if is_hidden and names.has_tag(tag):
            return f"{keyword} ::{spelling}"
        return f"::{spelling}"

    def declare(self, tag: Cursor) -> None:
        if not names.is_unnamed(tag):
            self.key(tag)
        elif tag.kind == CursorKind.ENUM_DECL:
            self._read_enum(tag, "")

    def name_after(self, declarator: Cursor, expression: str, place: Place) -> None:
        """Gives a type with no name one, from the field, variable or typedef that introduces it."""
        type_ = declarator.type.get_canonical()
        tag = declared_tag(type_)
        if tag is None or not names.is_unnamed(tag) or self._keys.get(tag.canonical):
            return
        if tag.kind == CursorKind.ENUM_DECL:
            return
        self._check_limits(tag)
        while type_.kind != TypeKind.RECORD:
            expression = f"{expression}[0]"
            type_ = type_.get_pointee() if "ARRAY" not in type_.kind.name else type_.element_type
        # The comma drops any qualifiers of the declarator.
        key = (
            f"__typeof__(((void)0, {expression}))"
            if not self.reader.cpp
            else f"__typeof__({expression})"
        )
        self._keys[tag.canonical] = key
        self._unnamed[tag.canonical] = f"{declarator.spelling}_t", place
        self._waiting.append((tag, key, self._depth))

    def read_waiting(self) -> None:
        while self._waiting:
            tag, key, self._depth = self._waiting.popleft()
            if key not in self._read:
                self._read.add(key)
                tag = tag.get_definition() or tag
                if tag.kind != CursorKind.ENUM_DECL:
                    self._read_record(tag, key)
                elif self._is_offered(tag):
                    self._read_enum(tag, key)

    def place_of(self, tag: Cursor) -> Place:
        if tag.canonical in self._unnamed:
            return self._unnamed[tag.canonical][1]
        outer = names.enclosing_record(tag) if self.reader.cpp else None
        return self.inside(outer) if outer else Place(names.namespace_of(tag))

    def inside(self, record: Cursor) -> Place:
        place = self.place_of(record)
        bindings = {**dict(place.bindings), **self.reader.templates.bindings(record)}
        return Place(
            place.namespace, self.key(record), self._qualified(record, place), (*bindings.items(),)
        )

    def _name(self, tag: Cursor) -> str:
        return self._unnamed[tag.canonical][0] if tag.canonical in self._unnamed else tag.spelling

    def _qualified(self, tag: Cursor, place: Place) -> tuple[str, ...]:
        plain = place.qualify(self._name(tag))
        if tag.type.get_num_template_arguments() < 0:
            return plain
        arguments = [names.argument_text(names.canonical_spelling(tag.type))]
        if request := self.requested.get(self.key(tag)):
            arguments.insert(0, request.written)
        return (*dict.fromkeys(f"{plain[0]}<{each}>" for each in arguments), plain[-1])

    def _is_offered(self, tag: Cursor) -> bool:
        """Whether the library means it to be used: it is in a bound file, and not private."""
        written = tag.specialized_template or tag
        if not self.reader.is_bound(written.get_definition() or written) or names.is_standard(tag):
            return False
        scopes = (tag, *(each for each in names.parents(tag) if each.kind in names.RECORDS))
        return all(each.access_specifier in PUBLIC for each in scopes)

    def _read_enum(self, tag: Cursor, key: str) -> None:
        underlying = self.reader.types.read(tag.enum_type)
        if not isinstance(underlying, Scalar):
            return
        place = self.place_of(tag)
        if not key and not self.reader.first_sight(tag, place):
            return
        constants = [c for c in tag.get_children() if c.kind == CursorKind.ENUM_CONSTANT_DECL]
        mask = 1 if underlying.kind == "bool" else (1 << 8 * underlying.size) - 1
        unsigned = underlying.kind in ("bool", "unsigned")
        members = [
            (c.spelling, c.enum_value & mask if unsigned else c.enum_value) for c in constants
        ]
        identity = self.reader.identity(tag, place, tag.spelling if key else "")
        if not key:
            identity["qualified"] = tuple(n for name, _ in members for n in place.qualify(name))
        if members or key:
            self.reader.declarations.append(
                Enum(
                    key=key,
                    underlying=underlying,
                    scoped=tag.is_scoped_enum(),
                    members=tuple(members),
                    **identity,
                )
            )

    def _read_record(self, tag: Cursor, key: str) -> None:
        reader, type_ = self.reader, tag.type.get_canonical()
        place = self.place_of(tag)
        is_instance = type_.get_num_template_arguments() >= 0
        requested = self.requested.get(key)
        foreign = not requested and not self._is_offered(tag)
        # A base is no further from the written declaration than its class is.
        depth_of_bases = self._depth
        if is_instance and not requested:
            self._depth += 1
            foreign |= self._depth > MAX_INSTANCE_DEPTH
        defined = tag.is_definition() or tag.specialized_template is not None
        lineage = ancestors(type_)
        traits = self._traits.read(key, type_) if defined and lineage is not None else Trait(0)
        identity: dict[str, Any] = reader.identity(tag, place, self._name(tag))
        identity["qualified"] = self._qualified(tag, place)
        if is_instance:
            identity["instance"] = reader.templates.describe(tag, place, requested, foreign)
        if lineage is None and not foreign:
            foreign, reason = True, f"it has more than {MAX_ANCESTORS} base classes"
            reader.declarations.append(Unreadable(of="class", reason=reason, **identity))
        standard = (names.standard_name(each.get_declaration()) for each in lineage or ())
        has_bases = traits and not names.is_standard(tag)
        record = Record(
            key=key,
            keyword=names.KEYWORDS[tag.kind],
            traits=traits,
            bases=self._bases(type_, depth_of_bases) if has_bases else (),
            standard_ancestors=frozenset(filter(None, standard)),
            foreign=foreign,
            unnamed=tag.canonical in self._unnamed,
            size=type_.get_size() if traits else None,
            **identity,
        )
        self.records[key] = record
        position = len(reader.declarations)
        reader.declarations.append(record)
        if traits and not foreign:
            self._read_members(tag, self.inside(tag))
            # Only now are its friends known.
            record = replace(record, item=self._item_type(tag, key))
            self.records[key] = reader.declarations[position] = record

    def _bases(self, type_: Type, depth: int) -> tuple[RecordType, ...]:
        own = [b for b in public_bases(type_) if not names.is_standard(b.get_declaration())]
        depth, self._depth = self._depth, depth
        read = [self.reader.types.read(base) for base in own]
        self._depth = depth
        return tuple(base for base in read if isinstance(base, RecordType))

    def _item_type(self, tag: Cursor, key: str) -> model.Type | None:
        type_, begin = tag.type.get_canonical(), f"bindgen_value<{key}&>().begin()"
        methods = (each.get_methods() for each in (type_, *_standard_bases(type_)))
        if not {"begin", "end"} <= {method.spelling for listed in methods for method in listed}:
            if tag.canonical not in self.ranges:
                return None
            begin = f"begin(bindgen_value<{key}&>())"
        answer = self.reader.unit.ask(f"using {PROBE} = decltype(*{begin});")
        return self.reader.types.read(answer.underlying_typedef_type) if answer else None

    def _read_members(self, tag: Cursor, place: Place) -> None:
        type_ = tag.type.get_canonical()
        self._read_fields(type_, place)
        self._read_standard_bases(type_, place)
        children = list(tag.get_children())
        written = any(child.kind.is_declaration() for child in children)
        if tag.specialized_template is not None and not written:
            self.reader.templates.read_instance_members(tag, place)
            return
        for child in children:
            if child.kind in (CursorKind.CXX_METHOD, CursorKind.CONSTRUCTOR):
                self.add_method(child, child, place)
            elif not child.kind.is_declaration() or child.kind == CursorKind.FIELD_DECL:
                continue
            elif child.access_specifier in PUBLIC or child.kind == CursorKind.FRIEND_DECL:
                self.reader.visit(child, place)

    def _read_standard_bases(self, type_: Type, place: Place) -> None:
        """A standard base has no Python class, so take over what makes it a pair or a range."""
        for base in _standard_bases(type_):
            if names.standard_name(base.get_declaration()) == "pair":
                self._read_fields(base, place)
            for method in base.get_methods():
                if method.spelling == "size" and method.access_specifier in PUBLIC:
                    self.reader.add_function(method, place, doc="")

    def add_method(self, method: Cursor, pattern: Cursor, place: Place) -> None:
        """What is not public matters only to Python subclasses."""
        access = method.access_specifier.name.lower()
        constructor = method.kind == CursorKind.CONSTRUCTOR
        if (
            access == "public"
            or method.is_virtual_method()
            or (constructor and access == "protected")
        ):
            self.reader.first_sight(method, place)
            name = place.class_name if constructor else method.spelling
            self.reader.add_function(method, place, pattern=pattern, name=name, access=access)

    def _read_fields(self, type_: Type, place: Place) -> None:
        for field in type_.get_fields():
            if field.access_specifier not in PUBLIC:
                continue
            if field.type.get_canonical().get_declaration().is_anonymous_record_decl():
                self._read_fields(field.type.get_canonical(), place)
            elif field.spelling:
                self.add_field(field, place)

    def add_field(self, field: Cursor, place: Place) -> None:
        self.name_after(field, f"(({place.owner}*)0)->{field.spelling}", place)
        tag = declared_tag(field.type)
        if tag and tag.kind == CursorKind.ENUM_DECL and names.is_unnamed(tag):
            self._read_enum(tag, "")
        self.reader.declarations.append(
            Field(
                type=self.reader.types.stored(field.type),
                bits=field.get_bitfield_width() if field.is_bitfield() else None,
                **self.reader.identity(field, place),
            )
        )


def _standard_bases(type_: Type) -> list[Type]:
    return [base for base in public_bases(type_) if names.is_standard(base.get_declaration())]
