"""Makes one Python function of the overloads of a name, or one field of its accessors."""

from __future__ import annotations

from collections.abc import Sequence

from ..._converters.native import slug
from ..._model.types import Reference, referent, tick_of
from ..calls.functions import Overload
from ..context import Context
from ..names.layout import PythonName
from ..names.naming import Names
from ..names.operators import symbol_of
from ..nodes.calls import CallPlan, Definition, ElementAccess, Kind


def _conversion_rank(overload: Overload) -> tuple[bool, bool, bool, float]:
    """Of equal matches the first wins. That should be a function that moves from nothing."""
    if (source := overload.source) is None:
        return False, False, False, 0
    types = [each.type for each in source.parameters]
    by_rvalue = any(isinstance(type_, Reference) and type_.rvalue for type_ in types)
    braced = any(getattr(referent(each), "template", "") == "initializer_list" for each in types)
    # `operator++` is called `increment`, as a method may be.
    borrows_name = symbol_of(source) is not None and not overload.name.name.startswith("__")
    # Every duration takes a timedelta, and the finest loses the least of it.
    ticks = (tick_of(each.type) for each in source.parameters if not each.default)
    coarseness = sum(tick[0] / tick[1] for tick in ticks if tick)
    return borrows_name, braced, by_rvalue or source.ref_qualifier == "&&", coarseness


class Definer:
    def __init__(self, context: Context) -> None:
        self.context = context
        self._wrappers = Names()

    def define(
        self,
        where: PythonName,
        kind: Kind,
        calls: Sequence[CallPlan],
        *,
        flat: str | None = None,
        is_operator: bool = False,
        elements: ElementAccess | None = None,
    ) -> Definition:
        """With a `flat` name it is a function of `_bindings`, and otherwise a class's member."""
        path, qualified = self.context.layout.dotted(where)
        stem = "_".join(part.strip("_") for part in (*path, *qualified.split(".")))
        is_member = flat is None and isinstance(where.scope, str)
        definition = Definition(
            kind=kind,
            calls=tuple(calls),
            wrapper=self._wrappers.claim(f"_wrap_{slug(stem)}"),
            qualified=qualified,
            path=path,
            name=flat or where.name,
            owner=self.context.record(str(where.scope)).name if is_member else None,
            is_operator=is_operator,
            elements=elements,
        )
        return self.context.commit(definition)

    def join(
        self, where: PythonName, overloads: Sequence[Overload], flat: str | None = None
    ) -> Definition:
        kind: Kind = "function" if flat else "static" if overloads[0].is_static else "method"
        calls = [each.call for each in sorted(overloads, key=_conversion_rank)]
        is_operator = any(each.is_binary_operator for each in overloads)
        return self.define(where, kind, calls, flat=flat, is_operator=is_operator)
