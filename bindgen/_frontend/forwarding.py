"""The function pointers that a template's parameter may be, going by where its body passes it."""

from __future__ import annotations

from collections.abc import Iterator

from clang.cindex import AccessSpecifier, Cursor, CursorKind, Type, TypeKind

from . import libclang, names
from .functions import parameter_cursors

_FUNCTIONS = (CursorKind.CONSTRUCTOR, CursorKind.FUNCTION_DECL, CursorKind.CXX_METHOD)


def forwarded_function_pointers(template: Cursor, place: int) -> list[str]:
    """What the overloads of one call take, if that call is the parameter's only use."""
    definition = template.get_definition()
    if definition is None:
        return []
    parameter = list(parameter_cursors(definition))[place]
    nodes = libclang.walk(definition)
    uses = [e for e in nodes if e.kind == CursorKind.DECL_REF_EXPR and e.referenced == parameter]
    found = []
    for call in (each for each in nodes if len(uses) == 1 and each.kind == CursorKind.CALL_EXPR):
        callee, arguments = _parts(call)
        for position in (n for n, each in enumerate(arguments) if each.extent == uses[0].extent):
            for overload in _overloads(callee):
                types = [each.type.get_canonical() for each in overload.get_arguments()]
                if len(types) >= len(arguments) and _is_function_pointer(types[position]):
                    found.append(names.canonical_spelling(types[position]))
    return list(dict.fromkeys(found))


def _is_function_pointer(type_: Type) -> bool:
    is_pointer = type_.kind == TypeKind.POINTER
    return bool(is_pointer and type_.get_pointee().kind == TypeKind.FUNCTIONPROTO)


def _parts(call: Cursor) -> tuple[Cursor | None, list[Cursor]]:
    """What names the class or the function, and the arguments."""
    children = list(call.get_children())
    arguments = [each for each in children if each.kind.is_expression()]
    if len(arguments) < len(children):
        return children[-len(arguments) - 1], arguments
    return next(iter(children), None), arguments[1:]


def _overloads(callee: Cursor | None) -> Iterator[Cursor]:
    if callee and callee.kind == CursorKind.TYPE_REF:
        members = callee.type.get_canonical().get_declaration().get_children()
        yield from (
            each
            for each in members
            if each.kind == CursorKind.CONSTRUCTOR
            and each.access_specifier == AccessSpecifier.PUBLIC
        )
    elif callee:
        for name in (callee, *callee.get_children()):
            named = name.referenced
            if named and named.kind == CursorKind.OVERLOADED_DECL_REF:
                yield from (e for e in libclang.used_declarations(name) if e.kind in _FUNCTIONS)
            elif named and named.kind in _FUNCTIONS:
                yield named
