"""Decides which files' declarations are bound."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatch
from functools import cache
from pathlib import Path

from clang.cindex import Cursor, CursorKind

from .. import _toolchain as toolchain
from .._preprocessor import MAIN_FILE
from .._preset.settings import Settings
from . import names
from .automatic import has_automatic_rule
from .limits import MAX_RELATED_HEADERS
from .sizes import PUBLIC, ancestors
from .unit import Unit, file_name, location_of
from .view import PLATFORM_HEADER

_CLASSES = (
    *names.RECORDS,
    CursorKind.CLASS_TEMPLATE,
    CursorKind.CLASS_TEMPLATE_PARTIAL_SPECIALIZATION,
)
_PRIVATE_FOLDERS = {"detail", "details", "impl", "internal", "private"}
_NOT_CODE = re.compile(rb"/\*.*?\*/|//[^\n]*|^[ \t]*#(?:\\\r?\n|[^\n])*", re.DOTALL | re.MULTILINE)


@cache
def _real(path: str | Path) -> str:
    return os.path.realpath(path)


class BoundCursors:
    """A test of whether a declaration stands in a bound file, or in a base of a bound class."""

    def __init__(self, unit: Unit, settings: Settings) -> None:
        self._unit = unit
        self.files = _bound_files(unit, settings)
        # Where those bases lie in each other file. Offsets hold from one parse to the next.
        self._bases: dict[str, list[range]] = defaultdict(list)
        declarations = list(filter(self, _declarations(unit.translation_unit.cursor)))
        # The files that declare anything but macros.
        self.declaring = {_real(location_of(each.location).file) for each in declarations}
        self.declaring.discard(_real(MAIN_FILE))
        if unit.source.language == "c++":
            self._add_bases(declarations)

    def __call__(self, cursor: Cursor) -> bool:
        location = cursor.location
        if (found := location.file) is None:
            return False
        if (file := file_name(found)) == MAIN_FILE:
            return not self._unit.precedes_library(cursor)
        return _real(file) in self.files or (
            file in self._bases and any(location.offset in each for each in self._bases[file])
        )

    def without_declarations(self, headers: Iterable[str | Path]) -> set[str]:
        """The real paths of those that have declarations, which the preprocessor has skipped."""
        return {path for path in set(map(_real, headers)) - self.declaring if _has_code(path)}

    def _add_bases(self, waiting: list[Cursor]) -> None:
        while waiting:
            if (cursor := waiting.pop()).kind in names.TYPEDEFS:
                named = cursor.underlying_typedef_type.get_canonical().get_declaration()
                is_instance = named.kind in names.RECORDS and named.specialized_template
                bases = _bases(named) if is_instance and self(named.specialized_template) else ()
            elif cursor.kind in _CLASSES:
                bases = _bases(cursor)
                waiting += (each for each in cursor.get_children() if each.kind in _CLASSES)
            else:
                continue
            for base in bases:
                if base.location.file and not (self(base) or names.is_standard(base)):
                    start, end = base.extent.start.offset, base.extent.end.offset
                    self._bases[location_of(base.location).file].append(range(start, end + 1))
                    waiting.append(base)


def _has_code(header: str) -> bool:
    """Whether its text has a function or a class, in any branch."""
    code = _NOT_CODE.sub(b"", Path(header).read_bytes()) if os.path.isfile(header) else b""
    return bool(re.search(rb"\)[\w\s]*[;{]|\b(class|struct|enum)\b[\w\s:,]*\{", code))


def _declarations(scope: Cursor) -> Iterator[Cursor]:
    """Those at any depth of namespaces, outside `std`."""
    waiting = [scope]
    while waiting:
        for cursor in waiting.pop().get_children():
            if (kind := cursor.kind) in (CursorKind.NAMESPACE, CursorKind.LINKAGE_SPEC):
                waiting += [cursor] * (cursor.spelling not in ("std", "__gnu_cxx"))
            elif kind.is_declaration():
                yield cursor


def _bases(record: Cursor) -> Iterator[Cursor]:
    """The definitions, as written, of a class's ancestors or of a class template's bases."""
    if record.kind in names.RECORDS:
        types = ancestors(record.type.get_canonical()) or []
    else:
        listed = (c for c in record.get_children() if c.kind == CursorKind.CXX_BASE_SPECIFIER)
        types = [each.type for each in listed if each.access_specifier in PUBLIC]
    if any(map(has_automatic_rule, types)):
        return
    for type_ in types:
        if (base := type_.get_canonical().get_declaration()).kind in _CLASSES:
            for written in filter(None, (base, base.specialized_template)):
                yield written.get_definition() or written


def _bound_files(unit: Unit, settings: Settings) -> set[str]:
    """Real paths of the named headers, and of the library's own headers that they include."""
    system = [str(folder) for folder in toolchain.compiler(unit.source.language).include_dirs]
    includes: dict[str, list[tuple[str, Cursor]]] = defaultdict(list)
    for cursor in unit.translation_unit.cursor.get_children():
        if cursor.kind == CursorKind.INCLUSION_DIRECTIVE and cursor.location.file:
            includer = _real(location_of(cursor.location).file)
            includes[includer].append((_real(cursor.get_included_file().name), cursor))

    named = [_real(path) for path in unit.source.paths]
    folders = tuple({f"{os.path.dirname(path)}/" for path in named} - {f"{s}/" for s in system})
    roots = [*settings.scope_roots, *unit.source.search_path]
    globs = [os.path.join(_real(root), glob) for glob in settings.module.scope for root in roots]
    globs = [os.path.normpath(glob) for glob in globs]
    every = {included for listed in includes.values() for included, _ in listed}
    search_path = [Path(_real(root)) for root in unit.source.search_path]
    related = {each for path in named for each in _related(Path(path), every, search_path)}
    waiting = [*named, *(path for path in every if any(fnmatch(path, glob) for glob in globs))]
    bound = {_real(MAIN_FILE)}
    while waiting:
        if (path := waiting.pop()) in bound:
            continue
        bound.add(path)
        for included, directive in includes[path]:
            # The platform's headers are not bound, even where a library includes them with quotes.
            from_platform = PLATFORM_HEADER.fullmatch(directive.spelling) and any(
                included == _real(os.path.join(root, directive.spelling)) for root in system
            )
            quoted = any(token.spelling.startswith('"') for token in directive.get_tokens())
            is_own = quoted or included.startswith(folders) or included in related
            if is_own and not from_platform:
                waiting.append(included)
    return bound


def _related(header: Path, included: set[str], search_path: Sequence[Path]) -> list[str]:
    """Those of `included` whose paths show them to be of the same library as `header`.

    For `lib.h` or `lib/a/x.h`, they are `lib.h`, `lib_more.h` and whatever is under `lib/`.
    """
    roots = [root for root in search_path if header.is_relative_to(root)]
    if not roots:
        return []
    root = max(roots, key=lambda each: len(each.parts))
    top, *folders = header.relative_to(root).parts[:-1] or (header.name.partition(".")[0],)
    pattern = rf"{re.escape(str(root))}/(lib)?{re.escape(top.removeprefix('lib') or top)}\d*[/._-]"
    found = [
        path
        for path in included
        if re.match(pattern, path, re.IGNORECASE)
        and _PRIVATE_FOLDERS.isdisjoint(set(Path(path).parts) - set(header.parts))
    ]
    # A folder of so many is a collection of libraries, of which the header's is further down.
    folder = root / top
    for name in folders:
        if len(found) > MAX_RELATED_HEADERS:
            folder /= name
            found = [path for path in found if path.startswith(f"{folder}/")]
    return found
