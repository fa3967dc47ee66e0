"""Times each kind of call on 16 float32 elements beside mpi4py's, and prints a Markdown table.

The method is that of collectives.py, on two ranks in shared memory. Where ringops learns shapes
from the other ranks and allocates, the rival is the mpi4py call that does so too.
"""

import statistics
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from collectives import JOBS, burst, run_job

import ringops

ROUNDS, CALLS = 21, 500

Pair = tuple[Callable[[], object], Callable[[], object]]


def cases(group: ringops.Group) -> dict[str, Pair]:
    import torch
    from mpi4py import MPI

    world, in_place, peer = MPI.COMM_WORLD, MPI.IN_PLACE, 1 - group.rank
    x, y = np.zeros((2, 16), np.float32)
    rows, out = np.zeros((2, 2, 16), np.float32)
    tensor = torch.zeros(16)
    share, blocks, thing = y[None], [x, y], {"step": 3, "name": "small"}

    def round_trip(send: Callable[[], object], receive: Callable[[], object]) -> Callable[[], Any]:
        first, second = (send, receive) if peer else (receive, send)
        return lambda: (first(), second())

    def exchange() -> None:
        for request in (group.recv(y, peer, async_op=True), group.send(x, peer, async_op=True)):
            request.wait()

    def mpi_exchange() -> None:
        for request in (world.Irecv(y, peer), world.Isend(x, peer)):
            request.Wait()

    return {
        "`allreduce` as a request, and its `wait`": (
            lambda: group.allreduce(x, async_op=True).wait(),
            lambda: world.Iallreduce(in_place, x).Wait(),
        ),
        "`allgather` as a request, and its `wait`": (
            lambda: group.allgather(x, out=out, async_op=True).wait(),
            lambda: world.Iallgather(x, out).Wait(),
        ),
        "`recv` and `send` as requests, and their waits": (exchange, mpi_exchange),
        "`barrier`": (lambda: group.barrier(), lambda: world.Barrier()),
        "`allreduce`": (lambda: group.allreduce(x), lambda: world.Allreduce(in_place, x)),
        "`allreduce` with `out`": (
            lambda: group.allreduce(x, out=y),
            lambda: world.Allreduce(x, y),
        ),
        "`allreduce` of a tensor": (
            lambda: group.allreduce(tensor),
            lambda: world.Allreduce(in_place, tensor),
        ),
        "`allreduce` of a float": (lambda: group.allreduce(0.5), lambda: world.allreduce(0.5)),
        "`reduce`": (lambda: group.reduce(x), lambda: world.Reduce(x, y)),
        "`reduce_scatter`": (
            lambda: group.reduce_scatter(rows, out=share),
            lambda: world.Reduce_scatter_block(rows, share),
        ),
        "`scan`": (lambda: group.scan(x), lambda: world.Scan(in_place, x)),
        "`broadcast`": (lambda: group.broadcast(x), lambda: world.Bcast(x)),
        "`allgather`": (lambda: group.allgather(x, out=out), lambda: world.Allgather(x, out)),
        "`gather`": (lambda: group.gather(x, out=out), lambda: world.Gather(x, out)),
        "`scatter`": (lambda: group.scatter(rows, out=y), lambda: world.Scatter(rows, y)),
        "`alltoall`": (lambda: group.alltoall(rows, out=out), lambda: world.Alltoall(rows, out)),
        "`allgatherv`": (lambda: group.allgatherv(x), lambda: world.allgather(x)),
        "`gatherv`": (lambda: group.gatherv(x), lambda: world.gather(x)),
        "`scatterv`": (lambda: group.scatterv(blocks), lambda: world.scatter(blocks)),
        "`alltoallv`": (lambda: group.alltoallv(blocks), lambda: world.alltoall(blocks)),
        "`send` and `recv`, there and back": (
            round_trip(lambda: group.send(x, peer), lambda: group.recv(y, peer)),
            round_trip(lambda: world.Send(x, peer), lambda: world.Recv(y, peer)),
        ),
        "The same, into new arrays": (
            round_trip(lambda: group.send(x, peer), lambda: group.recv()),
            round_trip(lambda: world.send(x, peer), lambda: world.recv()),
        ),
        "`sendrecv`": (
            lambda: group.sendrecv(x, peer, y, peer),
            lambda: world.Sendrecv(x, peer, 0, y, peer),
        ),
        "An object, there and back": (
            round_trip(lambda: group.send_object(thing, peer), lambda: group.recv_object()),
            round_trip(lambda: world.send(thing, peer), lambda: world.recv()),
        ),
        "`broadcast_object`": (lambda: group.broadcast_object(thing), lambda: world.bcast(thing)),
        "`allgather_object`": (
            lambda: group.allgather_object(thing),
            lambda: world.allgather(thing),
        ),
    }


def run_rank() -> None:
    lines = ["| 2 ranks, 64 bytes, µs | ringops | mpi4py | Ratio |", "|---|---|---|---|"]
    ratios = []
    with ringops.init(transport="shm") as group:
        for title, pair in cases(group).items():
            samples = [[burst(title, call, CALLS) for call in pair] for _ in range(ROUNDS)]
            ours, theirs = 1e6 * np.median(samples, axis=0)
            ratios.append(theirs / ours)
            lines.append(f"| {title} | {ours:.2f} | {theirs:.2f} | {ratios[-1]:.2f} |")
    if group.rank == 0:
        print(*lines, f"| Geometric mean | | | {statistics.geometric_mean(ratios):.2f} |", sep="\n")


if __name__ == "__main__":
    run_rank() if "--as-rank" in sys.argv else run_job(JOBS["shm"], __file__, "--as-rank")
