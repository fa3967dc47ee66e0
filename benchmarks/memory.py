"""How much memory a call takes."""

import ctypes
from collections.abc import Callable
from pathlib import Path


def _status_bytes(field: str) -> int:
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) << 10


def peak_growth(call: Callable[[], object]) -> int:
    """The bytes by which it raises the peak resident set, with shared pages that it touches."""
    # Or the call could use memory that was freed earlier, and is still counted.
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = _status_bytes("VmRSS")
    call()
    return _status_bytes("VmHWM") - before
