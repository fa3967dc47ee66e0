"""Chooses the language and the view in which libclang reads the headers."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from .. import _preprocessor as preprocessor
from .._diagnostics import BindgenError, Location, Problem
from .._model.declarations import Unreadable
from .._preset.headers import Source
from .._preset.settings import Settings
from .bound_files import BoundCursors
from .standard_headers import with_standard_headers
from .unit import Unit
from .view import View, clangs_view, compilers_view, is_cpp_standard

# With more errors than this, libclang has missed something that much else is built on.
_MAX_UNREAD = 50
_NEWER_STANDARDS = {"c": ("2x",), "c++": ("20", "2b")}


class Parse(NamedTuple):
    unit: Unit
    is_bound: BoundCursors
    # See `Model.preprocessed`.
    preprocessed: str
    # What the compiler accepts and libclang does not.
    unread: tuple[Unreadable, ...] = ()


@dataclass
class _Attempt:
    """One reading of the headers, in one language."""

    source: Source
    preamble: str
    settings: Settings

    def __post_init__(self) -> None:
        source = self.source
        live = preprocessor.live_text(source.language, source.flags, source.text(self.preamble))
        self.view: View = compilers_view(source, self.preamble, live)
        self.is_preprocessed, self.digest = bool(live), preprocessor.digest(live)
        self._is_large = source.language == "c++" and len(live) > preprocessor.LARGE_TEXT
        self.unit = Unit(source, self.view)
        self.problems = self.unit.problems(self.settings.where("cpp"))

    @cached_property
    def is_accepted(self) -> bool:
        return self.is_preprocessed and _compiles(self.source)

    @cached_property
    def declaration_problems(self) -> list[Problem]:
        return self.unit.declaration_problems(self.settings.where("cpp"))

    @property
    def is_clean(self) -> bool:
        if not self.problems:
            return True
        # Large headers take the compiler long, and it will judge their bodies with the shim.
        is_presumed = self._is_large and not with_standard_headers(self.source, self.problems)
        return (is_presumed or self.is_accepted) and not self.declaration_problems

    def parse(self, unread: Iterable[Unreadable] = (), unit: Unit | None = None) -> Parse:
        unit = unit or self.unit
        unit = unit if unit.is_whole else Unit(self.source, self.view, is_valid=True)
        return Parse(unit, BoundCursors(unit, self.settings), self.digest, tuple(unread))

    def mended(self) -> _Attempt:
        """With the standard headers that its errors call for. Each may uncover further errors."""
        attempt = self
        while source := with_standard_headers(attempt.source, attempt.problems):
            attempt = replace(attempt, source=source)
        return attempt


def parse(sources: Iterable[Source], preamble: str, settings: Settings) -> Parse:
    """A `.h` file is C unless only C++ can parse it, or finds any declaration in it."""
    attempts = (_Attempt(source, preamble, settings) for source in sources)
    failed = []
    for attempt in attempts:
        if attempt.is_clean:
            return _fuller(attempt.parse(), attempts)
        failed.append(attempt)
    mended: list[_Attempt] = []
    for attempt in failed:
        if (attempt := attempt.mended()).is_clean:
            return _fuller(attempt.parse(), (each.mended() for each in failed[len(mended) + 1 :]))
        mended.append(attempt)
    for attempt in (*failed, *mended):
        if attempt.is_accepted and (found := _with_gaps(attempt)):
            return found
    likeliest = min(reversed(mended), key=lambda each: _implausibility(each.problems))
    first, *rest = likeliest.problems
    raise BindgenError(replace(first, hint=_standard_hint(mended) or first.hint), *rest)


def _compiles(source: Source) -> bool:
    return preprocessor.accepts(source.language, source.flags, source.text(""))


def _fuller(first: Parse, others: Iterator[_Attempt]) -> Parse:
    """Prefers C++ if a header hides all its code from C."""
    if first.unit.source.language != "c":
        return first
    asked = first.unit.source.paths if first.is_bound.declaring else first.is_bound.files
    hidden = first.is_bound.without_declarations(asked)
    try:
        other = next(others, None) if hidden else None
    except BindgenError:  # There is no C++ compiler.
        return first
    if other and (other := other.mended()).is_clean:
        second = other.parse()
        return second if hidden & second.is_bound.declaring else first
    return first


def _with_gaps(attempt: _Attempt) -> Parse | None:
    """For headers that the compiler accepts and libclang does not."""
    problems = attempt.declaration_problems
    places = [each.location or Location(preprocessor.MAIN_FILE) for each in problems]
    if len(places) <= _MAX_UNREAD and not any(is_cpp_standard(each.file) for each in places):
        return attempt.parse(map(_unread, dict(zip(places, problems, strict=True)).items()))
    as_clang = Unit(attempt.source, clangs_view(attempt.source))
    return None if as_clang.problems(None) else attempt.parse(unit=as_clang)


def _standard_hint(attempts: Iterable[_Attempt]) -> str:
    """Names the first recent standard under which the compiler accepts the headers."""
    for source in (each.source for each in attempts if not each.is_accepted):
        for year in _NEWER_STANDARDS[source.language]:
            newer = source.language + year
            if _compiles(replace(source, flags=(*source.flags, f"-std=gnu{newer[1:]}"))):
                return f'the headers compile with --std {newer}, or a preset\'s std = "{newer}"'
    return ""


def _implausibility(problems: list[Problem]) -> tuple[bool, int]:
    """A header is probably in the language that finds `<string>`, and then gives fewer errors."""
    return bool(re.fullmatch(r"'\w+' file not found", problems[-1].message)), len(problems)


def _unread(error: tuple[Location, Problem]) -> Unreadable:
    location, problem = error
    name, reason = f"at line {location.line}", f"libclang cannot read it: {problem.message}"
    return Unreadable(
        name=name, qualified=(name,), location=location, of="declaration", reason=reason
    )
