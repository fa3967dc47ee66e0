"""Finds the members of a class template's instance that requires-clauses rule out."""

from __future__ import annotations

import re
from collections.abc import Sequence

from clang.cindex import AccessSpecifier, Cursor, CursorKind

from . import libclang
from .scope import scope_name
from .unit import PROBE, Unit

_CALLS = (CursorKind.CALL_EXPR, CursorKind.MEMBER_REF_EXPR)


def passed_over(unit: Unit, methods: Sequence[Cursor], owner: str) -> list[Cursor]:
    """Those that a call with their own parameter types does not reach."""
    declared = [
        each
        for each in methods
        if each.specialized_template is not None
        and each.kind != CursorKind.DESTRUCTOR
        and each.access_specifier == AccessSpecifier.PUBLIC
    ]
    constrained = {each.spelling for each in declared if is_constrained(each.specialized_template)}
    rivals = (each for each in declared if each.spelling in constrained)
    return [each for each in rivals if not _is_reached(unit, each, owner)]


def is_constrained(pattern: Cursor) -> bool:
    declaration = libclang.printed(pattern, terse=True)
    return bool(re.search(r"\).* requires\b", declaration))


def _is_reached(unit: Unit, method: Cursor, owner: str) -> bool:
    """True until the probe is answered, so that the method adds its own probes in this pass."""
    types = (each.type.get_canonical().spelling for each in method.get_arguments())
    arguments = ", ".join(f"bindgen_value<{each}>()" for each in types)
    if method.kind == CursorKind.CONSTRUCTOR:
        callee = f"::new {scope_name(owner)}"
    else:
        reference = "&&" if method.type.get_ref_qualifier().name == "RVALUE" else "&"
        receiver = f"{'const ' * method.is_const_method()}{owner}{reference}"
        callee = f"bindgen_value<{receiver}>().{method.spelling}"
    probe = f"constexpr bool {PROBE} = noexcept({callee}({arguments}));"
    if (answer := unit.ask(probe)) is None:
        return unit.failure(probe) is None
    called = (each.referenced for each in libclang.walk(answer) if each.kind in _CALLS)
    return any(each is not None and each.canonical == method.canonical for each in called)
