"""Forming a group."""

import numbers
import os
import sys
from collections.abc import Callable
from datetime import timedelta
from urllib.parse import unquote

import ringops_native as native
from ringops import _mpi, _torch_store
from ringops._errors import checked_integer, reraise
from ringops._group import Group
from ringops._launchers import Job, find_job, variable

_LINKS = {"auto": native.Links.automatic, "shm": native.Links.shm, "tcp": native.Links.tcp}
_YEAR = 365 * 24 * 3600


def init(
    rank: int | None = None,
    size: int | None = None,
    address: str | None = None,
    *,
    transport: str | native.Transport = "auto",
    timeout: float = 600.0,
) -> Group:
    """Joins a group of `size` processes, and returns when all have joined.

    `address` is "tcp://host:port" or "file:///folder", the same on every rank. What is left out
    comes from `ringops run`, torchrun, mpirun or srun; under none, the group is this process alone.
    `transport` is "auto", "shm", "tcp", "mpi", or a `ringops_native.Transport` that already
    connects the ranks. No wait for another rank lasts longer than `timeout` seconds.
    """
    limit = _checked_timeout(timeout)
    if (rank is None) != (size is None):
        raise ValueError(f"give both rank and size, or neither; got {rank=}, {size=}")
    if size is not None:
        _check_place(rank, size)
    if not isinstance(address, str | None):
        raise TypeError(f"address must be a string such as 'file:///folder', not {address!r}")

    if isinstance(transport, native.Transport):
        if (rank, address) != (None, None):
            raise ValueError("a Transport knows its own ranks, so takes no rank, size or address")
        return _form(lambda: native.join_over(transport, limit))
    if transport == "mpi":
        return _form(lambda: native.join_over(_mpi.connect(rank, size, limit), limit))
    options = _options(transport, limit)
    return _form(lambda: _join(rank, size, address, options))


def join_through(store: native.Store, rank: int, size: int, timeout: timedelta) -> Group:
    """Joins a group whose ranks all reach `store`."""
    options = _options("auto", timeout)
    options.rank, options.size = rank, size
    return _form(lambda: native.join_through(store, options))


def rehearse(address: str | None, transport: str = "auto", timeout: float = 600.0) -> None:
    """Raises what every rank would for these settings, so that a launcher need start none."""
    options = _options(transport, _checked_timeout(timeout))
    # A group of one writes nothing, so any folder serves.
    native.join_at("file:///" if address is None else _cleaned(address), options)


def _form(join: Callable[[], native.Context | None]) -> Group:
    native.set_interrupt_hook(_keep_waiting)
    native.set_thread_count_hook(_count_threads)
    try:
        context = join()
    except native.CollectiveError as error:
        reraise(error)
    assert context is not None
    return Group(context)


def _join(
    rank: int | None, size: int | None, address: str | None, options: native.JoinOptions
) -> native.Context | None:
    if address is None and size == 1:
        return native.Context()
    job = find_job() if rank is None or address is None else None
    if rank is None or size is None:
        if job is None and address is not None:
            raise ValueError(f"no launcher's job was found, so {address=} needs a rank and a size")
        if job is None or job.size == 1:
            return native.Context()
        rank, size = job.rank, job.size
        _check_place(rank, size, job.rank_variable, job.size_variable)
    options.rank, options.size = rank, size

    if address is None:
        address = variable("RINGOPS_ADDRESS") or None
    if address is not None:
        return native.join_at(_cleaned(address), options)
    if job is None or job.size != size:
        raise ValueError(f"{rank=} and {size=} need an address, as an argument or RINGOPS_ADDRESS")
    return _join_launcher(job, options)


def _join_launcher(job: Job, options: native.JoinOptions) -> native.Context | None:
    if job.launcher == "mpirun":
        world = _mpi.connect(job.rank, job.size, options.timeout)
        return native.join_through(_mpi.MpiStore(world), options)
    if job.launcher == "torchrun":
        if store := _torch_store.launchers_store(options.timeout):
            return native.join_through(store, options)
        if (host := variable("MASTER_ADDR")) and (port := variable("MASTER_PORT")):
            return native.join_at(f"tcp://{host}:{port}", options)
    raise ValueError(
        f"this is rank {job.rank} of {job.size} under {job.launcher}, but it gives no address: "
        "set RINGOPS_ADDRESS to 'file:///shared/folder' or 'tcp://host:port'"
    )


def _check_place(
    rank: object, size: object, rank_name: str = "rank", size_name: str = "size"
) -> None:
    checked_integer(rank_name, rank, 0, checked_integer(size_name, size, 1, native.MAX_RANKS) - 1)


def _checked_timeout(timeout: float) -> timedelta:
    if not isinstance(timeout, numbers.Real):
        raise TypeError(f"timeout must be a number of seconds, not {timeout!r}")
    if not 0.001 <= timeout <= _YEAR:
        raise ValueError(f"timeout is {timeout} s; expected from a millisecond to a year")
    return timedelta(seconds=float(timeout))


def _cleaned(address: str) -> str:
    """`Path.as_uri` escapes spaces, but a folder may also have a percent sign in its name."""
    if os.path.isdir(address.removeprefix("file://")):
        return address
    return unquote(address.strip(), errors="surrogateescape")


def _options(transport: str, timeout: timedelta) -> native.JoinOptions:
    """For a group of one."""
    if transport not in _LINKS:
        raise ValueError(f"unknown transport {transport!r}; expected one of auto, shm, tcp, mpi")
    token, interface = variable("RINGOPS_TOKEN"), variable("RINGOPS_INTERFACE")
    return native.JoinOptions(0, 1, timeout, _LINKS[transport], token, interface)


def _keep_waiting() -> bool:
    """Gives Python the chance to run signal handlers. One that raises ends the wait."""
    return True


def _count_threads() -> int:
    """Unlike `threading.active_count`, this also finds those that other means have started."""
    return len(sys._current_frames())
