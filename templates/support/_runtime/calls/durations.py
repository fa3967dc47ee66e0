"""What a typedef of a `std::chrono::duration` stands for."""

from __future__ import annotations

from datetime import timedelta
from fractions import Fraction
from operator import index
from typing import Any


class _Alias(type):
    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, timedelta)


def counting(numerator: int, denominator: int) -> type:
    """Like `timedelta`, but a lone number counts ticks of that many seconds, and not days."""

    class Duration(timedelta, metaclass=_Alias):
        __module__ = "bindgen"

        def __new__(cls, *given: Any, **units: float) -> Any:
            if len(given) != 1 or units:
                return timedelta(*given, **units)
            if isinstance(count := given[0], timedelta):
                return count
            exact = Fraction(index(count) if hasattr(count, "__index__") else float(count))
            return timedelta(microseconds=round(exact * numerator * 1_000_000 / denominator))

    return Duration
