"""The Python text of `extend`."""

from __future__ import annotations

import ast

from ..._converters.annotations import FlatName
from ..._model.frozen import frozen


@frozen()
class PythonText:
    source: str = ""
    # What it defines, and what it imports.
    names: tuple[str, ...] = ()
    imported: tuple[str, ...] = ()

    @property
    def uses_original(self) -> bool:
        nodes = ast.walk(ast.parse(self.source))
        return any(isinstance(each, ast.Name) and each.id == "original" for each in nodes)

    @property
    def imports(self) -> list[ast.Import | ast.ImportFrom]:
        statements = ast.parse(self.source).body
        return [each for each in statements if isinstance(each, ast.Import | ast.ImportFrom)]


@frozen()
class ExtendedClass:
    flat: FlatName
    name: str
    text: PythonText
