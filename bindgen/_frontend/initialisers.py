"""Reads the default member initialisers that depend on other members."""

from __future__ import annotations

from clang.cindex import Cursor

from . import libclang, names
from .functions import qualified_text


def dependent_initialiser(field: Cursor, bindings: dict[str, str]) -> str | None:
    """What follows the field's name in its declaration, if that uses the rest of the object."""
    written = _as_written(field)
    last = [*written.get_children()][-1:]
    if not last or not last[0].kind.is_expression():
        return None
    declarator = libclang.printed(written, initialisers=False)
    text = " ".join(libclang.printed(written).removeprefix(declarator).splitlines()).strip()
    # clang prints the `this` that the header leaves out.
    is_dependent = names.substitute(text, {"this": ""}) != text
    return qualified_text(text, last[0], bindings) if is_dependent else None


def _as_written(field: Cursor) -> Cursor:
    """An instance of a template has no initialisers until they are used."""
    template = field.semantic_parent.specialized_template
    members = (template.get_definition() or template).get_children() if template else ()
    return next((each for each in members if each.location == field.location), field)
