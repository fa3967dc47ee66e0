"""The scope that a declaration is being read into."""

from __future__ import annotations

from dataclasses import dataclass

from clang.cindex import Cursor

from .._diagnostics import error
from .limits import MAX_NESTING
from .unit import location_of


@dataclass(frozen=True)
class Scope:
    namespace: tuple[str, ...] = ()
    owner: str | None = None
    # The owner's qualified names, as `Declaration.qualified` has them.
    prefixes: tuple[str, ...] = ()
    # In a template's instance, the text for each template parameter and for the class's own name.
    bindings: tuple[tuple[str, str], ...] = ()

    @property
    def class_name(self) -> str:
        return self.prefixes[-1].rpartition("::")[2]

    def qualify(self, name: str) -> tuple[str, ...]:
        if self.prefixes:
            return tuple(f"{prefix}::{name}" for prefix in self.prefixes)
        return ("::".join((*self.namespace, name)),)

    def global_name(self, name: str, cpp: bool = True) -> str:
        """An expression that names a member of this scope from anywhere."""
        if self.owner:
            return f"{scope_name(self.owner)}::{name}"
        return "::".join(("", *self.namespace, name)) if cpp else name


def check_nesting(depth: int, cursor: Cursor) -> None:
    if depth > MAX_NESTING:
        message = f"namespaces and classes are nested more than {MAX_NESTING} deep"
        raise error(message, location_of(cursor.location))


def scope_name(key: str) -> str:
    """A record's key in the form that may stand before `::`."""
    keyword, _, rest = key.partition(" ")
    if keyword in ("struct", "class", "union"):
        return rest
    return f"bindgen_same<{key}>" if key.startswith("__typeof__") else key
