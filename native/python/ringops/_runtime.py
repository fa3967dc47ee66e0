"""Process-wide settings."""

from typing import TypedDict

import ringops_native as native


class Info(TypedDict):
    isa: str
    available_isas: list[str]
    threads: int
    cuda_built: bool
    cuda_devices: int


def set_num_threads(n: int) -> None:
    """Sets how many threads an op may use, from 1 to 1,024. Results do not depend on it."""
    try:
        native.set_num_threads(n)
    except OverflowError:
        limit = native.MAX_THREADS
        raise ValueError(f"the number of threads is {n}; expected 1 to {limit}") from None


def get_num_threads() -> int:
    """How many threads an op may use.

    It starts as `RINGOPS_NUM_THREADS`, else `OMP_NUM_THREADS`, else the number of CPUs allowed.
    """
    return native.get_num_threads()


def info() -> Info:
    """The instruction sets, threads and CUDA devices that ops run on."""
    return {
        "isa": native.active_isa(),
        "available_isas": list(native.available_isas()),
        "threads": native.get_num_threads(),
        "cuda_built": native.cuda_built(),
        "cuda_devices": native.cuda_device_count(),
    }
