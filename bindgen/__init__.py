"""Typed cffi packages from C and C++ headers.

Each function takes one preset, or headers, and the command's flags as keywords: `name`,
`include_dirs`, `defines`, `library_dirs`, `libraries`, `language` and `std`.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Literal, TypedDict, Unpack

from . import pipeline
from .diagnostics import BindgenError
from .preset import settings

__all__ = ["BindgenError", "build", "generate", "load"]

_Path = str | os.PathLike[str]


class _Options(TypedDict, total=False):
    name: str
    include_dirs: Sequence[_Path]
    defines: Sequence[str]
    library_dirs: Sequence[_Path]
    libraries: Sequence[str]
    language: Literal["c", "c++"]
    std: str


def _settings(sources: Iterable[_Path | Sequence[_Path]], options: _Options) -> settings.Settings:
    listed = [[each] if isinstance(each, str | os.PathLike) else each for each in sources]
    return settings.load([path for paths in listed for path in paths], settings.Flags(**options))


def generate(
    *sources: _Path | Sequence[_Path], output: _Path = ".", **options: Unpack[_Options]
) -> Path:
    """Writes the package's sources, and returns its folder."""
    return Path(output, pipeline.Job(Path(output)).run(_settings(sources, options)).plan.package)


def build(
    *sources: _Path | Sequence[_Path],
    output: _Path = ".",
    python: str | None = None,
    **options: Unpack[_Options],
) -> Path:
    """Generates and compiles the package, and returns its folder."""
    job = pipeline.Job(Path(output), python or sys.executable)
    return Path(output, job.run(_settings(sources, options)).plan.package)


def load(*sources: _Path | Sequence[_Path], **options: Unpack[_Options]) -> ModuleType:
    """Builds the package in the user's cache folder, and imports it."""
    return pipeline.load(_settings(sources, options))
