"""Keeps the functions that one pass has read for the next, whose parse has other cursors."""

from __future__ import annotations

from collections.abc import Hashable

from clang.cindex import Cursor

from .._model.declarations import Function
from .._model.types import EnumType, RecordType
from . import libclang
from .forwarding import forwarded_function_pointers
from .functions import parameter_cursors
from .sizes import is_oversized
from .tags import TagTable
from .types import TypeReader
from .unit import file_name


class KnownFunctions:
    def __init__(self) -> None:
        # Each with the keys of the tags that it mentions.
        self._functions: dict[Hashable, tuple[Function, frozenset[str]]] = {}
        self._forwarded: dict[Hashable, list[str]] = {}

    def forwarded(self, template: Cursor, place: int) -> list[str]:
        """Only the first parse has the body that shows these function pointers."""
        key = file_name(template.location.file), template.location.offset, place
        if key not in self._forwarded:
            self._forwarded[key] = forwarded_function_pointers(template, place)
        return self._forwarded[key]

    @staticmethod
    def key(cursor: Cursor, pattern: Cursor, *context: Hashable) -> Hashable:
        """The type is part of it, since a probe may settle an `auto` result or a `noexcept`."""
        type_, place = cursor.type.get_canonical(), pattern.location
        spelling = "" if is_oversized(type_) else type_.spelling
        file = file_name(place.file)
        return file, place.offset, cursor.spelling, spelling, libclang.is_invalid(cursor), *context

    def add(self, key: Hashable, function: Function) -> None:
        types = (function.result, *(each.type for each in function.parameters))
        parts = (part for type_ in types for part in type_.walk())
        tags = frozenset(each.key for each in parts if isinstance(each, RecordType | EnumType))
        self._functions[key] = function, tags

    def find(
        self, key: Hashable, cursor: Cursor, tags: TagTable, types: TypeReader
    ) -> Function | None:
        """Queues the tags that it mentions, as reading it would."""
        function, mentioned = self._functions.get(key, (None, frozenset()))
        if not mentioned <= tags.queued:
            for parameter in parameter_cursors(cursor):
                types.read(parameter.type)
            types.read(cursor.result_type)
        return function
