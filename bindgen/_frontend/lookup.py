"""Finds the declarations that a macro's text or name refers to."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property

from clang.cindex import Cursor, CursorKind, Type, TypeKind

from . import libclang, names
from .unit import Unit


def _children(scope: Cursor) -> Iterator[Cursor]:
    for child in scope.get_children():
        kind = child.kind
        is_namespace = kind == CursorKind.NAMESPACE
        if kind == CursorKind.LINKAGE_SPEC or (is_namespace and libclang.is_transparent(child)):
            yield from _children(child)
        elif kind.is_declaration():
            yield child


def folded(name: str) -> str:
    """The same for `GValue` and `G_VALUE`, and for `mutex_t` and `MUTEX`."""
    return re.sub(r"_(t|s|st)$|_", "", name).casefold()


class Lookup:
    """It holds cursors, and so lasts for one parse."""

    def __init__(self, unit: Unit, is_bound: Callable[[Cursor], bool]) -> None:
        self._root, self._is_bound = unit.translation_unit.cursor, is_bound
        self._scopes: dict[tuple[str, ...], dict[str, list[Cursor]]] = {}

    def named(self, path: tuple[str, ...]) -> list[Cursor]:
        return self._members(path[:-1]).get(path[-1], [])

    def _members(self, path: tuple[str, ...]) -> dict[str, list[Cursor]]:
        if path not in self._scopes:
            members = defaultdict(list)
            for scope in self.named(path) if path else [self._root]:
                for child in _children(scope):
                    members[child.spelling].append(child)
            self._scopes[path] = members
        return self._scopes[path]

    def struct_named(self, name: str) -> Type | None:
        """The one global struct with this name or a typedef of it, however they are written."""
        found = self._structs.get(folded(name), {})
        return next(iter(found.values())) if len(found) == 1 else None

    def structs_with(self, members: set[str]) -> list[Type]:
        first, *others = (self._owners.get(member, {}) for member in sorted(members))
        return [type_ for key, type_ in first.items() if all(key in each for each in others)]

    def structs_of_length(self, fields: int) -> list[Type]:
        return list(self._by_length.get(fields, {}).values())

    @cached_property
    def _by_length(self) -> dict[int, dict[int, Type]]:
        found: dict[int, dict[int, Type]] = defaultdict(dict)
        for structs in self._structs.values():
            for key, type_ in structs.items():
                if type_.get_declaration().kind == CursorKind.STRUCT_DECL:
                    found[len(list(type_.get_fields()))][key] = type_
        return found

    @cached_property
    def _structs(self) -> dict[str, dict[int, Type]]:
        found: dict[str, dict[int, Type]] = defaultdict(dict)
        for name, cursors in self._members(()).items():
            for cursor in cursors:
                if cursor.kind in (*names.RECORDS, *names.TYPEDEFS) and self._is_bound(cursor):
                    type_ = cursor.type.get_canonical()
                    is_named = not names.is_unnamed(cursor)
                    if type_.kind == TypeKind.RECORD and is_named and type_.get_size() > 0:
                        found[folded(name)][libclang.identity(type_)] = type_
        return found

    @cached_property
    def _owners(self) -> dict[str, dict[int, Type]]:
        """The global structs that have a field of each name."""
        found: dict[str, dict[int, Type]] = defaultdict(dict)
        for structs in self._structs.values():
            for key, type_ in structs.items():
                for field in type_.get_fields():
                    found[field.spelling][key] = type_
        return found
