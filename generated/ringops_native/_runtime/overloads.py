"""Chooses among the overloads of one name."""

from __future__ import annotations

from collections.abc import Callable

from .codec import CONSTRUCTED, Codec, WordCodec
from .hints import Any
from .likeness import UNKNOWN, is_array, likeness, most_acceptable
from .objects import Object
from .shutdown import last_steps
from .strings import String

# Stands for a default argument that C++ evaluates.
DEFAULT: Any = ...
_MAX_REMEMBERED = 256


class Overload:
    def __init__(
        self, function: Callable[..., Any], text: str, required: int, parameters: dict[str, Codec]
    ) -> None:
        self.function = function
        self.text = text
        self.required = required
        self.parameters = parameters

    def bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any] | str:
        """The arguments by name, or why they do not fit."""
        if len(args) > len(self.parameters):
            return "too many arguments"
        bound = dict(zip(self.parameters, args))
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
        self._by_types: dict[object, Callable[..., Any] | None] = {}
        self._by_likeness: dict[object, int | None] = {}

    def _choose(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> int | None:
        values = (*args, *kwargs.values())
        key = (*map(likeness, values), *kwargs)
        if key in self._by_likeness:
            return self._by_likeness[key]
        chosen = self._rank(args, kwargs)
        if (
            len(self._by_likeness) < _MAX_REMEMBERED
            and UNKNOWN not in key
            and not self._weighs_contents(args, kwargs)
        ):
            self._by_likeness[key] = chosen
            _remembering.add(self)
        return chosen

    def _weighs_contents(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
        fitting = ((each.parameters, each.bind(args, kwargs)) for each in self.overloads)
        return any(
            codecs[name].weighs_contents(value)
            for codecs, bound in fitting
            if not isinstance(bound, str)
            for name, value in bound.items()
        )

    def _rank(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> int | None:
        costs = ((each.cost(args, kwargs), place) for place, each in enumerate(self.overloads))
        return min((each for each in costs if each[0] is not None), default=(0, None))[1]

    def choose_for_types(self, args: tuple[Any, ...]) -> int | None:
        """The overload that wins for any values like these that it takes, if there is one.

        Objects are alike if their constness is, and arrays if their element type and layout are.
        The values of other types only ever rule overloads out, so one that rules none out decides.
        """
        examples = tuple(map(most_acceptable, args))
        if any(each is UNKNOWN for each in examples) or self._weighs_contents(examples, {}):
            return None
        chosen = self._choose(examples, {})
        codecs = () if chosen is None else self.overloads[chosen].parameters.values()
        return chosen if all(map(_has_one_rank, codecs, examples)) else None

    def call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if not kwargs:
            types = type(args[0]) if (single := len(args) == 1) else (*map(type, args),)
            usual = self._by_types.get(types)
            if usual is not None:
                try:
                    return usual(args[0]) if single else usual(*args)
                except (TypeError, ValueError, OverflowError):
                    # If it does not take these values, it has refused them before doing anything.
                    overload = next(each for each in self.overloads if each.function is usual)
                    if overload.cost(args, kwargs) is not None:
                        raise
            elif types not in self._by_types and len(self._by_types) < _MAX_REMEMBERED:
                self._remember(types, args)
        return self._rank_and_call(args, kwargs)

    def _remember(self, types: object, args: tuple[Any, ...]) -> None:
        if not any(isinstance(each, Object) and getattr(each, "_bg_const", False) for each in args):
            chosen = None if any(map(is_array, args)) else self.choose_for_types(args)
            self._by_types[types] = None if chosen is None else self.overloads[chosen].function
            _remembering.add(self)

    def _rank_and_call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        best = self._choose(args, kwargs)
        if best is not None:
            return self.overloads[best].function(*args, **kwargs)
        objections = [overload.objection(args, kwargs) for overload in self.overloads]
        overflow = any(isinstance(objection, OverflowError) for objection in objections)
        if self.operator and not overflow:
            return NotImplemented
        lines = [f"no overload of {self.name} takes these arguments:"]
        for overload, objection in zip(self.overloads, objections):
            lines += [f"  {overload.text}", f"    {objection}"]
        raise (OverflowError if overflow else TypeError)("\n".join(lines))


_remembering: set[Overloads] = set()


def _forget_types() -> None:
    """A class that the program defined keeps its module's globals from being finalised."""
    for table in _remembering:
        table._by_types.clear()
        table._by_likeness.clear()


last_steps.append(_forget_types)


def _has_one_rank(codec: Codec, value: Any) -> bool:
    """A variant or an implicit constructor may take another value of the type in another way."""
    direct = isinstance(value, Object) or isinstance(codec, (WordCodec, String))
    return direct and (codec.rank(value) or 0) < CONSTRUCTED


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
