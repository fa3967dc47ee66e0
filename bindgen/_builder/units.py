"""Partitions the shim's functions into translation units, which compile in parallel."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping

from .._emit.files import ShimText

# Each unit parses the headers again, which fewer functions than this would not repay.
_FUNCTIONS_PER_UNIT = 150
# Diagnostics name a region as if it were a file in this folder.
REGION_FOLDER = "bindgen_region/"


def unit_text(shim: ShimText, symbols: Collection[str], *, first: bool = True) -> str:
    """It depends on its own regions alone, so it is rebuilt only when they change."""
    chosen = (
        f'#line 1 "{REGION_FOLDER}{symbol}"\n{text}'
        for symbol, text in shim.regions.items()
        if symbol in symbols
    )
    return "".join(["" if first else "#define BINDGEN_FURTHER_UNIT\n", shim.head, *chosen])


def regions_of_unit(shim: ShimText, units: Mapping[str, int], unit: int) -> set[str]:
    users = ((symbol, shim.users.get(symbol, symbol)) for symbol in shim.regions)
    return {symbol for symbol, user in users if user is None or units.get(user, 0) == unit}


def partition(functions: list[str], earlier: Mapping[str, int], most: int) -> dict[str, int]:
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
