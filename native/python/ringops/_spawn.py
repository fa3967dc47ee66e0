"""Running a function on a group of new local processes."""

import functools
import multiprocessing
import os
import pickle
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any, Literal, TypeVar

import ringops_native as native
from ringops._errors import CollectiveError, PeerLostError, checked_integer
from ringops._group import Group
from ringops._join import init, rehearse
from ringops._processes import allow_open_files, die_with

T = TypeVar("T")

# After one rank fails, how long the others have to end by themselves before they are killed.
_GRACE_SECONDS = 2.0


@dataclass(frozen=True)
class _Outcome:
    result: Any = None
    error: BaseException | None = None


def spawn(
    fn: Callable[..., T],
    n: int,
    *args: object,
    transport: str = "auto",
    timeout: float = 600.0,
    start_method: Literal["fork", "spawn"] = "fork",
) -> list[T]:
    """Runs `fn(group, *args)` on `n` new processes, and returns their results in rank order.

    If a rank raises or dies, the rest are stopped and its exception is raised here. `transport`
    and `timeout` are the group's. With `start_method="spawn"` each rank is a fresh interpreter, so
    `fn` must be importable.
    """
    if not callable(fn):
        raise TypeError(f"fn must be callable, not {fn!r}")
    n = checked_integer("n", n, 1, native.MAX_RANKS)
    if start_method not in ("fork", "spawn"):
        raise ValueError(f"unknown start_method {start_method!r}; expected fork or spawn")
    if transport == "mpi":
        raise ValueError("transport 'mpi' needs ranks that mpirun has started")
    rehearse(None, transport, timeout)
    allow_open_files(n, each=3)
    context: Any = multiprocessing.get_context(start_method)
    ranks: dict[Connection, BaseProcess] = {}
    with tempfile.TemporaryDirectory(prefix="ringops-") as folder:
        address = f"file://{folder}"
        try:
            for rank in range(n):
                reader, writer = context.Pipe(duplex=False)
                join = functools.partial(
                    init, rank, n, address, transport=transport, timeout=timeout
                )
                process = context.Process(
                    target=_run_rank, args=(writer, os.getpid(), rank, join, fn, args)
                )
                process.start()
                writer.close()
                ranks[reader] = process
            outcomes = _collect(ranks)
        finally:
            for reader, process in ranks.items():
                process.kill()
                process.join()
                process.close()
                reader.close()

    errors = [outcome.error for outcome in outcomes.values() if outcome.error is not None]
    if errors:
        # A rank's own failure is the cause; the collective errors of the others are its effects.
        raise min(errors, key=lambda error: isinstance(error, CollectiveError))
    return [outcomes[rank].result for rank in range(n)]


def _collect(ranks: dict[Connection, BaseProcess]) -> dict[int, _Outcome]:
    pending = {reader: rank for rank, reader in enumerate(ranks)}
    outcomes: dict[int, _Outcome] = {}
    deadline = None
    while pending:
        ready = wait(list(pending), None if deadline is None else deadline - time.monotonic())
        if not ready:
            return outcomes
        for reader in [reader for reader in pending if reader in ready]:
            rank = pending.pop(reader)
            outcomes[rank] = _receive(reader, ranks[reader], rank)
            if outcomes[rank].error is not None and deadline is None:
                deadline = time.monotonic() + _GRACE_SECONDS
    for process in ranks.values():
        process.join(_GRACE_SECONDS)
    return outcomes


def _receive(reader: Connection, process: BaseProcess, rank: int) -> _Outcome:
    try:
        message = reader.recv_bytes()
    except (EOFError, OSError):
        process.join(_GRACE_SECONDS)
        lost = PeerLostError(f"rank {rank} ended with exit code {process.exitcode}", [rank])
        return _Outcome(error=lost)
    outcome: _Outcome = pickle.loads(message)
    return outcome


def _run_rank(
    writer: Connection,
    parent: int,
    rank: int,
    join: Callable[[], Group],
    fn: Callable[..., object],
    args: tuple[object, ...],
) -> None:
    die_with(parent)
    # A child that outlived this rank would hold the pipe open, and so hide its death.
    os.register_at_fork(after_in_child=writer.close)
    # PyTorch's OpenMP threads do not survive a fork, and an op would wait for them for ever.
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)
    # Plain pickle, because PyTorch makes multiprocessing's own refer to this process's memory.
    try:
        with join() as group:
            result = fn(group, *args)
            _join_threads()
            message = pickle.dumps(_Outcome(result))
    except BaseException as error:
        message = pickle.dumps(_Outcome(error=_portable(error, rank)))
    writer.send_bytes(message)


def _join_threads() -> None:
    """Waits for the rank's other threads as Python does at exit, but with the group still open.

    This is the call that multiprocessing makes. Unlike joining each thread, it first tells the idle
    workers of a ThreadPoolExecutor to end.
    """
    threading._shutdown()  # type: ignore[attr-defined]


def _portable(error: BaseException, rank: int) -> BaseException:
    """A form of the exception that survives pickling, with its traceback as a note."""
    try:
        copy: BaseException = pickle.loads(pickle.dumps(error))
    except Exception:
        copy = RuntimeError(f"{type(error).__name__}: {error}")
    copy.add_note(f"Raised on rank {rank}:\n{''.join(traceback.format_exception(error))}")
    return copy
