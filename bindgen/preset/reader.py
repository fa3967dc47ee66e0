"""Reads one preset file, and says on which line anything is wrong."""

from __future__ import annotations

import re
import reprlib
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from ..diagnostics import MAX_PROBLEMS, BindgenError, Location, Problem, error, suggest
from .schema import FORMAT, Buffer, ModuleTable, PresetFile, Raises, RuleTable, View
from .settings import KeyPath, Lines

MAX_CHARACTERS = 4_000_000
_HEADING = re.compile(r"""\s*\[\[?([\w."' \t-]+)\]\]?\s*(#.*)?$""")
# tomllib takes quadratic memory for such a key. No preset needs more than three parts.
_ENDLESS_KEY = re.compile(r"""[\s\[]*+([\w"' \t-]++\.){32}""")
_KEY = re.compile(r"""\s*["']?([\w-]+)["']?\s*[=.]""")
_TABLES: dict[str, type[BaseModel]] = {
    "module": ModuleTable,
    "platform": ModuleTable,
    "rule": RuleTable,
    "buffer": Buffer,
    "raises": Raises,
    "as": View,
}
_HOMES: dict[str, type[BaseModel]] = {
    "at the top of the file": PresetFile,
    "under [module]": ModuleTable,
    "under a [[rule]]": RuleTable,
}
_TELLING = ("extra_forbidden", "value_error")
_SHORT = reprlib.Repr()
_SHORT.maxstring = 80


def _index_lines(file: str, text: str) -> Lines:
    starts: dict[KeyPath, int] = {}
    table: KeyPath = ()
    rules, in_string = -1, False
    for number, line in enumerate(text.split("\n"), 1):
        if not in_string and _ENDLESS_KEY.match(line):
            raise error("tables are nested too deeply", Location(file, number))
        if not in_string and (heading := _HEADING.match(line)):
            table = tuple(part.strip("\"' \t") for part in heading[1].split("."))
            if table[0] == "rule":
                starts.setdefault(("rule",), number)
                rules += len(table) == 1
                table = ("rule", rules, *table[1:])
            starts.setdefault(table, number)
        elif not in_string and (key := _KEY.match(line)):
            starts.setdefault((*table, key[1]), number)
        in_string ^= (line.count('"""') + line.count("'''")) % 2 == 1
    return Lines(file, starts)


def read_preset(path: Path, named_at: Location | None = None) -> tuple[PresetFile, Lines]:
    try:
        # Bytes that are not UTF-8 do no harm in a comment. The schema refuses them in a value.
        with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
            text = file.read(MAX_CHARACTERS + 1)
    except OSError as problem:
        raise error(f"cannot read the preset {path}: {problem.strerror}", named_at) from None
    if "\0" in text:
        raise error("not a preset: it is binary, or saved as UTF-16", Location(str(path)))
    if len(text) > MAX_CHARACTERS:
        raise error(f"a preset may have at most {MAX_CHARACTERS:,} characters", Location(str(path)))
    lines = _index_lines(str(path), text)
    data = _parse(str(path), text)
    if isinstance(number := data.get("format"), int) and number > FORMAT:
        message = f"this preset is in format {number}, and this bindgen reads up to {FORMAT}"
        raise error(message, lines.of("format"), "upgrade cffi-bindgen")
    try:
        return PresetFile.model_validate(data), lines
    except ValidationError as invalid:
        raise BindgenError(*_problems(invalid.errors(), lines)) from None


def _parse(file: str, text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise error("values are nested too deeply", Location(file)) from None
    except ValueError as problem:
        found = re.search(r"at line (\d+)", str(problem))
        line = int(found[1]) if found else text.count("\n") + 1
        raise error(f"not valid TOML: {problem}", Location(file, line)) from None


def _problems(errors: Sequence[ErrorDetails], lines: Lines) -> list[Problem]:
    # A union complains once for each of its members: keep the most telling for each line.
    by_line: dict[Location, ErrorDetails] = {}
    for details in sorted(errors, key=lambda details: details["type"] not in _TELLING):
        by_line.setdefault(lines.of(*details["loc"]), details)
    places = sorted(by_line, key=lambda location: location.line)
    return [_problem(by_line[location], location) for location in places[: MAX_PROBLEMS + 1]]


def _problem(details: ErrorDetails, location: Location) -> Problem:
    path = details["loc"]
    if details["type"] == "extra_forbidden":
        tables = (_TABLES[str(part)] for part in reversed(path[:-1]) if part in _TABLES)
        known, key = _keys(next(tables, PresetFile)), str(path[-1])
        homes = [home for home, table in _HOMES.items() if key in _keys(table)]
        hint = f"it belongs {homes[0]}" if homes else suggest(key, known)
        return Problem(f"unknown key {_SHORT.repr(key)}", location, hint)
    if details["type"] == "missing":
        return Problem(f"the key {path[-1]!r} is missing", location)
    if path == ("rule",):
        return Problem("each rule starts with [[rule]], in double brackets", location)
    name = path[min(len(path) - 1, 2 if path[0] in ("rule", "platform") else 1)] if path else "key"
    reason = details["msg"].removeprefix("Value error, ")
    if details["type"] == "string_unicode":
        reason = "it is not UTF-8, which TOML requires"
    value = _SHORT.repr(details["input"])
    return Problem(f"{name} = {value}: {reason[0].lower()}{reason[1:]}", location)


def _keys(table: type[BaseModel]) -> list[str]:
    return [field.alias or name for name, field in table.model_fields.items()]
