"""Finds state that a header gives each translation unit a copy of.

A shim with such a header has to stay one unit, or its functions would see different copies.
"""

from __future__ import annotations

from clang import cindex
from clang.cindex import Cursor, CursorKind, LinkageKind, StorageClass, TypeKind

from . import libclang

_FUNCTIONS = (CursorKind.FUNCTION_DECL, CursorKind.FUNCTION_TEMPLATE)
_NUMBERS = range(TypeKind.BOOL.value, TypeKind.NULLPTR.value + 1)


def has_private_state(root: Cursor) -> bool:
    waiting = list(root.get_children())
    while waiting:
        cursor = waiting.pop()
        if cursor.kind not in (CursorKind.NAMESPACE, CursorKind.LINKAGE_SPEC):
            if _is_private_state(cursor):
                return True
        elif cursor.kind == CursorKind.NAMESPACE and cursor.is_anonymous():
            # In an anonymous namespace, even a type differs from unit to unit.
            return True
        elif cursor.spelling not in ("std", "__gnu_cxx"):
            waiting += cursor.get_children()
    return False


def _is_private_state(cursor: Cursor) -> bool:
    if cursor.linkage in (LinkageKind.EXTERNAL, LinkageKind.INVALID, LinkageKind.NO_LINKAGE):
        return False
    if cursor.kind not in _FUNCTIONS:
        return not _is_literal_constant(cursor)
    # clang's own headers are skipped: their intrinsics are thousands of static functions.
    file = cursor.location.file
    if file and file.name.startswith(str(cindex.Config.resource_dir)):
        return False
    parts = libclang.walk(cursor)
    return any(map(_is_state_in_function, parts)) or _takes_private_address(parts)


def _is_state_in_function(cursor: Cursor) -> bool:
    if cursor.kind == CursorKind.UNEXPOSED_ATTR:
        return any("constructor" in token.spelling for token in cursor.get_tokens())
    if cursor.kind != CursorKind.VAR_DECL:
        return False
    is_static = cursor.storage_class == StorageClass.STATIC or cursor.tls_kind.value
    return bool(is_static) and not _is_literal_constant(cursor)


def _takes_private_address(parts: list[Cursor]) -> bool:
    """Whether a static function is named other than to call it. Its address differs by unit."""

    def count(kind: CursorKind) -> int:
        named = (part.referenced for part in parts if part.kind == kind)
        return sum(
            each is not None and each.kind in _FUNCTIONS and each.linkage == LinkageKind.INTERNAL
            for each in named
        )

    return count(CursorKind.DECL_REF_EXPR) > count(CursorKind.CALL_EXPR)


def _is_literal_constant(variable: Cursor) -> bool:
    """Whether `variable` is a constant number or text, or an array of those.

    Any other constant may be identified by its address, or hold mutable state.
    """
    type_ = variable.type.get_canonical()
    is_const = type_.is_const_qualified()
    while type_.kind in (TypeKind.CONSTANTARRAY, TypeKind.INCOMPLETEARRAY):
        type_ = type_.element_type.get_canonical()
    if type_.kind == TypeKind.POINTER:
        is_literal = type_.get_pointee().spelling == "const char"
    else:
        is_literal = type_.kind == TypeKind.ENUM or type_.kind.value in _NUMBERS
    has_call = any(each.kind == CursorKind.CALL_EXPR for each in libclang.walk(variable))
    if has_call and not any(token.spelling == "constexpr" for token in variable.get_tokens()):
        return False
    return bool(is_const and is_literal)
