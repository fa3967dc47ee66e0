"""Chooses among the overloads of one name. `_native/capi/overloads.h` does the same in C."""

from __future__ import annotations

from collections.abc import Callable

from ..codecs.base import EXACT, Codec
from ..hints import Any
from ..objects.uses import end_uses
from ..process.shutdown import last_steps
from .overload_keys import UNKNOWN, overload_cache_key

_MAX_REMEMBERED = 256


class Overload:
    def __init__(
        self,
        function: Callable[..., Any],
        text: str,
        required: int,
        parameters: dict[str, Codec | None],
    ) -> None:
        """A parameter with no codec, such as the object to initialise, takes anything."""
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
            codec = self.parameters[name]
            rank = EXACT if codec is None else codec.rank(value)
            if rank is None:
                return None
            total += rank
        return total

    def weighs_contents(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
        bound = self.bind(args, kwargs)
        pairs = () if isinstance(bound, str) else bound.items()
        codecs = ((self.parameters[name], value) for name, value in pairs)
        return any(codec and codec.weighs_contents(value) for codec, value in codecs)

    def objection(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Exception:
        bound = self.bind(args, kwargs)
        if isinstance(bound, str):
            return TypeError(bound)
        for name, value in bound.items():
            codec = self.parameters[name]
            if codec is not None and codec.rank(value) is None:
                error = _refusal(codec, value)
                kind = OverflowError if isinstance(error, OverflowError) else TypeError
                return kind(f"{name}: {error}")
        return TypeError("does not match")


def _refusal(codec: Codec, value: Any) -> Exception:
    kept: list[Any] = []
    try:
        codec.lower(value, kept)
    except (TypeError, ValueError, OverflowError) as error:
        return error.with_traceback(None)
    finally:
        end_uses(kept)
    return codec.refuse(value)


class Overloads:
    """The cheapest match wins, and of equals the one declared first."""

    def __init__(self, name: str, *overloads: Overload, operator: bool = False) -> None:
        """An `operator` that matches nothing gives NotImplemented, so Python tries the other."""
        self.name = name
        self.overloads = overloads
        self.operator = operator
        self._chosen: dict[object, Callable[..., Any]] = {}

    def call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if kwargs:
            key: Any = (*map(overload_cache_key, (*args, *kwargs.values())), *kwargs)
        else:
            key = (
                (overload_cache_key(args[0]),)
                if len(args) == 1
                else (*map(overload_cache_key, args),)
            )
        function = self._chosen.get(key) or self._choose(key, args, kwargs)
        return self._refuse(args, kwargs) if function is None else function(*args, **kwargs)

    def _choose(self, key: tuple[Any, ...], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        costs = [(each.cost(args, kwargs), place) for place, each in enumerate(self.overloads)]
        best = min((each for each in costs if each[0] is not None), default=None)
        if best is None:
            return None
        function = self.overloads[best[1]].function
        if (
            len(self._chosen) < _MAX_REMEMBERED
            and UNKNOWN not in key
            and not any(each.weighs_contents(args, kwargs) for each in self.overloads)
        ):
            self._chosen[key] = function
            _remembering.add(self)
        return function

    def _refuse(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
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
        table._chosen.clear()


last_steps.append(_forget_types)
