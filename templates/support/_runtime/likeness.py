"""What ranking can tell of an argument, so that the choice of an overload can be remembered."""

from __future__ import annotations

from enum import Enum

from .hints import Any
from .objects import Object

UNKNOWN = object()
_EXAMPLES = {int: 0, bool: False, str: "a", bytes: b"a", type(None): None}


def is_array(value: Any) -> bool:
    try:
        return not isinstance(value, bytes) and memoryview(value).ndim > 0
    except (TypeError, ValueError):
        return False


def _is_numpy_number(value: Any) -> bool:
    kind = type(value)
    return kind.__module__ == "numpy" and kind.__name__.startswith(("int", "uint", "float", "bool"))


def most_acceptable(value: Any) -> Any:
    """A value of the same type that every codec for that type takes, or UNKNOWN."""
    if type(value) in _EXAMPLES:
        return _EXAMPLES[type(value)]
    if isinstance(value, Enum) and isinstance(value, int):
        zero: Any = int.__new__(type(value), 0)
        zero._name_, zero._value_ = "0", 0
        return zero
    if _is_numpy_number(value):
        return type(value)(0)
    return value if isinstance(value, (Object, float)) or is_array(value) else UNKNOWN


def likeness(value: Any) -> object:
    """Equal for two values only if a codec that weighs no contents ranks them alike, or UNKNOWN."""
    kind = type(value)
    if isinstance(value, Object):
        return kind, getattr(value, "_bg_const", False)
    if isinstance(value, float) or value is None:
        return kind
    if kind is str or kind is bytes:
        if len(value) == 1:
            return kind, ord(value), "character"
        # Text that cannot be encoded fails whichever overload it goes to.
        return kind, ("\0" if kind is str else 0) in value
    if isinstance(value, int) or _is_numpy_number(value):
        number = 0 if kind.__name__.startswith("float") else int(value)
        return kind, number < 0, (~number if number < 0 else number).bit_length()
    if kind.__module__ == "numpy" and kind.__name__ == "ndarray" and value.ndim:
        return kind, value.dtype, value.flags.num, not value.size
    return UNKNOWN
