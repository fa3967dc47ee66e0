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
    known = vars(type_.translation_unit).setdefault("sizes", {})
    return _size(type_, known, MAX_NESTING) is None


def _size(type_: Type, known: dict[int, tuple[int, int]], room: int) -> tuple[int, int] | None:
    """How many parts it has, and how many levels below it. None past a limit."""
    type_ = type_.get_canonical()
    if (key := type_.data[0] or 0) not in known:
        count, depth = 1, 0
        for part in _parts(type_):
            if not room or (size := _size(part, known, room - 1)) is None:
                return None
            count, depth = count + size[0], max(depth, size[1] + 1)
        known[key] = count, depth
    count, depth = known[key]
    return known[key] if count <= MAX_TYPE_PARTS and depth <= room else None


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
