"""Counts a package's live callbacks. While it has any, its fast entries release the GIL, since a
native thread may need it to call back."""

from __future__ import annotations

from .hints import TYPE_CHECKING

if TYPE_CHECKING:
    from .gates import Gates


class Census:
    def __init__(self, gates: Gates, *parents: Census) -> None:
        """Packages related by `inherit` call into each other, and so share their counts."""
        # Its length is the count: C reads that cheaply, and one list operation needs no lock.
        self.live: list[None] = []
        self.family = [self]
        self.gates = gates
        for parent in parents:
            if parent not in self.family:
                total = self.live + parent.live
                family = self.family + parent.family
                for member in family:
                    member.live[:], member.family = total, family


class Ticket:
    """Counts as one callback for as long as it is referenced."""

    def __init__(self, census: Census) -> None:
        self.census = census
        for member in census.family:
            member.live.append(None)

    def __del__(self) -> None:
        for member in self.census.family:
            member.live.pop()
