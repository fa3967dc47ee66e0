"""Deals the shim's functions out to translation units, which compile in parallel."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from .._emit.files import MARKER

# Each unit parses the headers again, which fewer functions than this would not repay.
_FUNCTIONS_PER_UNIT = 150
# Diagnostics name a region as if it were a file in this folder.
REGION_FOLDER = "bindgen_region/"


@dataclass(frozen=True)
class ShimText:
    head: str
    # By symbol, in order.
    regions: dict[str, str]

    @classmethod
    def parse(cls, text: str) -> ShimText:
        head, *parts = re.split(rf"^/\* {MARKER}(\w*) \*/\n", text, flags=re.MULTILINE)
        return cls(
            head, dict(zip(parts[::2], (part.rstrip() for part in parts[1::2]), strict=True))
        )

    def unit(self, symbols: Collection[str], *, first: bool = True) -> str:
        """Its text depends on its own regions alone, so it is rebuilt only when they change."""
        chosen = (
            f'#line 1 "{REGION_FOLDER}{symbol}"\n{text}\n'
            for symbol, text in self.regions.items()
            if symbol in symbols
        )
        return "".join(["" if first else "#define BINDGEN_FURTHER_UNIT\n", self.head, *chosen])


def deal(functions: list[str], earlier: Mapping[str, int], most: int) -> dict[str, int]:
    """Each function's unit. Neighbours stay together, as they use the same inline code."""
    wanted = max(1, min(most, len(functions) // _FUNCTIONS_PER_UNIT))
    count = max(earlier.values(), default=-1) + 1
    known = sum(each in earlier for each in functions)
    if not (wanted <= 2 * count and count <= most and 2 * known > len(functions)):
        size = math.ceil(len(functions) / wanted)
        return {symbol: place // size for place, symbol in enumerate(functions)}
    units, unit = {}, 0
    for symbol in functions:
        unit = units[symbol] = earlier.get(symbol, unit)
    return units
