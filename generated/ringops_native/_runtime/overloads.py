"""Chooses among the overloads of one name."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from .codec import Codec


class Omitted:
    """Stands for a default argument that C++ evaluates."""

    def __repr__(self) -> str:
        return "..."


DEFAULT: Any = Omitted()


class Overload(NamedTuple):
    function: Callable[..., Any]
    text: str
    required: int
    parameters: dict[str, Codec]

    def bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any] | str:
        """The arguments by name, or why they do not fit."""
        if len(args) > len(self.parameters):
            return "too many arguments"
        bound = dict(zip(self.parameters, args, strict=False))
        for name, value in kwargs.items():
            if name not in self.parameters or name in bound:
                return f"unexpected keyword {name!r}"
            bound[name] = value
        for name in list(self.parameters)[len(args) : self.required]:
            if name not in bound:
                return f"missing {name!r}"
        return bound

    def cost(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> int | None:
        bound = self.bind(args, kwargs)
        if isinstance(bound, str):
            return None
        total = 0
        for name, value in bound.items():
            rank = self.parameters[name].rank(value)
            if rank is None:
                return None
            total += rank
        return total

    def objection(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Exception:
        bound = self.bind(args, kwargs)
        if isinstance(bound, str):
            return TypeError(bound)
        for name, value in bound.items():
            codec = self.parameters[name]
            if codec.rank(value) is None:
                try:
                    codec.lower(value)
                except OverflowError as error:
                    return OverflowError(f"{name}: {error}")
                except (TypeError, ValueError) as error:
                    return TypeError(f"{name}: {error}")
                return TypeError(f"{name}: {codec.refuse(value)}")
        return TypeError("does not match")


class Overloads:
    """The cheapest match wins, and of equals the one declared first."""

    def __init__(self, name: str, *overloads: Overload, operator: bool = False) -> None:
        """An `operator` that matches nothing gives NotImplemented, so Python tries the other."""
        self.name = name
        self.overloads = overloads
        self.operator = operator

    def call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        best, lowest = None, 0
        for overload in self.overloads:
            cost = overload.cost(args, kwargs)
            if cost is not None and (best is None or cost < lowest):
                best, lowest = overload, cost
        if best is not None:
            return best.function(*args, **kwargs)
        objections = [overload.objection(args, kwargs) for overload in self.overloads]
        overflow = any(isinstance(objection, OverflowError) for objection in objections)
        if self.operator and not overflow:
            return NotImplemented
        lines = [f"no overload of {self.name} takes these arguments:"]
        for overload, objection in zip(self.overloads, objections, strict=True):
            lines += [f"  {overload.text}", f"    {objection}"]
        raise (OverflowError if overflow else TypeError)("\n".join(lines))


class Anything(Codec):
    """The object that a constructor initialises, or a static method ignores."""

    def rank(self, value: Any) -> int | None:
        return 0


def count_given(*optional: Any) -> int:
    """How many of the arguments with defaults must be passed: up to the last one given."""
    count = len(optional)
    while count and optional[count - 1] is DEFAULT:
        count -= 1
    return count
