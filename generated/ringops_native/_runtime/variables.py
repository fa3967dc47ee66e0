"""Native variables as attributes of modules and classes, read and written on each access."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any


class Variable:
    def __init__(self, get: Callable[[], Any], put: Callable[[Any], None] | None = None) -> None:
        self.get = get
        self.put = put

    def __get__(self, _instance: object, _owner: object = None) -> Any:
        return self.get()

    def __set__(self, _instance: object, value: Any) -> None:
        if self.put is None:
            raise AttributeError("this native variable is read-only")
        self.put(value)


class StaticsMeta(type):
    """Sends `Class.member = value` to the static member instead of replacing it."""

    def __setattr__(cls, name: str, value: Any) -> None:
        for owner in cls.__mro__:
            member = vars(owner).get(name)
            if isinstance(member, Variable):
                return member.__set__(None, value)
            if (
                member is not None
                and getattr(owner, "__annotations__", {}).get(name) == "_typing.Final"
            ):
                raise AttributeError(f"{cls.__qualname__}.{name} is a constant")
        return super().__setattr__(name, value)


def expose_variables(module_name: str, variables: dict[str, Variable]) -> None:
    module = sys.modules[module_name]
    listing = {"__dir__": lambda self: [*vars(self), *variables]}
    module.__class__ = type("module", (type(module),), {**variables, **listing})
