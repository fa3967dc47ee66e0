"""Turns single cursors into the model's declarations, and collects them in order."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from clang.cindex import Cursor, CursorKind

from .._diagnostics import internal_error
from .._model.declarations import Declaration, Enum, Field, Function, Unreadable, Variable
from .._model.types import Array, EnumType, Pointer, Scalar
from . import libclang, names
from .attributes import count_of, deprecation
from .comments import documentation
from .functions import merged, read_function
from .initialisers import constant_default, dependent_initialiser
from .known_functions import KnownFunctions
from .scope import Scope, scope_name
from .tags import TagTable
from .types import TypeReader, declared_tag, is_exact
from .unit import PROBE, Unit, location_of


def identity_of(cursor: Cursor, scope: Scope, name: str | None = None) -> dict[str, Any]:
    """The fields that every declaration has: its names, its location and its comment."""
    name = cursor.spelling if name is None else name
    return {
        "name": name,
        "qualified": scope.qualify(name),
        "location": location_of(cursor.location),
        "namespace": scope.namespace,
        "owner": scope.owner,
        "doc": documentation(cursor),
        "deprecated": deprecation(cursor),
    }


class Collector:
    def __init__(
        self, unit: Unit, tags: TagTable, types: TypeReader, known: KnownFunctions
    ) -> None:
        self.unit = unit
        self.known = known
        self.tags = tags
        self.types = types
        self.cpp = tags.cpp
        self.declarations: list[Declaration] = []
        # The classes that a free function called `begin` takes.
        self.ranges: set[Cursor | None] = set()
        self._seen: set[tuple[Scope, Cursor]] = set()
        # Each function's index in `declarations`.
        self._positions: dict[tuple[tuple[str, ...], Cursor], int] = {}

    def add(self, declaration: Declaration) -> None:
        self.declarations.append(declaration)

    @contextmanager
    def guarding(self, cursor: Cursor, scope: Scope) -> Iterator[None]:
        """An internal error in the block costs only the declaration that it reads."""
        try:
            yield
        except RecursionError:
            raise
        except Exception as fault:
            reason, name = internal_error(fault), cursor.spelling
            self.add(
                Unreadable(
                    of="declaration",
                    reason=reason,
                    name=name,
                    qualified=scope.qualify(name),
                    location=location_of(cursor.location),
                    namespace=scope.namespace,
                    owner=scope.owner,
                )
            )

    def mark_seen(self, cursor: Cursor, scope: Scope) -> bool:
        """Records the declaration as seen in `scope`, and says whether it was new there."""
        # The key is not the USR, which is the same for conversions to two instances of a template.
        key = scope, cursor.canonical
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new

    def add_function(self, cursor: Cursor, scope: Scope, **overrides: Any) -> None:
        pattern = overrides.pop("pattern", None) or cursor
        bindings = overrides.pop("bindings", {})
        key = self.known.key(cursor, pattern, scope, *bindings.items(), *overrides.items())
        if (function := self.known.find(key, cursor, self.tags, self.types)) is None:
            bindings = dict(scope.bindings) | bindings
            function = self._read_function(cursor, pattern, scope, bindings, overrides)
            self.known.add(key, function)
        if function.owner is None:
            self._positions.setdefault((scope.namespace, cursor.canonical), len(self.declarations))
        self.add(function)
        if function.name == "begin" and not scope.owner:
            self.ranges |= {declared_tag(each.type) for each in cursor.get_arguments()}

    def _read_function(
        self,
        cursor: Cursor,
        pattern: Cursor,
        scope: Scope,
        bindings: dict[str, str],
        overrides: dict[str, Any],
    ) -> Function:
        name = overrides.pop("name", cursor.spelling)
        callee = name if scope.owner else f"({scope.global_name(name, self.cpp)})"
        if cursor.kind == CursorKind.CONVERSION_FUNCTION:
            result = self.types.read(cursor.result_type)
            name, callee = f"operator {result}", f"operator bindgen::Same<{result}>"
        identity = identity_of(pattern, scope, name)
        identity |= {"callee": callee, "has_exact_type": is_exact(cursor), **overrides}
        return read_function(
            self.types, cursor, pattern=pattern, bindings=bindings, cpp=self.cpp, **identity
        )

    def merge_redeclaration(self, cursor: Cursor, scope: Scope) -> None:
        position = self._positions.get((scope.namespace, cursor.canonical))
        if position is not None:
            self.add_function(cursor, scope)
            later, first = self.declarations.pop(), self.declarations[position]
            assert isinstance(first, Function) and isinstance(later, Function)
            if len(first.parameters) == len(later.parameters):
                self.declarations[position] = merged(first, later)

    def add_method(self, method: Cursor, pattern: Cursor, scope: Scope) -> None:
        """Adds a public method, or one that a Python subclass needs for its overrides."""
        access = method.access_specifier.name.lower()
        constructor = method.kind == CursorKind.CONSTRUCTOR
        if (
            access == "public"
            or method.is_virtual_method()
            or (constructor and access == "protected")
        ):
            self.mark_seen(method, scope)
            name = scope.class_name if constructor else method.spelling
            with self.guarding(pattern, scope):
                self.add_function(method, scope, pattern=pattern, name=name, access=access)

    def add_variable(self, typed: Cursor, written: Cursor, scope: Scope, **overrides: Any) -> None:
        type_ = self.types.stored(typed.type)
        constant = type_.const and isinstance(type_, Scalar | EnumType)
        fields = identity_of(written, scope)
        fields["expression"] = scope.global_name(written.spelling, self.cpp)
        fields["has_exact_type"] = is_exact(typed)
        if typed.kind == CursorKind.ENUM_CONSTANT_DECL:
            type_ = replace(type_, const=True)
        fields |= {"type": type_, "value": libclang.evaluate(typed) if constant else None}
        self.add(Variable(**(fields | overrides)))

    def add_enumerator(self, constant: Cursor, scope: Scope) -> None:
        """Adds one that a using-declaration brings into `scope`."""
        value = self._enumerator_value(constant, scope.global_name(constant.spelling))
        self.add_variable(constant, constant, scope, value=value)

    def _enumerator_value(self, constant: Cursor, expression: str) -> int:
        underlying = self.types.read(constant.semantic_parent.enum_type)
        assert isinstance(underlying, Scalar)
        value, bits = int(constant.enum_value), 8 * underlying.size
        if bits > 64:
            # libclang gives only the low half.
            shifted = f"(unsigned long long)((unsigned __int128){expression} >> 64)"
            answer = self.unit.ask(f"static const unsigned long long {PROBE} = {shifted};")
            high = int(libclang.evaluate(answer) or 0) if answer else 0
            value = (high - (high >> 63 << 64) << 64) + value % (1 << 64)
        if underlying.kind in ("bool", "unsigned"):
            return value % (2 if underlying.kind == "bool" else 1 << bits)
        return value

    def add_field(self, field: Cursor, scope: Scope) -> None:
        self.tags.name_after(field, f"(({scope.owner}*)0)->{field.spelling}", scope)
        tag = declared_tag(field.type)
        if tag and tag.kind == CursorKind.ENUM_DECL and names.is_unnamed(tag):
            self.add_enum(tag, "")
        self.add(
            Field(
                type=(type_ := self.types.stored(field.type)),
                default=constant_default(field, type_),
                bits=field.get_bitfield_width() if field.is_bitfield() else None,
                counted_by=count_of(field) if isinstance(type_, Pointer | Array) else None,
                has_exact_type=is_exact(field),
                initialiser=dependent_initialiser(field, dict(scope.bindings)),
                **identity_of(field, scope),
            )
        )

    def add_enum(self, tag: Cursor, key: str) -> None:
        """`key` is empty for an unnamed enum."""
        underlying = self.types.read(tag.enum_type)
        if not isinstance(underlying, Scalar):
            return
        scope = self.tags.scope_of(tag)
        if not key and not self.mark_seen(tag, scope):
            return
        constants = [c for c in tag.get_children() if c.kind == CursorKind.ENUM_CONSTANT_DECL]
        prefix = f"{scope_name(key)}::" if key and self.cpp else scope.global_name("", self.cpp)
        members = [(c.spelling, self._enumerator_value(c, prefix + c.spelling)) for c in constants]
        identity = identity_of(tag, scope, tag.spelling if key else "")
        if not key:
            identity["qualified"] = tuple(n for name, _ in members for n in scope.qualify(name))
        if members or key:
            self.add(
                Enum(
                    key=key,
                    underlying=underlying,
                    scoped=tag.is_scoped_enum(),
                    members=tuple(members),
                    **identity,
                )
            )
