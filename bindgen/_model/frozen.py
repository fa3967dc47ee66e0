"""Quicker frozen dataclasses. With the standard ones, planning takes a third longer."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, dataclass_transform

__all__ = ["frozen", "replace"]
_Class = TypeVar("_Class", bound=type)


@dataclass_transform(frozen_default=True, field_specifiers=(dataclasses.field,))
def frozen(*, kw_only: bool = False) -> Callable[[_Class], _Class]:
    """Only mypy refuses an assignment, so `__init__` can store the fields directly."""
    return dataclasses.dataclass(unsafe_hash=True, kw_only=kw_only)  # type: ignore[return-value]


if TYPE_CHECKING:
    # mypy checks the arguments of this one.
    from dataclasses import replace
else:

    def replace(node: Any, /, **changes: Any) -> Any:
        """For a class that has no `__post_init__`."""
        values, kind = node.__dict__ | changes, type(node)
        if len(values) != len(kind.__dataclass_fields__):
            # It has cached a property, which may no longer hold.
            return dataclasses.replace(node, **changes)
        copy = object.__new__(kind)
        copy.__dict__ = values
        return copy
