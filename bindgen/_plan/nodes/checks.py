"""What the shim asserts of the headers, since Python's side was made from libclang's reading."""

from __future__ import annotations

from ..._model.declarations import Declaration, Function
from ..._model.frozen import frozen
from ..._model.types import EnumType


@frozen()
class Check:
    declaration: Declaration
    # The enums that cross as their underlying type.
    enums: tuple[EnumType, ...] = ()
    # The expression that gives each enumerator, and its value.
    enumerators: tuple[tuple[str, int], ...] = ()
    # Those of the enumerators that are also the names of macros.
    hidden: tuple[str, ...] = ()

    @property
    def signature(self) -> str:
        """A function's type, with the qualifiers of a method."""
        function = self.declaration
        assert isinstance(function, Function)
        listed = [*(str(each.type) for each in function.parameters), *["..."] * function.variadic]
        qualifiers = " const" * function.const + function.ref_qualifier
        return function.result.declare(f"({', '.join(listed) or 'void'}){qualifiers}")
