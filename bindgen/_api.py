"""The commands, as functions."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Literal, TypedDict, Unpack

from . import _pipeline

_Path = str | os.PathLike[str]
_Source = _Path | Sequence[_Path]


class Options(TypedDict, total=False):
    name: str | None
    include_dirs: Sequence[_Path]
    defines: Sequence[str]
    library_dirs: Sequence[_Path]
    libraries: Sequence[str]
    language: Literal["c", "c++"] | None
    std: str | None


def _request(sources: Iterable[_Source], options: Options) -> _pipeline.Request:
    if unknown := sorted(options.keys() - Options.__annotations__.keys()):
        known = ", ".join(Options.__annotations__)
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}; the options are {known}")
    listed = [[each] if isinstance(each, str | os.PathLike) else each for each in sources]
    return _pipeline.Request([os.fspath(path) for paths in listed for path in paths], options)


def generate(*sources: _Source, output: _Path = ".", **options: Unpack[Options]) -> Path:
    """Writes the package's sources under `output`, and returns its folder."""
    product = _pipeline.Job(Path(output)).run(_request(sources, options))
    return Path(output, product.plan.package)


def build(
    *sources: _Source, output: _Path = ".", python: _Path | None = None, **options: Unpack[Options]
) -> Path:
    """Generates and compiles the package under `output`, and returns its folder.

    `python` is the interpreter to build for, by default this one.
    """
    job = _pipeline.Job(Path(output), os.fspath(python or sys.executable))
    return Path(output, job.run(_request(sources, options)).plan.package)


def load(*sources: _Source, **options: Unpack[Options]) -> ModuleType:
    """Builds the package in the user's cache folder, and imports it."""
    return _pipeline.load(_request(sources, options))
