"""Whether anything but its wrapper uses an owned object.

CPython's reference counts answer that, and destroy a closed object when the last user lets go.
PyPy has none. There, calls are found on the threads' stacks, and other users hold a `Claim`.
"""

from __future__ import annotations

import gc
import sys
from types import FrameType

from .hints import Any
from .lifetime import COUNTS_REFERENCES, Hold, holds_in, own
from .storage import Storage


def is_in_use(wrapper: Any) -> bool:
    """Borrowers do not count: they can be closed instead."""
    if not COUNTS_REFERENCES:
        hold = wrapper._bg_address
        if hold.claims:
            gc.collect()
        return hold.claims > len(hold.borrowers or ()) or _is_in_a_call(hold)
    idle: Any = Storage()
    idle._bg_address = own(1, None, 0)
    extra = sys.getrefcount(wrapper._bg_address) - sys.getrefcount(idle._bg_address)
    return bool(extra > len(wrapper._bg_address.borrowers or ()))


def release_if_idle(hold: Hold) -> None:
    """For PyPy, when its wrapper is closed. One that is in use is left to the collector."""
    if not hold.claims and not _is_in_a_call(hold):
        hold.release()


def _is_in_a_call(hold: Hold) -> bool:
    for top in sys._current_frames().values():
        frame: FrameType | None = top
        while frame is not None:
            if any(each is hold for each in holds_in(_lowered_arguments(frame))):
                return True
            frame = frame.f_back
    return False


def _lowered_arguments(frame: FrameType) -> list[Any]:
    module = frame.f_globals.get("__name__", "")
    if module.endswith("._bindings"):
        return [value for value in frame.f_locals.values() if not isinstance(value, list)]
    if module.rpartition(".")[0] == __name__.rpartition(".")[0]:
        # A bare Hold here is being inspected, and not used.
        return [value.kept for value in frame.f_locals.values() if hasattr(type(value), "kept")]
    return []
