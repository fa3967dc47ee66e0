"""What all generated packages in a process share, whichever release made each.

The first to load provides it for the others, so nothing here may ever change its meaning.
"""

from __future__ import annotations

import sys

from ... import _ffi
from ..hints import TYPE_CHECKING, Any, Generic

if TYPE_CHECKING:
    from typing import TypeVar

    _T = TypeVar("_T")

UNSET: Any = ...

# By thread, the exception that its call in progress is to raise. See `errors.py`.
pending: dict[int, BaseException] = {}


class ConstError(TypeError, AttributeError):
    """Something tried to change a const object or a snapshot of a field."""


class StatusError(RuntimeError):
    """A function under a `raises` rule reported failure; `code` is what it returned."""

    def __init__(self, message: str, code: Any = None) -> None:
        super().__init__(message)
        self.code = code


class Ref(Generic["_T"]):
    """Passes a value by address: `value` holds what native code left there.

    `Ref()` starts as zero, empty or null.
    """

    def __init__(self, value: _T = UNSET) -> None:
        self._value = value
        # If the value is in native memory, something with `load()` and `store(value)`.
        self._cell: Any = None

    @property
    def value(self) -> _T:
        value = self._cell.load() if self._cell else self._value
        return None if value is UNSET else value  # type: ignore[return-value]

    @value.setter
    def value(self, value: _T) -> None:
        if self._cell:
            self._cell.store(value)
        self._value = value

    def __repr__(self) -> str:
        return f"Ref({self.value!r})"

    def __reduce__(self) -> Any:
        return type(self), () if self._value is UNSET else (self.value,)


# Tracebacks and pickles are to name them as users do.
_INTEROP = f"{_ffi.__name__.rpartition('.')[0]}.interop"
ConstError.__module__ = StatusError.__module__ = Ref.__module__ = _INTEROP

sys.modules[__name__] = sys.modules.setdefault("_bindgen_common", sys.modules[__name__])
