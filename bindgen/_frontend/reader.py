"""Walks the bound headers once, and collects their declarations."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import chain
from typing import Any

from clang.cindex import Cursor, CursorKind, TypeKind

from .._diagnostics import BindgenError, Location
from .._model.declarations import Alias, Declaration, Function, Model, Unreadable, Variable
from .._model.types import EnumType, Scalar
from .._preset.headers import Source
from .._preset.rules import Rules
from .._preset.settings import Settings
from . import libclang, names
from .comments import documentation
from .confinement import confined
from .functions import read_function
from .macro_table import Macro, bound_macros
from .macros import MacroReader
from .place import Place, check_nesting
from .scope import bound_cursors
from .statics import has_private_state
from .tags import TagReader
from .templates import TEMPLATES, TemplateReader, is_template
from .types import TypeReader, declared_tag
from .unit import PROBE, Unit, location_of


def read_headers(
    settings: Settings, sources: Iterable[Source], rules: Rules
) -> tuple[Model, Source]:
    libclang.load()
    first = next(sources := iter(sources))
    header = Location(str(first.paths[0])) if first.paths else settings.where("cpp")
    return confined(lambda: _read(settings, chain([first], sources), rules), header)


def _read(settings: Settings, sources: Iterable[Source], rules: Rules) -> tuple[Model, Source]:
    unit = _parse(settings, sources)
    is_bound = bound_cursors(unit, settings)
    macros = bound_macros(unit, is_bound)
    files = unit.included_files()
    private = has_private_state(unit.translation_unit.cursor)
    while True:
        model = Reader(unit, is_bound, rules).read(macros)
        if not unit.answer_questions():
            return replace(model, files=files, has_private_state=private), unit.source


def _parse(settings: Settings, sources: Iterable[Source]) -> Unit:
    """A `.h` file is C unless it parses only as C++."""
    failures = []
    for source in sources:
        try:
            return Unit(source, settings.where("cpp"))
        except BindgenError as failure:
            failures.append(failure)
    # The language that has less to object to is the one the header was written in.
    raise min(reversed(failures), key=lambda failure: len(failure.problems))


class Reader:
    def __init__(self, unit: Unit, is_bound: Callable[[Cursor], bool], rules: Rules) -> None:
        self.unit = unit
        self.rules = rules
        self.cpp = unit.source.language == "c++"
        self.is_bound = is_bound
        self.tags = TagReader(self)
        self.types = TypeReader(unit.source.language, self.tags.key)
        self.templates = TemplateReader(self)
        self.declarations: list[Declaration] = []
        self._seen: set[tuple[Place, Cursor]] = set()
        self._positions: dict[tuple[tuple[str, ...], Cursor], int] = {}

    def read(self, macros: Iterable[Macro]) -> Model:
        self._walk(self.unit.translation_unit.cursor, Place())
        globals_ = {
            each.name: each
            for each in self.declarations
            if isinstance(each, Function | Variable) and not each.namespace and not each.owner
        }
        self.declarations += MacroReader(self.unit, self.types, self.rules, globals_).read(macros)
        self.tags.read_waiting()
        self.templates.check_requests()
        language = self.unit.source.language
        return Model(language, tuple(self.declarations), self.tags.records)

    def _walk(self, parent: Cursor, place: Place) -> None:
        check_nesting(len(place.namespace), parent)
        for cursor in parent.get_children():
            kind = cursor.kind
            if kind == CursorKind.LINKAGE_SPEC:
                self._walk(cursor, place)
            elif kind == CursorKind.NAMESPACE:
                # A bound file may be included inside another file's namespace, but not in std.
                if not self.unit.is_probe(cursor) and cursor.spelling not in ("std", "__gnu_cxx"):
                    inner = () if libclang.is_transparent(cursor) else (cursor.spelling,)
                    self._walk(cursor, Place((*place.namespace, *inner)))
            elif kind.is_declaration() and self.is_bound(cursor) and not self.unit.is_probe(cursor):
                # The definition of a member, outside its class, adds nothing.
                outer = cursor.semantic_parent
                if kind in names.KEYWORDS or outer.kind not in (*names.RECORDS, *TEMPLATES):
                    self.visit(cursor, place)

    def identity(self, cursor: Cursor, place: Place, name: str | None = None) -> dict[str, Any]:
        name = cursor.spelling if name is None else name
        return {
            "name": name,
            "qualified": place.qualify(name),
            "location": location_of(cursor.location),
            "namespace": place.namespace,
            "owner": place.owner,
            "doc": documentation(cursor),
        }

    def first_sight(self, cursor: Cursor, place: Place) -> bool:
        # Not by USR, which is the same for conversions to two instances of a template.
        key = place, cursor.canonical
        fresh = key not in self._seen
        self._seen.add(key)
        return fresh

    def visit(self, cursor: Cursor, place: Place) -> None:
        """Reads one declaration of a namespace, or a public one of an ordinary class."""
        kind = cursor.kind
        if kind == CursorKind.ENUM_DECL and cursor.type.kind == TypeKind.INVALID:
            self._using_enum(cursor, place)
        elif kind in names.KEYWORDS:
            self.tags.declare(cursor)
        elif kind == CursorKind.USING_DECLARATION:
            self._using(cursor, place)
        elif kind == CursorKind.FRIEND_DECL:
            self._friend(cursor, place)
        elif kind == CursorKind.USING_DIRECTIVE:
            identity = self.identity(cursor, place, "")
            self.declarations.append(Alias(target=_namespace_named(cursor), **identity))
        elif not self.first_sight(cursor, place):
            if kind == CursorKind.FUNCTION_DECL:
                self._redeclare(cursor, place)
        elif is_template(cursor):
            self.templates.read(cursor, place)
        elif kind in names.FUNCTIONS:
            if cursor.get_num_template_arguments() <= 0:
                self.add_function(cursor, place)
        elif kind == CursorKind.VAR_DECL:
            self.tags.name_after(cursor, place.reach(cursor.spelling, self.cpp), place)
            self.add_variable(cursor, cursor, place)
        elif kind in names.TYPEDEFS:
            self._typedef(cursor, place)
        elif kind == CursorKind.NAMESPACE_ALIAS:
            path = _namespace_named(cursor)
            self.declarations.append(Alias(target=path, **self.identity(cursor, place)))

    def _redeclare(self, cursor: Cursor, place: Place) -> None:
        """A later declaration may add parameter names, defaults and a comment."""
        position = self._positions.get((place.namespace, cursor.canonical))
        if position is not None:
            self.add_function(cursor, place)
            later, first = self.declarations.pop(), self.declarations[position]
            assert isinstance(first, Function) and isinstance(later, Function)
            if len(first.parameters) == len(later.parameters):
                parameters = tuple(
                    replace(old, name=old.name or new.name, default=old.default or new.default)
                    for old, new in zip(first.parameters, later.parameters, strict=True)
                )
                doc = first.doc or later.doc
                self.declarations[position] = replace(first, parameters=parameters, doc=doc)

    def add_function(self, cursor: Cursor, place: Place, **overrides: Any) -> None:
        pattern = overrides.pop("pattern", None) or cursor
        bindings = {**dict(place.bindings), **overrides.pop("bindings", {})}
        name = overrides.pop("name", cursor.spelling)
        callee = name if place.owner else f"({place.reach(name, self.cpp)})"
        if cursor.kind == CursorKind.CONVERSION_FUNCTION:
            result = self.types.read(cursor.result_type)
            name, callee = f"operator {result}", f"operator bindgen::Same<{result}>"
        identity = self.identity(pattern, place, name)
        identity |= {"callee": callee, **overrides}
        self._positions.setdefault((place.namespace, cursor.canonical), len(self.declarations))
        self.declarations.append(
            read_function(
                self.types, cursor, pattern=pattern, bindings=bindings, cpp=self.cpp, **identity
            )
        )
        if name == "begin" and not place.owner:
            self.tags.ranges |= {declared_tag(each.type) for each in cursor.get_arguments()}

    def add_variable(self, typed: Cursor, written: Cursor, place: Place, **overrides: Any) -> None:
        type_ = self.types.stored(typed.type)
        constant = type_.const and isinstance(type_, Scalar | EnumType)
        fields = self.identity(written, place)
        fields["expression"] = place.reach(written.spelling, self.cpp)
        if typed.kind == CursorKind.ENUM_CONSTANT_DECL:
            type_ = replace(type_, const=True)
        fields |= {"type": type_, "value": libclang.evaluate(typed) if constant else None}
        self.declarations.append(Variable(**(fields | overrides)))

    def _typedef(self, cursor: Cursor, place: Place) -> None:
        self.tags.name_after(cursor, f"(*({place.reach(cursor.spelling, self.cpp)}*)0)", place)
        target = self.types.read(cursor.underlying_typedef_type)
        tag = declared_tag(cursor.underlying_typedef_type)
        # `typedef struct x {...} x` declares one thing, not two.
        same_scope = tag is not None and names.namespace_of(tag) == place.namespace
        if not (tag and same_scope and tag.spelling == cursor.spelling and not place.owner):
            self.declarations.append(Alias(target=target, **self.identity(cursor, place)))

    def _friend(self, cursor: Cursor, place: Place) -> None:
        for friend in cursor.get_children():
            outside = replace(place, owner=None, prefixes=())
            plain = (
                friend.kind == CursorKind.FUNCTION_DECL and friend.get_num_template_arguments() <= 0
            )
            if plain and self.first_sight(friend, outside):
                self.add_function(friend, outside, role="friend", callee=friend.spelling)

    def _using_enum(self, cursor: Cursor, place: Place) -> None:
        """libclang shows `using enum E` as an enum with no type, and does not say which."""
        written = "".join(token.spelling for token in list(cursor.get_tokens())[2:])
        answer = self.unit.ask(names.in_namespace(place.namespace, f"using {PROBE} = {written};"))
        enum = declared_tag(answer.underlying_typedef_type) if answer else None
        for constant in enum.get_definition().get_children() if enum else ():
            if constant.kind == CursorKind.ENUM_CONSTANT_DECL:
                self.add_variable(constant, constant, place, value=constant.enum_value)

    def _using(self, cursor: Cursor, place: Place) -> None:
        for used in libclang.used_declarations(cursor):
            if not self.first_sight(used, place):
                continue
            identity = self.identity(cursor, place, used.spelling)
            if used.kind == CursorKind.CONSTRUCTOR:
                if used.access_specifier.name == "PUBLIC" and not _is_special(used):
                    self.add_function(used, place, name=place.class_name)
            elif used.kind in names.FUNCTIONS:
                self.add_function(used, place)
            elif used.kind == CursorKind.VAR_DECL:
                self.add_variable(used, used, place)
            elif used.kind == CursorKind.FIELD_DECL:
                self.tags.add_field(used, place)
            elif used.kind == CursorKind.ENUM_CONSTANT_DECL:
                self.add_variable(used, used, place, value=used.enum_value)
            elif used.kind in names.KEYWORDS or used.kind in names.TYPEDEFS:
                self.declarations.append(Alias(target=self.types.read(used.type), **identity))
            elif is_template(used) and not names.is_standard(used):
                self.templates.read(used, place)
            elif self.first_sight(cursor, place):  # One row, however many overloads it names.
                reason = "a using-declaration of something that has no binding"
                self.declarations.append(
                    Unreadable(of="alias", reason=reason, harmless=True, **identity)
                )


def _namespace_named(cursor: Cursor) -> tuple[str, ...]:
    """The target of a namespace alias or a using-directive."""
    while cursor.kind != CursorKind.NAMESPACE:
        cursor = list(cursor.get_children())[-1].referenced
    inner = () if libclang.is_transparent(cursor) else (cursor.spelling,)
    return (*names.namespace_of(cursor), *inner)


def _is_special(constructor: Cursor) -> bool:
    return bool(constructor.is_copy_constructor() or constructor.is_move_constructor())
