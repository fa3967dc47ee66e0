"""What annotations need, without importing `typing`, which is slow to load."""

from __future__ import annotations

from importlib import import_module
from types import GenericAlias

__all__ = [
    "TYPE_CHECKING",
    "Any",
    "Generic",
    "LazyModule",
    "NoReturn",
    "NumberArray",
    "TypeVar",
    "overload",
]

TYPE_CHECKING = False

if TYPE_CHECKING:
    from typing import Any, Generic, NoReturn, Protocol, TypeVar, overload

    class NumberArray(Protocol):
        def __dlpack__(self) -> Any: ...

else:
    Any = NoReturn = NumberArray = object

    def TypeVar(_name, bound=None):
        return object

    def overload(function):
        return function

    class Generic:
        __class_getitem__ = classmethod(GenericAlias)


class LazyModule:
    """Stands for a module, for whoever evaluates a wrapper's annotations."""

    TYPE_CHECKING = False

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, name: str) -> Any:
        return getattr(import_module(self._name), name)
