"""Adds the text of a `python` rule to a class, as if it stood last in the class's body."""

from __future__ import annotations

from ..hints import Any

_OF_THE_STATEMENT = ("__module__", "__qualname__", "__classcell__", "__firstlineno__")


class Reopened:
    """As a metaclass, runs a class statement's body in a class that exists."""

    def __init__(self, python: Any) -> None:
        self._python = python

    def __prepare__(self, _name: str, _bases: object) -> dict[str, Any]:
        return dict(vars(self._python))

    def __call__(self, _name: str, _bases: object, body: dict[str, Any]) -> Any:
        python, earlier = self._python, dict(vars(self._python))
        if "__classcell__" in body:
            body["__classcell__"].cell_contents = python
        if body.get("__eq__") is not earlier.get("__eq__"):
            body.setdefault("__hash__", None)
        for name, value in body.items():
            if name in _OF_THE_STATEMENT or (name in earlier and earlier[name] is value):
                continue
            type.__setattr__(python, name, value)
            if hasattr(type(value), "__set_name__"):
                value.__set_name__(python, name)
            if name in ("__init__", "__new__"):
                python._call_as_usual()
        return python
