"""Running a function on a group of new local processes."""

import functools
import multiprocessing
import operator
import os
import pickle
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any, Literal, TypeVar

import ringops_native as native
from ringops._errors import CollectiveError, PeerLostError
from ringops._group import Group
from ringops._join import init
from ringops._processes import die_with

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
    if not 1 <= operator.index(n) <= native.MAX_RANKS:
        raise ValueError(f"n is {n}; expected 1 to {native.MAX_RANKS}")
    if transport == "mpi":
        raise ValueError("transport 'mpi' needs ranks that mpirun has started")
    context: Any = multiprocessing.get_context(start_method)
    ranks: dict[Connection, BaseProcess] = {}
    with tempfile.TemporaryDirectory(prefix="ringops-") as folder:
        try:
            for rank in range(n):
                reader, writer = context.Pipe(duplex=False)
                address = f"file://{folder}"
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
    # PyTorch's OpenMP threads do not survive a fork, and an op would wait for them for ever.
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)
    # Plain pickle, because PyTorch makes multiprocessing's own refer to this process's memory.
    try:
        with join() as group:
            message = pickle.dumps(_Outcome(fn(group, *args)))
    except BaseException as error:
        message = pickle.dumps(_Outcome(error=_portable(error, rank)))
    writer.send_bytes(message)


def _portable(error: BaseException, rank: int) -> BaseException:
    """A form of the exception that survives pickling, with its traceback as a note."""
    try:
        copy: BaseException = pickle.loads(pickle.dumps(error))
    except Exception:
        copy = RuntimeError(f"{type(error).__name__}: {error}")
    copy.add_note(f"Raised on rank {rank}:\n{''.join(traceback.format_exception(error))}")
    return copy
