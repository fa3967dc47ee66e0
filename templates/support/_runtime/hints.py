"""What annotations need, without importing `typing`, which is slow to load."""

from __future__ import annotations

import sys

__all__ = [
    "TYPE_CHECKING",
    "Any",
    "Array",
    "CPointer",
    "Generic",
    "LazyModule",
    "NoReturn",
    "NumberArray",
    "find",
    "overload",
    "union",
]

TYPE_CHECKING = False

if TYPE_CHECKING:
    from typing import Any, Generic, NoReturn, Protocol, overload

    # Any buffer or DLPack tensor, and a cffi pointer.
    Array = Any
    CPointer = Any

    class NumberArray(Protocol):
        """An array that can stand for a sequence of numbers."""

        def __dlpack__(self, *_arguments: Any, **_options: Any) -> Any: ...

else:
    Any = Array = CPointer = NoReturn = object

    class NumberArray:
        __slots__ = ()

        def __dlpack__(self, *_arguments, **_options): ...

    def overload(function):
        return function

    class Generic:
        __class_getitem__ = classmethod(type(list[int]))


class LazyModule:
    """Stands for a module, which is imported only if something evaluates an annotation."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, name: str) -> Any:
        return find(self._name, name)


def find(module: str, name: str) -> Any:
    # Python has loaded this already, and `collections.abc` only re-exports it.
    module = "_collections_abc" if module == "abc" else module
    __import__(module)
    return getattr(sys.modules[module], name)


def union(first: Any, *others: Any) -> Any:
    if not hasattr(type, "__or__"):
        return find("typing", "Union")[(first, *others)]
    return first | union(*others) if others else first
