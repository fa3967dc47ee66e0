"""Fills in the templates, which loop and print, and decide nothing."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import jinja2

from .._plan.output import Plan
from .files import MARKER, NOTICE, TEMPLATES, Files, shim_name
from .filters import docstring, indented


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"docstring": docstring, "indented": indented, "literal": repr}
    environment.globals |= {"notice": NOTICE, "marker": MARKER}
    return environment


@cache
def support_files() -> Files:
    root = TEMPLATES / "support"
    paths = [
        path
        for path in sorted(root.rglob("*"))
        if path.suffix in (".py", ".pyi", ".c", ".h", ".hpp", ".typed")
    ]
    return {path.relative_to(root).as_posix(): path.read_text(encoding="utf-8") for path in paths}


def _digest(texts: Iterable[str]) -> int:
    data = "\0".join(texts).encode("utf-8", "surrogateescape")
    return int(hashlib.sha256(data).hexdigest()[:15], 16)


def fingerprint(plan: Plan, files: Files) -> int:
    """Of what the Python files assume of the extension."""
    entries = [*(symbol for symbol, _ in plan.entry_shims), str(plan.entry_count)]
    return _digest([*support_files().values(), files[shim_name(plan.language)], *entries])


def render(plan: Plan, parents: dict[str, int]) -> Files:
    """`parents` has the fingerprint of each package that this one inherits."""

    def print_(template: str, **values: object) -> str:
        return _environment().get_template(f"{template}.j2").render(plan=plan, **values)

    def macros_clashing_with(code: str) -> list[str]:
        words = re.findall(r"\w+", code + support["_native/bindgen_shim.h"])
        return sorted(plan.idle_macros.intersection(words))

    support = support_files()
    files = {
        name: text
        for name, text in support.items()
        if plan.language == "c++" or not name.endswith(".hpp")
    }
    shim_file = shim_name(plan.language)
    files[shim_file] = print_(Path(shim_file).name, macros_clashing_with=macros_clashing_with)
    runtime_version = _digest(support.values())
    own = fingerprint(plan, files)
    files["_native/cdef.h"] = print_("cdef.h")
    files["_native/declarations.h"] = print_("declarations.h")
    files["_native/entries.c"] = print_("entries.c", fingerprint=own)
    files["_loader.py"] = print_(
        "loader.py", fingerprint=own, parents=parents, runtime_version=f"{runtime_version:x}"
    )
    files["_bindings.py"] = print_("bindings.py")
    for path, module in plan.modules.items():
        files["/".join((*path, "__init__.py"))] = print_("module.py", module=module)
    return dict(sorted(files.items()))
