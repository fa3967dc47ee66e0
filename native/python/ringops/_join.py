"""Forming a group."""

import os
from datetime import timedelta

import ringops_native as native
from ringops._errors import reraise
from ringops._group import Group

_TRANSPORTS = ("auto", "shm", "tcp", "mpi")

# The job's size under torchrun, Open MPI, MPICH and srun.
_LAUNCHER_SIZES = ("WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS")


def init(
    rank: int | None = None,
    size: int | None = None,
    address: str | None = None,
    *,
    transport: str = "auto",
    timeout: float = 600.0,
) -> Group:
    """Joins a group of `size` processes on this host, and returns when all have joined.

    `address` is "file:///folder", the same on every rank. With no arguments, the group is this
    process alone. No wait for another rank lasts longer than `timeout` seconds.
    """
    _check_transport(transport)
    if not 0 < timeout < timedelta.max.days:
        raise ValueError(f"timeout is {timeout!r} s; expected from a millisecond to a year")
    if rank is None and size is None and address is None:
        _refuse_launcher()
        return Group(native.Context())
    if (rank, size, address) == (0, 1, None):
        return Group(native.Context())
    if rank is None or size is None or address is None:
        raise ValueError(
            f"give all of rank, size and address, or none; got {rank=}, {size=}, {address=}"
        )

    store = native.FileStore(_folder_of(address))
    limit = timedelta(seconds=timeout)
    native.set_interrupt_hook(_keep_waiting)
    try:
        return Group(native.Context(native.connect_shared_memory(store, rank, size, limit), limit))
    except native.CollectiveError as error:
        reraise(error)


def _keep_waiting() -> bool:
    """Gives Python the chance to run signal handlers. One that raises ends the wait."""
    return True


def _check_transport(transport: str) -> None:
    if transport not in _TRANSPORTS:
        raise ValueError(f"unknown transport {transport!r}; expected 'auto' or 'shm'")
    if transport in ("tcp", "mpi"):
        raise ValueError(f"transport {transport!r} is not available; use 'auto' or 'shm'")


def _folder_of(address: str) -> str:
    if not isinstance(address, str):
        raise TypeError(f"address must be a string such as 'file:///folder', not {address!r}")
    if address.startswith("tcp://"):
        raise ValueError(f"address {address!r}: TCP is not available; use 'file:///folder'")
    if not address.startswith("file:///") or "\0" in address:
        raise ValueError(f"address is {address!r}; expected 'file:///folder'")
    return address.removeprefix("file://")


def _refuse_launcher() -> None:
    """Under a launcher, a group of one would quietly give each rank its own wrong result."""
    for variable in _LAUNCHER_SIZES:
        if os.environ.get(variable, "1") != "1":
            raise ValueError(
                f"{variable}={os.environ[variable]} says that this is one rank of a job, and "
                "finding a launcher's job is not available; pass rank, size and address"
            )
