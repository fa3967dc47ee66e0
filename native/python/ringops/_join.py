"""Forming a group."""

import os
from datetime import timedelta
from urllib.parse import unquote

import ringops_native as native
from ringops import _mpi, _torch_store
from ringops._errors import reraise
from ringops._group import Group
from ringops._launchers import Job, find_job

_LINKS = {"auto": native.Links.automatic, "shm": native.Links.shm, "tcp": native.Links.tcp}
_YEAR = 365 * 24 * 3600


def init(
    rank: int | None = None,
    size: int | None = None,
    address: str | None = None,
    *,
    transport: str = "auto",
    timeout: float = 600.0,
) -> Group:
    """Joins a group of `size` processes, and returns when all have joined.

    `address` is "tcp://host:port" or "file:///folder", the same on every rank. What is left out
    comes from `ringops run`, torchrun, mpirun or srun; under none, the group is this process alone.
    `transport` is "auto", "shm", "tcp" or "mpi". No wait for another rank lasts longer than
    `timeout` seconds.
    """
    if transport not in (*_LINKS, "mpi"):
        raise ValueError(f"unknown transport {transport!r}; expected one of auto, shm, tcp, mpi")
    if not 0.001 <= timeout <= _YEAR:
        raise ValueError(f"timeout is {timeout!r} s; expected from a millisecond to a year")
    if (rank is None) != (size is None):
        raise ValueError(f"give both rank and size, or neither; got {rank=}, {size=}")
    if not isinstance(address, str | None):
        raise TypeError(f"address must be a string such as 'file:///folder', not {address!r}")

    native.set_interrupt_hook(_keep_waiting)
    try:
        if transport == "mpi":
            context = native.join_over(
                _mpi.connect(rank, size, timeout), timedelta(seconds=timeout)
            )
        else:
            context = _join(rank, size, address, transport, timeout)
    except native.CollectiveError as error:
        reraise(error)
    assert context is not None
    return Group(context)


def join_through(store: native.Store, rank: int, size: int, timeout: timedelta) -> Group:
    """Joins a group whose ranks all reach `store`."""
    native.set_interrupt_hook(_keep_waiting)
    try:
        context = native.join_through(store, _options(rank, size, "auto", timeout))
    except native.CollectiveError as error:
        reraise(error)
    assert context is not None
    return Group(context)


def _join(
    rank: int | None, size: int | None, address: str | None, transport: str, timeout: float
) -> native.Context | None:
    if address is None and (rank, size) == (0, 1):
        return native.Context()
    job = find_job() if rank is None or address is None else None
    if rank is None or size is None:
        if job is None and address is not None:
            raise ValueError(f"no launcher's job was found, so {address=} needs a rank and a size")
        if job is None or job.size == 1:
            return native.Context()
        rank, size = job.rank, job.size

    options = _options(rank, size, transport, timedelta(seconds=timeout))
    if address is None:
        address = os.environ.get("RINGOPS_ADDRESS") or None
    if address is not None:
        return native.join_at(_unquoted(address), options)
    if job is None or job.size != size:
        raise ValueError(f"{rank=} and {size=} need an address, as an argument or RINGOPS_ADDRESS")
    return _join_launcher(job, options, timeout)


def _join_launcher(job: Job, options: native.JoinOptions, timeout: float) -> native.Context | None:
    if job.launcher == "mpirun":
        return native.join_through(_mpi.open_store(job.size, timeout), options)
    if job.launcher == "torchrun":
        if store := _torch_store.launchers_store(timeout):
            return native.join_through(store, options)
        if (host := os.environ.get("MASTER_ADDR")) and (port := os.environ.get("MASTER_PORT")):
            return native.join_at(f"tcp://{host}:{port}", options)
    raise ValueError(
        f"this is rank {job.rank} of {job.size} under {job.launcher}, but it gives no address: "
        "set RINGOPS_ADDRESS to 'file:///shared/folder' or 'tcp://host:port'"
    )


def _unquoted(address: str) -> str:
    """`Path.as_uri` escapes spaces, but a folder may also have a percent sign in its name."""
    return address if os.path.isdir(address.removeprefix("file://")) else unquote(address)


def _options(rank: int, size: int, transport: str, timeout: timedelta) -> native.JoinOptions:
    token = os.environ.get("RINGOPS_TOKEN", "")
    interface = os.environ.get("RINGOPS_INTERFACE", "")
    return native.JoinOptions(rank, size, timeout, _LINKS[transport], token, interface)


def _keep_waiting() -> bool:
    """Gives Python the chance to run signal handlers. One that raises ends the wait."""
    return True
