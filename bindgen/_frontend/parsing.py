"""Chooses the language and the view in which libclang reads the headers."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from .. import _preprocessor as preprocessor
from .._diagnostics import BindgenError, Location, Problem
from .._model.declarations import Unreadable
from .._preset.headers import Source
from .unit import Unit
from .view import View, clangs_view, compilers_view, is_cpp_standard

# With more errors than this, libclang has missed something that much else is built on.
_MAX_UNREAD = 50


class Parse(NamedTuple):
    unit: Unit
    # See `Model.preprocessed`.
    preprocessed: str
    # What the compiler accepts and libclang does not.
    unread: tuple[Unreadable, ...] = ()


def parse(sources: Iterable[Source], preamble: str, preset: Location | None) -> Parse:
    """A `.h` file is C unless it parses only as C++. Errors in helpers are reported at `preset`."""
    failures: list[list[Problem]] = []
    accepted: list[tuple[Unit, View, str, list[Problem]]] = []
    for source in sources:
        language, flags = source.language, source.flags
        live = preprocessor.live_text(language, flags, source.text(preamble))
        view, digest = compilers_view(source, preamble, live), preprocessor.digest(live)
        unit = Unit(source, view)
        if not (problems := unit.problems(preset)):
            return Parse(unit, digest)
        failures.append(problems)
        if live and preprocessor.accepts(language, flags, source.text("")):
            if not (problems := unit.declaration_problems(preset)):
                return Parse(_whole(unit, view), digest)
            accepted.append((unit, view, digest, problems))
    for unit, view, digest, problems in accepted:
        places = [each.location or Location(preprocessor.MAIN_FILE) for each in problems]
        if len(places) <= _MAX_UNREAD and not any(is_cpp_standard(each.file) for each in places):
            unread = map(_unread, dict(zip(places, problems, strict=True)).items())
            return Parse(_whole(unit, view), digest, tuple(unread))
        if not (as_clang := Unit(unit.source, clangs_view(unit.source))).problems(preset):
            return Parse(as_clang, digest)
    raise BindgenError(*min(reversed(failures), key=_implausibility))


def _whole(unit: Unit, view: View) -> Unit:
    return unit if unit.is_whole else Unit(unit.source, view, is_valid=True)


def _implausibility(problems: list[Problem]) -> tuple[bool, int]:
    """A header is probably in the language that finds `<string>`, and then gives fewer errors."""
    return bool(re.fullmatch(r"'\w+' file not found", problems[-1].message)), len(problems)


def _unread(error: tuple[Location, Problem]) -> Unreadable:
    location, problem = error
    name, reason = f"at line {location.line}", f"libclang cannot read it: {problem.message}"
    return Unreadable(
        name=name, qualified=(name,), location=location, of="declaration", reason=reason
    )
