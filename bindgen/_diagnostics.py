"""Problems that are the user's to fix, each with a place and a cause."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from dataclasses import dataclass

# More than these would only scroll the first away.
MAX_PROBLEMS = 20


@dataclass(frozen=True)
class Location:
    file: str
    line: int = 0

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


@dataclass(frozen=True)
class Problem:
    message: str
    location: Location | None = None
    hint: str = ""

    def __str__(self) -> str:
        text = f"{self.location}: {self.message}" if self.location else self.message
        return f"{text}\n  {self.hint}" if self.hint else text


class BindgenError(Exception):
    """Bad input or a failed build. `problems` lists what was found wrong."""

    def __init__(self, *problems: Problem) -> None:
        if len(problems) > MAX_PROBLEMS:
            problems = (*problems[:MAX_PROBLEMS], Problem("there are more problems"))
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


def error(message: str, location: Location | None = None, hint: str = "") -> BindgenError:
    return BindgenError(Problem(message, location, hint))


def suggest(name: str, known: Iterable[str]) -> str:
    folded = {each.casefold(): each for each in sorted(known)}
    nearest = difflib.get_close_matches(name.casefold(), folded, n=1, cutoff=0.3)
    return f"did you mean {folded[nearest[0]]!r}?" if nearest else ""
