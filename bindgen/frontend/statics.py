"""Finds state that a header gives each translation unit a copy of.

A shim with such a header has to stay one unit, or its functions would see different copies.
"""

from __future__ import annotations

from clang import cindex
from clang.cindex import Cursor, CursorKind, LinkageKind, StorageClass

_FUNCTIONS = (CursorKind.FUNCTION_DECL, CursorKind.FUNCTION_TEMPLATE)


def has_private_state(parent: Cursor) -> bool:
    return any(map(_is_private_state, parent.get_children()))


def _is_private_state(cursor: Cursor) -> bool:
    kind = cursor.kind
    if kind == CursorKind.LINKAGE_SPEC:
        return has_private_state(cursor)
    if kind == CursorKind.NAMESPACE:
        # Even a type is another type in each unit, if its namespace has no name.
        name = "" if cursor.is_anonymous() else cursor.spelling
        return not name or (name not in ("std", "__gnu_cxx") and has_private_state(cursor))
    if kind not in (CursorKind.VAR_DECL, *_FUNCTIONS) or cursor.linkage == LinkageKind.EXTERNAL:
        return False
    if kind == CursorKind.VAR_DECL:
        return not _is_constant(cursor)
    # The intrinsics are thousands of static functions.
    if cursor.location.file and cursor.location.file.name.startswith(
        str(cindex.Config.resource_dir)
    ):
        return False
    return any(map(_is_state_in_function, cursor.walk_preorder()))


def _is_state_in_function(cursor: Cursor) -> bool:
    if cursor.kind == CursorKind.UNEXPOSED_ATTR:
        return any("constructor" in token.spelling for token in cursor.get_tokens())
    if cursor.kind != CursorKind.VAR_DECL:
        return False
    lasts = cursor.storage_class == StorageClass.STATIC or cursor.tls_kind.value
    return bool(lasts) and not _is_constant(cursor)


def _is_constant(variable: Cursor) -> bool:
    """Whether it never changes, and no code runs to initialise it."""
    if any(token.spelling == "constexpr" for token in variable.get_tokens()):
        return True
    runs = any(each.kind == CursorKind.CALL_EXPR for each in variable.walk_preorder())
    return variable.type.get_canonical().is_const_qualified() and not runs
