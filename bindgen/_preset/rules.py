"""Matches rules to declarations, and combines their effects."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from .._diagnostics import Location
from .patterns import Patterns
from .patterns import normalise as normalise
from .schema import Effects, RuleTable

NO_EFFECTS = Effects()


@dataclass(frozen=True, eq=False)
class Rule:
    table: RuleTable
    location: Location
    inherited: bool = False

    @cached_property
    def patterns(self) -> list[str]:
        return [normalise(pattern) for pattern in self.table.match]

    @cached_property
    def _index(self) -> Patterns:
        return Patterns(self.patterns)

    @cached_property
    def _exceptions(self) -> Patterns:
        return Patterns(map(normalise, self.table.except_))

    @property
    def selects_by_type(self) -> bool:
        return bool(self.table.returns or self.table.takes or self.table.takes_first)

    def fits(self, overloads: Iterable[str]) -> bool:
        """Whether its `overload`, if it has one, is among those spellings of a parameter list."""
        wanted = self.table.overload
        return wanted is None or normalise(wanted) in map(normalise, overloads)

    def excepting(self, names: Iterable[str]) -> set[str]:
        """The patterns under `except` that match one of `names`."""
        listed = names if self.table.except_ else ()
        return {each for name in listed for each in self._exceptions.matching(normalise(name))}

    def matching(self, names: Iterable[str]) -> set[str]:
        """The rule's patterns that match one of `names`, which are normalised."""
        return {each for name in names for each in self._index.matching(name)}


@dataclass(frozen=True)
class Request:
    """One template instance that a rule asks for."""

    arguments: str
    python_name: str | None
    rule: Rule


class Rules:
    """The rules in order, and which of their patterns have matched anything."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self.rules = rules
        self._used: set[tuple[Rule, str]] = set()
        self._excepted: set[tuple[Rule, str]] = set()
        self._rule_indexes: dict[str, list[int]] = defaultdict(list)
        for index, rule in enumerate(rules):
            for pattern in rule.patterns:
                self._rule_indexes[pattern].append(index)
        self._patterns = Patterns(self._rule_indexes)

    def _matching(self, names: Sequence[str]) -> Iterator[tuple[Rule, str]]:
        found = {each for name in names for each in self._patterns.matching(normalise(name))}
        for index, pattern in sorted((n, each) for each in found for n in self._rule_indexes[each]):
            rule = self.rules[index]
            excepted = rule.excepting(names)
            self._excepted.update((rule, each) for each in excepted)
            if not excepted:
                yield rule, pattern

    def applying(
        self,
        names: Sequence[str],
        overloads: Sequence[str] = (),
        selects: Callable[[Rule], bool] = lambda rule: not rule.selects_by_type,
    ) -> list[Rule]:
        """`overloads` are the spellings of a function's parameter list."""
        if not self.rules:
            return []
        found = [
            (rule, pattern)
            for rule, pattern in self._matching(names)
            if selects(rule) and rule.fits(overloads)
        ]
        self._used.update(found)
        return list(dict.fromkeys(rule for rule, _ in found))

    def requests(self, names: Sequence[str], overloads: Sequence[str] = ()) -> list[Request]:
        requests: dict[str, Request] = {}
        for rule in dict.fromkeys(
            rule for rule, _ in self._matching(names) if rule.fits(overloads)
        ):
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
            if (rule, pattern) not in self._used
        ]

    def unused_exceptions(self) -> list[tuple[Rule, str]]:
        return [
            (rule, pattern)
            for rule in self.rules
            if not (rule.table.optional or rule.inherited)
            for pattern in map(normalise, rule.table.except_)
            if (rule, pattern) not in self._excepted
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
