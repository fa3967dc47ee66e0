"""Prints the shim's checks, and says which standard headers come before the library's."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache

from .._plan.nodes.checks import Check
from .environment import environment
from .files import support_files

# A macro is checked before the shim undefines those that would hide other names.
_MACROS, _OTHERS = "_native/macro_checks.h", "_native/checks.h"


def print_checks(
    checks: Sequence[Check], cpp: bool
) -> tuple[dict[str, str], dict[tuple[str, int], Check]]:
    """The files, and the check on each of their lines."""
    macros = vars(environment().get_template("native/checks.j2").module)
    lines = {name: macros["head"]().splitlines() for name in (_MACROS, _OTHERS)}
    places = {}
    for check in checks:
        name = _MACROS if check.declaration.kind == "macro" else _OTHERS
        for line in macros["Check"](check, cpp).rstrip("\n").split("\n"):
            lines[name].append(line)
            places[name, len(lines[name])] = check
    return {name: "\n".join([*each, ""]) for name, each in lines.items()}, places


@cache
def standard_includes() -> str:
    """Those that every C++ shim starts with."""
    files = support_files()
    names = (name for name in files if name.endswith((".hpp", "/words.h")) and "stream" not in name)
    found = (re.findall(r"^#include <.*>\n", files[name], re.MULTILINE) for name in names)
    return "".join(sorted({line for lines in found for line in lines}))
