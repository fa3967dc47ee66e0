"""Measures types and hierarchies, and stops at the limit however large they are."""

from __future__ import annotations

from collections.abc import Iterator

from clang.cindex import AccessSpecifier, Type, TypeKind

from . import libclang
from .limits import MAX_ANCESTORS, MAX_NESTING, MAX_TYPE_PARTS

ARRAYS = (TypeKind.CONSTANTARRAY, TypeKind.INCOMPLETEARRAY, TypeKind.VARIABLEARRAY)
INDIRECT = (TypeKind.POINTER, TypeKind.LVALUEREFERENCE, TypeKind.RVALUEREFERENCE)
PUBLIC = (AccessSpecifier.PUBLIC, AccessSpecifier.INVALID)
# A container's default policies repeat its other arguments, and clang does not spell them.
DEFAULT_POLICIES = {"allocator", "char_traits", "less", "hash", "equal_to", "default_delete"}


def is_oversized(type_: Type) -> bool:
    """Whether `type_` is too deep or too long to spell."""
    # The cache is kept on the translation unit, since its keys hold only for that parse.
    known = vars(type_.translation_unit).setdefault("oversized", {})
    if (key := libclang.identity(type_)) not in known:
        count, depth, level = 0, 0, [type_]
        while level and depth <= MAX_NESTING and count + len(level) <= MAX_TYPE_PARTS:
            count, depth = count + len(level), depth + 1
            level = [part for each in level for part in _parts(each.get_canonical())]
        known[key] = bool(level)
    return bool(known[key])


def _parts(type_: Type) -> Iterator[Type]:
    kind = type_.kind
    if kind in INDIRECT or kind == TypeKind.MEMBERPOINTER:
        yield type_.get_pointee()
    elif kind in ARRAYS:
        yield type_.element_type
    elif kind == TypeKind.FUNCTIONPROTO:
        yield from (type_.get_result(), *type_.argument_types())
    elif kind == TypeKind.RECORD:
        for index in range(type_.get_num_template_arguments()):
            argument = type_.get_template_argument_type(index)
            is_type = argument.kind != TypeKind.INVALID
            if is_type and argument.get_declaration().spelling not in DEFAULT_POLICIES:
                yield argument


def public_bases(type_: Type) -> list[Type]:
    public = (base for base in type_.get_bases() if base.access_specifier in PUBLIC)
    return [base.type.get_canonical() for base in public]


def ancestors(type_: Type) -> list[Type] | None:
    """A class's public bases at any depth, each once; None if there are too many."""
    found: dict[int, Type] = {}
    waiting = public_bases(type_)
    while waiting and len(found) <= MAX_ANCESTORS:
        if (key := libclang.identity(base := waiting.pop())) not in found:
            found[key] = base
            waiting += public_bases(base)
    return list(found.values()) if len(found) <= MAX_ANCESTORS else None
