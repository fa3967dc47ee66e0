"""Reads one preset file, and says on which line anything is wrong."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from ..diagnostics import BindgenError, Location, Problem, error, suggest
from .schema import Buffer, ModuleTable, PresetFile, Raises, RuleTable, View

MAX_PRESET_BYTES = 4 << 20
_HEADING = re.compile(r"\s*(\[\[?)\s*([\w.\"' -]+?)\s*\]\]?\s*(#.*)?$")
_KEY = re.compile(r"""\s*["']?([\w-]+)["']?\s*[=.]""")
_TABLES: dict[str, type[BaseModel]] = {
    "module": ModuleTable,
    "platform": ModuleTable,
    "rule": RuleTable,
    "buffer": Buffer,
    "raises": Raises,
    "as": View,
}
KeyPath = tuple[str | int, ...]


@dataclass(frozen=True)
class Lines:
    """Where each table and key starts; tomllib does not say."""

    file: str
    starts: dict[KeyPath, int]

    def of(self, *path: str | int) -> Location:
        while path and path not in self.starts:
            path = path[:-1]
        return Location(self.file, self.starts.get(path, 0))


def _index_lines(file: str, text: str) -> Lines:
    starts: dict[KeyPath, int] = {}
    table: KeyPath = ()
    rules, in_string = -1, False
    for number, line in enumerate(text.split("\n"), 1):
        if not in_string and (heading := _HEADING.match(line)):
            table = tuple(part.strip("\"' ") for part in heading[2].split("."))
            if table[0] == "rule":
                rules += len(table) == 1
                table = ("rule", rules, *table[1:])
            starts.setdefault(table, number)
        elif not in_string and (key := _KEY.match(line)):
            starts.setdefault((*table, key[1]), number)
        in_string ^= (line.count('"""') + line.count("'''")) % 2 == 1
    return Lines(file, starts)


def read_preset(path: Path, named_at: Location | None = None) -> tuple[PresetFile, Lines]:
    here = Location(str(path))
    try:
        if path.stat().st_size > MAX_PRESET_BYTES:
            raise error(f"a preset may have at most {MAX_PRESET_BYTES} bytes", here)
        text = path.read_text(encoding="utf-8-sig")
        data = tomllib.loads(text)
    except OSError as problem:
        raise error(f"cannot read the preset {path}: {problem.strerror}", named_at) from None
    except UnicodeDecodeError as problem:
        line = problem.object[: problem.start].count(b"\n") + 1
        raise error("not UTF-8, which TOML requires", Location(str(path), line)) from None
    except RecursionError:
        raise error("values are nested too deeply", here) from None
    except tomllib.TOMLDecodeError as problem:
        found = re.search(r"at line (\d+)", str(problem))
        line = int(found[1]) if found else text.count("\n") + 1
        raise error(f"not valid TOML: {problem}", Location(str(path), line)) from None
    lines = _index_lines(str(path), text)
    try:
        return PresetFile.model_validate(data), lines
    except ValidationError as invalid:
        raise BindgenError(*_problems(invalid.errors(), lines)) from None


def _problems(errors: Sequence[ErrorDetails], lines: Lines) -> list[Problem]:
    # A union complains once for each of its members: keep the most telling for each line.
    by_line: dict[Location, Problem] = {}
    for details in sorted(errors, key=lambda details: details["type"] != "extra_forbidden"):
        path = details["loc"]
        location = lines.of(*path)
        if details["type"] == "extra_forbidden":
            tables = (_TABLES[str(part)] for part in reversed(path[:-1]) if part in _TABLES)
            known = [f.alias or name for name, f in next(tables, PresetFile).model_fields.items()]
            problem = Problem(f"unknown key {path[-1]!r}", location, suggest(str(path[-1]), known))
        elif details["type"] == "missing":
            problem = Problem(f"the key {path[-1]!r} is missing", location)
        else:
            key = path[min(len(path) - 1, 2 if path[0] in ("rule", "platform") else 1)]
            reason = details["msg"][0].lower() + details["msg"][1:]
            problem = Problem(f"{key} = {details['input']!r}: {reason}", location)
        by_line.setdefault(location, problem)
    return sorted(by_line.values(), key=lambda problem: getattr(problem.location, "line", 0))
