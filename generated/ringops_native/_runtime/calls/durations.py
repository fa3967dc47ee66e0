"""What a typedef of a `std::chrono::duration` stands for."""

from __future__ import annotations

from datetime import timedelta
from fractions import Fraction
from operator import index
from typing import Any


class _Alias(type):
    # The length of a tick, in seconds.
    period: Fraction

    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, timedelta)

    def __call__(cls, *given: Any, **units: float) -> timedelta:
        if len(given) != 1 or units:
            return timedelta(*given, **units)
        if isinstance(count := given[0], timedelta):
            return count
        exact = Fraction(index(count) if hasattr(count, "__index__") else float(count))
        return timedelta(microseconds=round(exact * cls.period * 1_000_000))


def counting(numerator: int, denominator: int) -> type:
    """Like `timedelta`, but a lone number counts ticks of that many seconds, and not days."""
    members = {"__module__": "bindgen", "period": Fraction(numerator, denominator)}
    return _Alias("Duration", (timedelta,), members)
