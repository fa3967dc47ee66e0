"""String constants. libclang's own evaluation of them stops at the first NUL."""

from __future__ import annotations

import ast

from clang.cindex import Cursor, CursorKind

_TRANSPARENT = (CursorKind.PAREN_EXPR, CursorKind.UNEXPOSED_EXPR)


def unwrapped(expression: Cursor) -> Cursor:
    """`expression` without its parentheses and implicit conversions."""
    while expression.kind in _TRANSPARENT and len(inner := list(expression.get_children())) == 1:
        expression = inner[0]
    return expression


def string_value(expression: Cursor) -> bytes | None:
    """The bytes of an expression that is nothing but a narrow string literal."""
    expression = unwrapped(expression)
    text = expression.spelling.removeprefix("u8")
    if expression.kind != CursorKind.STRING_LITERAL or not text.startswith('"'):
        return None
    # clang prints one joined ASCII literal, with only escapes that Python has too.
    return bytes(ast.literal_eval(f"b{text}"))
