"""Measures what a group costs besides time in its calls, and how soon it reports a fault."""

import contextlib
import multiprocessing
import os
import signal
import tempfile
import threading
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from memory import peak_growth

import ringops

MIB = 1 << 20
TRANSPORTS = ("shm", "tcp")


def staging_mib(group: ringops.Group, size: int) -> float:
    """The rise of the peak resident set over every kind of route, shared pages counted in full."""
    x = np.ones((group.size, size // 4 // group.size), np.float32)
    out = np.ones_like(x)

    def calls() -> None:
        for _ in range(4):
            group.allreduce(x, "max")
            group.allreduce(x[:, ::2], "max")
            group.allgather(x[0], out=out)
            group.alltoall(x, out=out)
            group.broadcast(x)

    return peak_growth(calls) / MIB


def sockets_held(group: ringops.Group) -> int:
    for count in (1, 1 << 18):
        group.allreduce(np.zeros(count, np.float32))
    group.allgather(np.zeros(1))
    count = sum(os.readlink(fd).startswith("socket:") for fd in os.scandir("/proc/self/fd"))
    group.barrier()
    return count


def latest_reaction_ms(
    transport: str, number: signal.Signals, expected: type[BaseException]
) -> float:
    """Rank 2 of 4 gets a signal while ranks 1 to 3 wait for rank 0, which is busy."""
    context = multiprocessing.get_context("fork")
    times: Any = context.Array("d", 5, lock=False)

    def strike() -> None:
        times[4] = time.monotonic()
        os.kill(os.getpid(), number)

    def member(rank: int, folder: str) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with ringops.init(rank, 4, f"file://{folder}", transport=transport) as group:
            group.barrier()
            if rank == 0:
                return time.sleep(1.5)
            if rank == 2:
                threading.Timer(0.3, strike).start()
            with contextlib.suppress(ringops.PeerLostError):
                try:
                    group.allreduce(np.zeros(MIB, np.float32))
                except expected:
                    times[rank] = time.monotonic()

    with tempfile.TemporaryDirectory() as folder:
        ranks = [context.Process(target=member, args=(rank, folder)) for rank in range(4)]
        for process in ranks:
            process.start()
        for process in ranks:
            process.join()
    if not any(times[:4]):
        raise RuntimeError(f"no rank got {expected.__name__}")
    return float(1e3 * (max(times[:4]) - times[4]))


def print_row(title: str, measure: Callable[[str], float]) -> None:
    print(f"| {title} | {' | '.join(f'{measure(each):.3g}' for each in TRANSPORTS)} |", flush=True)


def worst(body: Callable[..., float], ranks: int, *args: object) -> Callable[[str], float]:
    return lambda transport: max(ringops.spawn(body, ranks, *args, transport=transport))


def main() -> None:
    print(f"| The worst rank's | {' | '.join(TRANSPORTS)} |\n|---|---|---|")
    for size in (16, 128):
        print_row(
            f"Staging in MiB, 8 ranks, arrays of {size} MiB", worst(staging_mib, 8, size * MIB)
        )
    for ranks in (8, 64):
        print_row(f"Sockets, {ranks} ranks", worst(sockets_held, ranks))
    print_row(
        "Milliseconds from a SIGKILL to `PeerLostError`",
        lambda transport: latest_reaction_ms(transport, signal.SIGKILL, ringops.PeerLostError),
    )
    print_row(
        "Milliseconds from Ctrl-C to `KeyboardInterrupt`",
        lambda transport: latest_reaction_ms(transport, signal.SIGINT, KeyboardInterrupt),
    )


if __name__ == "__main__":
    main()
