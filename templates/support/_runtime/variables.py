"""Native variables as attributes of modules and classes, read and written on each access."""

from __future__ import annotations

import sys
from collections.abc import Callable

from .hints import TYPE_CHECKING, Any
from .shutdown import lasting
from .storage import NATIVE_STORAGE, capi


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


class _ClassSignature:
    """From 3.13 on, `inspect` cannot find the signature of a class whose `__init__` is in C."""

    def __get__(self, cls: Any, _metaclass: object = None) -> Any:
        wrapper = None if cls is None else constructors.get(cls.__init__)
        if not wrapper:
            raise AttributeError("__signature__")
        import inspect

        return inspect.signature(wrapper.__get__(cls))


# The wrapper behind each entry that is an `__init__`.
constructors: dict[object, Any] = {}
# Bound classes are kept for ever, and so is whatever is put into them.
_assigned: dict[tuple[int, str], Any] = {}
lasting.append(_assigned)


class StaticsMeta(type):
    """Sends `Class.member = value` to the static member instead of replacing it."""

    __signature__ = _ClassSignature()

    def __setattr__(cls, name: str, value: Any) -> None:
        for owner in cls.__mro__:
            member = vars(owner).get(name)
            if isinstance(member, Variable):
                return member.__set__(None, value)
            if name in getattr(vars(owner).get("_native_class"), "constants", ()):
                raise AttributeError(f"{cls.__qualname__}.{name} is a constant")
        if name in ("__init__", "__new__"):
            cls._call_as_usual()
        if "_native_class" in vars(cls):
            _assigned[id(cls), name] = value
        return super().__setattr__(name, value)

    def __delattr__(cls, name: str) -> None:
        if name == "__init__":
            cls._call_as_usual()
        return super().__delattr__(name)

    def _call_as_usual(cls) -> None:
        """The C metaclass has a shortcut to a generated `__init__`, which this closes."""


Metaclass = StaticsMeta
if NATIVE_STORAGE and not TYPE_CHECKING:
    Metaclass = capi().make_metaclass(StaticsMeta)
    Metaclass.__module__ = __name__


def expose_variables(module_name: str, variables: dict[str, Variable]) -> None:
    module = sys.modules[module_name]
    listing = {"__dir__": lambda self: [*vars(self), *variables]}
    module.__class__ = type("module", (type(module),), {**variables, **listing})
