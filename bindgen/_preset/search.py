"""Finds the named headers, and writes the lines that include them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from .. import _toolchain as toolchain
from .._diagnostics import BindgenError, Problem, error
from .._toolchain import Language
from . import standard_headers
from .headers import Source
from .schema import Converted, ModuleTable
from .settings import Header, Settings

_DEFAULT_STANDARD: dict[Language, str] = {"c": "gnu17", "c++": "gnu++17"}
# The shims need at least C99 or C++17, under which nearly all older code compiles.
STANDARDS = {"c": r"(c|gnu)(99|[1-3]\w)", "c++": r"(c|gnu)\+\+(17|1z|[23]\w)"}

_PRESET_START = re.compile(rb"(\xef\xbb\xbf)?(\s|#.*+|format *=.*+)*+\[module]")


def find_sources(settings: Settings) -> Iterator[Source]:
    """A source for each language that the headers may be in, in the order to try them."""
    # The sources are made lazily, as a C header must not need a C++ compiler.
    return (_locate(settings, language) for language in candidate_languages(settings.module))


def candidate_languages(module: ModuleTable) -> list[Language]:
    if module.language:
        return [module.language]
    if module.std:
        return ["c++" if "++" in module.std else "c"]
    return ["c", "c++"] if all(name.lower().endswith(".h") for name in module.headers) else ["c++"]


def _standard(settings: Settings, language: Language) -> str:
    standard = settings.module.std
    # A C parent's standard says nothing of how to read it as C++.
    if not standard or (
        settings.module.language == "c++" and re.fullmatch(STANDARDS["c"], standard)
    ):
        flags = toolchain.compiler(language).flags
        usable = [flag[5:] for flag in flags if re.fullmatch(f"-std={STANDARDS[language]}", flag)]
        return usable[-1] if usable else _DEFAULT_STANDARD[language]
    if not re.fullmatch(STANDARDS[language], standard):
        least = "c++17" if language == "c++" else "c99"
        message = f"the {language.upper()} standard cannot be {standard!r}"
        raise error(message, settings.where("std"), f"use {least} or later, or leave it out")
    return standard


def without_dot_dot(path: Path) -> Path:
    """Resolves links only in a path with `..`, since that step starts from a link's target."""
    return path.resolve() if ".." in path.parts else path


def _flag_folders(flags: list[str]) -> list[Path]:
    folders = []
    for flag, following in zip(flags, [*flags[1:], ""], strict=False):
        if found := re.fullmatch(r"(?:-I|-isystem)(.*)", flag, re.DOTALL):
            folders.append(Path(found[1] or following).absolute())
    return folders


def _find(header: Header, search_path: list[Path]) -> Path | Problem:
    for folder in (header.folder, *search_path):
        if os.path.isfile(path := folder / os.path.expanduser(header.name)):
            with path.open("rb") as file:
                start = file.read(4096)
            if b"\0" in start:
                message = f"{header.name} is not a header: it is binary, or saved as UTF-16"
                return Problem(message, header.named_at)
            if _PRESET_START.match(start):
                hint = "a preset's name ends in .toml, and `inherit` names another"
                return Problem(f"{header.name} is a preset, not a header", header.named_at, hint)
            return without_dot_dot(path.parent) / path.name
    if os.path.isdir(header.folder / header.name):
        return Problem(f"{header.name!r} is a folder: name the headers in it", header.named_at)
    hint = "install the library's development files, or add its folder with -I or include_dirs"
    if "*" in header.name:
        hint = "name each header: only `scope` takes globs"
    return Problem(f"the header {header.name!r} was not found", header.named_at, hint)


def _locate(settings: Settings, language: Language) -> Source:
    flags = settings.compile_flags()
    search_path = [*_flag_folders(flags), *toolchain.compiler(language).include_dirs]
    found = [_find(header, search_path) for header in settings.headers]
    if problems := [each for each in found if isinstance(each, Problem)]:
        raise BindgenError(*problems)
    paths = list(dict.fromkeys(each for each in found if isinstance(each, Path)))

    names = {path: _include_name(search_path, path) for path in paths}
    off_path = [path for path in paths if names[path] is None]
    base = Path(os.path.commonpath([path.parent for path in off_path])) if off_path else None
    flags = [f"-std={_standard(settings, language)}", *flags]
    flags += ["-iquote", str(base)] * bool(base)
    # `__FILE__` leaves these folders off, or a wheel would name them.
    private = source_folders(settings, paths, search_path)
    flags += (f"-fmacro-prefix-map={each}/=" for each in private)
    includes = _includes_for_rules(settings) if language == "c++" else []
    for path, found_as in names.items():
        includes.append(_directive(found_as or os.path.relpath(path, base), bool(found_as)))
        if not found_as and includes[-1].endswith(">"):
            flags += ["-idirafter", str(base)]
    defines = "".join(
        f"#undef {name.partition('(')[0]}\n" + f"#define {name} {value}\n" * (value is not None)
        for name, value in settings.defines.items()
    )
    text = "\n".join([*includes, *settings.module.cpp]) + "\n"
    return Source(language, tuple(paths), defines, text, tuple(flags), tuple(search_path))


def source_folders(
    settings: Settings, headers: Iterable[Path], search_path: Iterable[Path]
) -> list[str]:
    """Those of the headers and the sources that another machine would not have."""
    files = (*headers, *map(Path, settings.module.sources))
    return toolchain.private_folders([*search_path, *(each.parent for each in files)])


def _includes_for_rules(settings: Settings) -> list[str]:
    """An `as` rule may convert through a standard type that the library itself never uses."""
    tables = (rule.table.as_ for rule in settings.rules)
    types = " ".join(each.type for each in tables if isinstance(each, Converted))
    named = re.findall(r"\bstd::(\w+)", types)
    return [f"#include <{each}>" for each in standard_headers.declaring(named, "c++")]


def _directive(name: str, on_search_path: bool) -> str:
    """A directive has no escapes, so the name gets the brackets that it does not hold."""
    for opening, closing in ("<>", '""') if on_search_path else ('""', "<>"):
        if not re.search(rf"[{closing}\r\n]", name):
            return f"#include {opening}{name}{closing}"
    raise error(f"#include cannot name {name!r}: rename the file")


def _include_name(search_path: list[Path], path: Path) -> str | None:
    """The shortest name by which the include path leads to `path`, and to no other file."""
    names = [str(path.relative_to(folder)) for folder in search_path if path.is_relative_to(folder)]
    for name in sorted(names, key=len):
        if next(folder / name for folder in search_path if (folder / name).is_file()) == path:
            return name
    return None
