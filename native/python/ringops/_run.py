"""`ringops run`: starts a job's ranks on this host, and sees them all to an end."""

import contextlib
import functools
import os
import selectors
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import BinaryIO

from ringops._processes import allow_open_files, die_with

# After a failure the other ranks get this long to end by themselves, and again after SIGTERM.
_GRACE_SECONDS = 1.5
# After a signal they get longer, to save their work, unless a second signal comes.
_SIGNAL_GRACE_SECONDS = 15.0
_POLL_SECONDS = 0.02
_LONGEST_LINE = 1 << 20
_FORWARDED = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@dataclass(frozen=True)
class Placement:
    """Which ranks of a job run on this host."""

    count: int
    hosts: int = 1
    host_rank: int = 0
    address: str | None = None

    @property
    def ranks(self) -> range:
        return range(self.host_rank * self.count, (self.host_rank + 1) * self.count)


class _Relay:
    """Copies a rank's output in whole lines, each behind the rank's number."""

    def __init__(self, rank: int, sink: BinaryIO) -> None:
        self._prefix = f"[{rank}] ".encode()
        self._sink = sink
        self._rest = b""

    def feed(self, data: bytes) -> None:
        """No data means the end."""
        lines = (self._rest + data).splitlines(keepends=True)
        self._rest = b""
        if lines and not lines[-1].endswith(b"\n"):
            if data and len(lines[-1]) < _LONGEST_LINE:
                self._rest = lines.pop()
            else:
                lines[-1] += b"\n"
        self._sink.write(b"".join(self._prefix + line for line in lines))
        self._sink.flush()


class _Job:
    def __init__(self) -> None:
        self._processes: dict[int, subprocess.Popen[bytes]] = {}
        self._output = selectors.DefaultSelector()
        self._failures: dict[int, int] = {}
        self._signals: list[int] = []

    def start(self, rank: int, command: Sequence[str], environment: dict[str, str]) -> None:
        if self._signals:
            return
        # A session of its own lets the rank be stopped together with whatever it has started.
        process = subprocess.Popen(
            command,
            env=environment,
            stdin=None if rank == 0 else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
            preexec_fn=functools.partial(die_with, os.getpid()),
        )
        self._processes[rank] = process
        for pipe, sink in ((process.stdout, sys.stdout), (process.stderr, sys.stderr)):
            assert pipe is not None
            self._output.register(pipe, selectors.EVENT_READ, _Relay(rank, sink.buffer))

    def forward(self, number: int, _frame: object) -> None:
        self._signals.append(number)
        self.send(number)

    def send(self, number: int) -> None:
        for process in self._processes.values():
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, number)

    def supervise(self) -> int:
        """Returns the job's exit status."""
        while self._running() and not (self._failures or self._signals):
            self._relay(_POLL_SECONDS)
        self._wait(_SIGNAL_GRACE_SECONDS if self._signals else _GRACE_SECONDS)
        failures, stopped = dict(self._failures), self._running()
        for number in (signal.SIGTERM, signal.SIGKILL):
            self.send(number)
            self._wait(_GRACE_SECONDS)
        end = time.monotonic() + _GRACE_SECONDS
        while self._relay(0) and time.monotonic() < end:
            pass
        for key in self._output.get_map().values():
            key.data.feed(b"")
        if self._signals:
            return 128 + self._signals[0]
        if not failures:
            return 0
        # Ranks that only lost a peer end with Python's 1, and may do so before the cause has ended.
        rank, status = min(failures.items(), key=lambda failure: failure[1] == 1)
        how = f"exited with status {status}" if status > 0 else f"was killed by signal {-status}"
        others = f"; stopped {len(stopped)} more" if stopped else ""
        print(f"ringops run: rank {rank} {how}{others}", file=sys.stderr)
        return status if status > 0 else 128 - status

    def _running(self) -> list[int]:
        """Leaves ended ranks unreaped, so that their process ids stay theirs to signal."""
        running = []
        for rank, process in self._processes.items():
            end = os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
            if end is None:
                running.append(rank)
            elif end.si_status:
                status = end.si_status if end.si_code == os.CLD_EXITED else -end.si_status
                self._failures.setdefault(rank, status)
        return running

    def _wait(self, seconds: float) -> None:
        end, signals = time.monotonic() + seconds, len(self._signals)
        while self._running() and time.monotonic() < end and len(self._signals) == signals:
            self._relay(_POLL_SECONDS)

    def _relay(self, patience: float) -> bool:
        ready = self._output.select(patience)
        for key, _ in ready:
            data = os.read(key.fd, 1 << 16)
            key.data.feed(data)
            if not data:
                self._output.unregister(key.fileobj)
        return bool(ready)

    def close(self) -> None:
        self.send(signal.SIGKILL)
        for process in self._processes.values():
            process.wait()


def run(command: Sequence[str], placement: Placement) -> int:
    """Runs `command` once for each rank, and returns the job's exit status."""
    allow_open_files(placement.count, each=2)
    with contextlib.ExitStack() as stack:
        address = placement.address
        if address is None:
            address = "file://" + stack.enter_context(
                tempfile.TemporaryDirectory(prefix="ringops-")
            )
        job = stack.enter_context(contextlib.closing(_Job()))
        for number in _FORWARDED:
            if signal.getsignal(number) is not signal.SIG_IGN:
                signal.signal(number, job.forward)
        shared = _defaults(placement) | os.environ | {"RINGOPS_ADDRESS": address}
        for rank in placement.ranks:
            job.start(rank, command, shared | _identity(rank, placement))
        return job.supervise()


def _defaults(placement: Placement) -> dict[str, str]:
    threads = max(1, len(os.sched_getaffinity(0)) // placement.count)
    variables = {"PYTHONUNBUFFERED": "1", "OMP_NUM_THREADS": str(threads)}
    if placement.hosts == 1:
        # For torch.distributed.init_process_group.
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            variables |= {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(probe.getsockname()[1])}
    return variables


def _identity(rank: int, placement: Placement) -> dict[str, str]:
    size = placement.count * placement.hosts
    numbers = {
        "RINGOPS_RANK": rank,
        "RINGOPS_SIZE": size,
        "RANK": rank,
        "WORLD_SIZE": size,
        "LOCAL_RANK": rank % placement.count,
        "LOCAL_WORLD_SIZE": placement.count,
    }
    return {name: str(number) for name, number in numbers.items()}
