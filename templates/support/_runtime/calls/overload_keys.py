"""What ranking can tell of an argument, so that the choice of an overload can be remembered."""

from __future__ import annotations

from ..hints import Any
from ..objects.storage import Storage

UNKNOWN = object()


def _is_numpy_number(kind: type) -> bool:
    return kind.__module__ == "numpy" and kind.__name__.startswith(("int", "uint", "float", "bool"))


def overload_cache_key(value: Any) -> object:
    """Equal for two values only if a codec that weighs no contents ranks them alike, or UNKNOWN."""
    kind = type(value)
    if kind is float or value is None:
        return kind
    if isinstance(value, Storage):
        return kind, getattr(value, "_bg_const", False)
    if kind is str or kind is bytes:
        if len(value) == 1:
            return kind, ord(value), "character"
        # Text that cannot be encoded fails whichever overload it goes to.
        return kind, ("\0" if kind is str else 0) in value
    if isinstance(value, int) or _is_numpy_number(kind):
        number = 0 if kind.__name__.startswith("float") else int(value)
        return kind, number < 0, (~number if number < 0 else number).bit_length()
    if kind.__module__ == "numpy" and kind.__name__ == "ndarray" and value.ndim:
        return kind, value.dtype, value.flags.num, not value.size
    return UNKNOWN
