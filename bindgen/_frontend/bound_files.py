"""Decides which files' declarations are bound."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable
from fnmatch import fnmatch
from functools import cache
from pathlib import Path

from clang.cindex import Cursor, CursorKind

from .. import _toolchain as toolchain
from .._preprocessor import MAIN_FILE
from .._preset.settings import Settings
from .unit import Unit, location_of
from .view import PLATFORM_HEADER


def bound_cursors(unit: Unit, settings: Settings) -> Callable[[Cursor], bool]:
    """A test of whether a declaration stands in a bound file."""
    files = _bound_files(unit, settings)
    is_bound = cache(lambda name: os.path.realpath(name) in files)

    def test(cursor: Cursor) -> bool:
        if not cursor.location.file:
            return False
        file = location_of(cursor.location).file
        return not unit.precedes_library(cursor) if file == MAIN_FILE else is_bound(file)

    return test


def _bound_files(unit: Unit, settings: Settings) -> set[str]:
    """Real paths of the named headers, and of the library's own headers that they include."""
    real = cache(os.path.realpath)
    system = [str(folder) for folder in toolchain.compiler(unit.source.language).include_dirs]
    includes: dict[str, list[tuple[str, Cursor]]] = defaultdict(list)
    for cursor in unit.translation_unit.cursor.get_children():
        if cursor.kind == CursorKind.INCLUSION_DIRECTIVE and cursor.location.file:
            includer = real(location_of(cursor.location).file)
            includes[includer].append((real(cursor.get_included_file().name), cursor))

    named = [real(path) for path in unit.source.paths]
    folders = {os.path.dirname(path) for path in named} - set(system)
    roots = [*settings.scope_roots, *unit.source.search_path]
    globs = [os.path.join(real(root), glob) for glob in settings.module.scope for root in roots]
    globs = [os.path.normpath(glob) for glob in globs]
    every = {included for listed in includes.values() for included, _ in listed}
    waiting = [*named, *(path for path in every if any(fnmatch(path, glob) for glob in globs))]
    bound = {real(MAIN_FILE)}
    while waiting:
        if (path := waiting.pop()) in bound:
            continue
        bound.add(path)
        for included, directive in includes[path]:
            # The platform's headers are not bound, even where a library includes them with quotes.
            from_platform = PLATFORM_HEADER.fullmatch(directive.spelling) and any(
                included == real(os.path.join(root, directive.spelling)) for root in system
            )
            quoted = any(token.spelling.startswith('"') for token in directive.get_tokens())
            nearby = any(Path(included).is_relative_to(folder) for folder in folders)
            if (quoted or nearby) and not from_platform:
                waiting.append(included)
    return bound
