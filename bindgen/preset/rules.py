"""Matches rules to declarations, and adds up what they say."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ..diagnostics import Location
from .schema import Effects, RuleTable

NO_EFFECTS = Effects()


def normalise(text: str) -> str:
    """C++ text without the spaces, and the leading `::`, that do not change its meaning."""
    return re.sub(r"(?<![\w>*])::", "", re.sub(r"\s*(\W)\s*", r"\1", text.strip()))


def _matches(pattern: str, name: str) -> bool:
    # The star of `operator*` is part of a name.
    first, *rest = re.split(r"(?<!\boperator)\*", pattern)
    if not rest:
        return pattern == name
    if not name.startswith(first):
        return False
    position = len(first)
    for piece in rest[:-1]:
        position = name.find(piece, position)
        if position < 0:
            return False
        position += len(piece)
    return name[position:].endswith(rest[-1])


@dataclass(frozen=True, eq=False)
class Rule:
    table: RuleTable
    location: Location
    inherited: bool = False

    @cached_property
    def patterns(self) -> list[str]:
        return [normalise(pattern) for pattern in self.table.match]

    def matching(self, names: Iterable[str]) -> list[str]:
        """Those of its patterns that match one of `names`, which are normalised."""
        return [each for each in self.patterns if any(_matches(each, name) for name in names)]


@dataclass(frozen=True)
class Request:
    """One template instance that a rule asks for."""

    arguments: str
    python_name: str | None
    rule: Rule


@dataclass
class Rules:
    rules: Sequence[Rule]
    used: set[tuple[Rule, str]] = field(default_factory=set)

    def applying(self, names: Sequence[str], overloads: Sequence[str] = ()) -> list[Rule]:
        """`overloads` are the spellings of a function's parameter list."""
        if not self.rules:
            return []
        names = [normalise(name) for name in names]
        found = []
        for rule in self.rules:
            patterns = rule.matching(names)
            wanted = rule.table.overload
            if patterns and (wanted is None or normalise(wanted) in map(normalise, overloads)):
                self.used.update((rule, pattern) for pattern in patterns)
                found.append(rule)
        return found

    def requests(self, names: Sequence[str]) -> list[Request]:
        requests: dict[str, Request] = {}
        normalised = [normalise(name) for name in names]
        for rule in self.rules:
            if rule.table.instantiate and rule.matching(normalised):
                for entry in rule.table.instantiate:
                    named = entry.items() if isinstance(entry, dict) else [(None, entry)]
                    for name, arguments in named:
                        key = normalise(str(arguments))
                        if name or key not in requests:
                            requests[key] = Request(str(arguments), name, rule)
        return list(requests.values())

    def unused(self) -> list[tuple[Rule, str]]:
        return [
            (rule, pattern)
            for rule in self.rules
            if not (rule.table.optional or rule.inherited)
            for pattern in rule.patterns
            if (rule, pattern) not in self.used
        ]


def combine(rules: Sequence[Rule]) -> Effects:
    """Later rules override earlier ones key by key, and lists accumulate."""
    merged: dict[str, Any] = {}
    for rule in rules:
        for key in rule.table.model_fields_set & Effects.model_fields.keys():
            value, earlier = getattr(rule.table, key), merged.get(key)
            both_lists = isinstance(value, list) and isinstance(earlier, list)
            merged[key] = [*merged[key], *value] if both_lists else value
    return NO_EFFECTS.model_copy(update=merged) if merged else NO_EFFECTS


def origin(rules: Sequence[Rule], key: str) -> Rule:
    """The last of `rules` that sets `key`."""
    return next(rule for rule in reversed(rules) if key in rule.table.model_fields_set)
