"""Supplies the standard headers that a library expects its user to have included."""

from __future__ import annotations

import linecache
import re
from collections.abc import Iterable
from dataclasses import replace

from .._diagnostics import Problem
from .._preset.headers import Source
from .._preset.standard_headers import declaring


def with_standard_headers(source: Source, problems: Iterable[Problem]) -> Source | None:
    """`source`, after the headers that declare what `problems` name; None if there are none."""
    words = {word for each in problems for word in _names_in(each)}
    wanted = (f"#include <{each}>\n" for each in declaring(words, source.language))
    lines = [line for line in wanted if line not in source.includes]
    return replace(source, includes="".join(lines) + source.includes) if lines else None


def _names_in(problem: Problem) -> list[str]:
    """C takes the unknown type in `f(size_t)` for a parameter's name, and does not quote it."""
    where = problem.location
    line = linecache.getline(where.file, where.line) if where else ""
    quoted = " ".join(re.findall(r"'(.*?)'", problem.message))
    return re.findall(r"\w+", quoted) + re.findall(r"\w+_t\b|\bFILE\b|\bva_list\b", line)
