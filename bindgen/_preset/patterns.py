"""Qualified C++ names with wildcards."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable

# The star that ends an operator's name is no wildcard.
_WILDCARD = re.compile(r"(?<!\boperator)(?<!\boperator->)\*")
_GLOBAL_AFTER_KEYWORD = re.compile(r"\b(const|volatile|struct|class|union|enum|operator) ?:: ?")
_SPACED_PUNCTUATION = re.compile(r" ?([^\w ]) ?")
_GLOBAL = re.compile(r"(?<![\w>*])::")


def normalise(text: str) -> str:
    """C++ text without the spaces, and the leading `::`, that do not change its meaning."""
    text = _GLOBAL_AFTER_KEYWORD.sub(r"\1 ", " ".join(text.split()))
    return _GLOBAL.sub("", _SPACED_PUNCTUATION.sub(r"\1", text))


def _fits(pieces: list[str], name: str) -> bool:
    """`pieces` lie between wildcards. The earliest match of each piece needs no backtracking."""
    first, *middle, last = pieces
    position = len(first)
    for piece in middle:
        position = name.find(piece, position)
        if position < 0:
            return False
        position += len(piece)
    return name.startswith(first) and name.endswith(last, position)


class Patterns:
    """Finds the patterns that match a name, without trying each. Both must be normalised."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self._pieces = {pattern: _WILDCARD.split(pattern) for pattern in patterns}
        # A pattern with a wildcard is indexed by the longer of its literal prefix and suffix.
        self._by_end: dict[tuple[int, str], list[str]] = defaultdict(list)
        for pattern, (first, *rest) in self._pieces.items():
            if rest:
                last = rest[-1]
                end = (len(first), first) if len(first) >= len(last) else (-len(last), last)
                self._by_end[end].append(pattern)
        self._lengths = {length for length, _ in self._by_end}

    def matching(self, name: str) -> set[str]:
        found = {name} if len(self._pieces.get(name, ())) == 1 else set()
        for length in self._lengths:
            candidates = self._by_end.get(
                (length, name[length:] if length < 0 else name[:length]), ()
            )
            found.update(pattern for pattern in candidates if _fits(self._pieces[pattern], name))
        return found
