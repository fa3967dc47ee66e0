"""Finds a template's instance by its arguments: `Box["float"]`, `Box[numpy.float32]`."""

from __future__ import annotations

from ..hints import Any

_PYTHON_TYPES: dict[type, tuple[str, ...]] = {
    int: ("int32", "int64"),
    float: ("float64", "float32"),
    complex: ("complex128", "complex64"),
    str: ("std::string",),
}


def _spellings(argument: Any) -> tuple[Any, ...]:
    """What an argument may stand for, the likeliest first."""
    if isinstance(argument, str):
        return ("".join(argument.split()),)
    if type(argument) in (bool, int):
        return (str(argument).lower(), str(int(argument)))
    if not isinstance(argument, type):
        # An enum's member, or a NumPy or PyTorch dtype.
        return (str(getattr(argument, "name", argument)).removeprefix("torch."),)
    return _PYTHON_TYPES.get(argument, (argument, argument.__name__))


class Template:
    def __init__(self, name: str, *instances: tuple[str, list[list[Any]], Any]) -> None:
        """An instance has its arguments as written, all names for each argument, and its value."""
        self.__name__ = name
        self._instances = instances

    def __getitem__(self, key: Any) -> Any:
        wanted = [_spellings(each) for each in (key if isinstance(key, tuple) else (key,))]
        matches: list[tuple[list[Any], int, Any]] = []
        for written, names, value in self._instances:
            if wanted == [_spellings(written)]:
                return value
            if len(wanted) <= len(names):
                places = [
                    next((place for place, name in enumerate(options) if name in known), None)
                    for options, known in zip(wanted, names)
                ]
                if None not in places:
                    matches.append((places, len(matches), value))
        if matches:
            return min(matches)[2]
        listed = ", ".join(f"<{written}>" for written, _, _ in self._instances)
        raise KeyError(f"{self.__name__} has no instance for {key!r}; it has {listed}")

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        example = f"{self.__name__}[{self._instances[0][0]!r}]"
        raise TypeError(f"{self.__name__} is a template: choose an instance, as in {example}")

    def __iter__(self) -> Any:
        return (value for _, _, value in self._instances)

    def __repr__(self) -> str:
        return f"<template {self.__name__}>"


class FunctionTemplate(Template):
    """Called, its instances are overloads. Indexed, it gives those of one instance."""

    # As a slot, `__call__` is the function itself, so a call runs no Python code.
    __slots__ = ("__call__",)
    __call__: Any

    def __init__(self, function: Any, *instances: tuple[str, list[list[Any]], Any]) -> None:
        # Python 3.9's `staticmethod` has no name of its own.
        named = getattr(function, "__func__", function)
        super().__init__(named.__name__, *instances)
        self.__wrapped__, self.__doc__ = function, named.__doc__
        self.__call__ = named
        self.__qualname__ = named.__qualname__
        self.__module__ = getattr(named, "__module__", "")

    def __reduce__(self) -> Any:
        return self.__qualname__

    def __get__(self, instance: object, owner: object = None) -> Any:
        bound = _BoundTemplate()
        bound._template, bound._instance, bound._owner = self, instance, owner
        bound.__call__ = _bind(self.__wrapped__, instance, owner)
        return bound


def _bind(function: Any, instance: object, owner: object) -> Any:
    return function.__get__(instance, owner) if hasattr(function, "__get__") else function


class _BoundTemplate:
    """A member template, as found on a class or an object."""

    __slots__ = ("__call__", "_instance", "_owner", "_template")
    __call__: Any
    _instance: object
    _owner: object
    _template: FunctionTemplate

    @property
    def __doc__(self) -> Any:  # type: ignore[override]
        return self._template.__doc__

    def __getattr__(self, name: str) -> Any:
        return self.__call__ if name == "__wrapped__" else getattr(self._template, name)

    def __getitem__(self, key: Any) -> Any:
        return _bind(self._template[key], self._instance, self._owner)

    def __iter__(self) -> Any:
        return (_bind(each, self._instance, self._owner) for each in self._template)

    def __repr__(self) -> str:
        return repr(self._template)

    def __reduce__(self) -> Any:
        home = self._owner if self._instance is None else self._instance
        return getattr, (home, self._template.__name__)
