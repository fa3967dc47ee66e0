"""Times redistribution beside NumPy packing with mpi4py's Alltoallv, and a distributed Add beside
the local op on its block. mpirun starts each job, and the candidates take turns in it."""

import itertools
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from memory import peak_growth

import ringops
from ringops import DistMatrix, Grid

SIDE, ROUNDS = 4096, 15
LAYOUTS = ("star_vc", "mc_mr", "vc_star")


def medians(calls: Sequence[Callable[[], object]], burst: int = 1) -> list[float]:
    """In milliseconds. A sample is a burst of calls, from one barrier to the next."""
    from mpi4py import MPI

    def sample(call: Callable[[], object]) -> float:
        MPI.COMM_WORLD.Barrier()
        start = time.perf_counter()
        for _ in range(burst):
            call()
        MPI.COMM_WORLD.Barrier()
        return 1e3 * float(MPI.COMM_WORLD.allreduce(time.perf_counter() - start, MPI.MAX)) / burst

    samples = [[sample(call) for call in calls] for _ in range(ROUNDS)]
    return [statistics.median(column) for column in zip(*samples, strict=True)]


def held(grid: Grid, layout: str, rank: int) -> tuple[range, range]:
    size, height = grid.group.size, grid.height
    starts_and_steps = {
        "star_vc": ((0, 1), (rank, size)),
        "mc_mr": ((rank % height, height), (rank // height, grid.width)),
        "vc_star": ((rank, size), (0, 1)),
    }
    rows, columns = (range(start, SIDE, step) for start, step in starts_and_steps[layout])
    return rows, columns


def shared(own: range, other: range) -> slice:
    """The places in `own` of the indices that `other` has too."""
    places = [place for place, index in enumerate(own) if index in other]
    return slice(places[0], None, places[1] - places[0]) if places else slice(0)


def with_numpy_and_mpi(matrix: DistMatrix, layout: str, *, keep: bool) -> Callable[[], Any]:
    """The slices are made beforehand, and with `keep` the staging buffers too."""
    from mpi4py import MPI

    grid, rank = matrix.grid, matrix.grid.group.rank
    before, after = held(grid, matrix.layout, rank), held(grid, layout, rank)
    ranks, shape = range(grid.group.size), (len(after[0]), len(after[1]))
    sent = [matrix.local[*map(shared, before, held(grid, layout, r))].T for r in ranks]
    places = [tuple(map(shared, after, held(grid, matrix.layout, r))) for r in ranks]
    send_counts = [part.size for part in sent]
    receive_counts = [np.broadcast_to(0, shape)[place].size for place in places]

    def staging() -> list[Any]:
        return [np.empty(sum(counts), np.float32) for counts in (send_counts, receive_counts)]

    kept = staging() if keep else None

    def run() -> Any:
        outgoing, incoming = kept or staging()
        packed = np.split(outgoing, np.cumsum(send_counts)[:-1])
        unpacked = np.split(incoming, np.cumsum(receive_counts)[:-1])
        for part, room in zip(sent, packed, strict=True):
            room.reshape(part.shape)[...] = part
        MPI.COMM_WORLD.Alltoallv([outgoing, send_counts], [incoming, receive_counts])
        result = np.empty(shape, np.float32, "F")
        for place, part in zip(places, unpacked, strict=True):
            result[place].T[...] = part.reshape(result[place].T.shape)
        return result

    return run


def run_rank(group: ringops.Group) -> list[str]:
    grid, whole = Grid(group), np.random.default_rng(0).random((SIDE, SIDE), np.float32)
    lines = [f"\n{group.size} ranks, {grid.height} x {grid.width}\n"]
    lines += [
        "| From, to | ms | Against NumPy + MPI | With its buffers kept | Peak memory / block |",
        "|---" * 5 + "|",
    ]
    for source, target in itertools.permutations(LAYOUTS, 2):
        matrix = DistMatrix.from_global(grid, whole, source)
        ours = partial(matrix.redistribute, target)
        blocks = group.allreduce(np.array(peak_growth(ours) / matrix.local.nbytes), "max")
        theirs = [with_numpy_and_mpi(matrix, target, keep=keep) for keep in (False, True)]
        if not all(np.array_equal(ours().local, each()) for each in theirs):
            sys.exit(f"the two disagree from {source} to {target}")
        mine, *rivals = medians([ours, *theirs])
        ratios = " | ".join(f"{rival / mine:.2f}x" for rival in rivals)
        lines.append(f"| {source}, {target} | {mine:.1f} | {ratios} | {blocks:.2f} |")

    lines += ["\n| Add, mc_mr | ms | `ringops.add` on the block, ms | Ratio |", "|---" * 4 + "|"]
    add = ringops.create_operator("Add", "float32")
    for side in (SIDE, SIDE // 4, SIDE // 16):
        a, b = (DistMatrix.from_global(grid, whole[:side, :side], "mc_mr") for _ in range(2))
        calls = partial(add.forward, [a, b]), partial(ringops.add, a.local, b.local)
        mine, local = medians(calls, 4 * (SIDE // side) ** 2)
        lines.append(f"| {side} x {side} | {mine:.3f} | {local:.3f} | {mine / local:.2f} |")
    return lines


def main() -> None:
    """Arguments are the numbers of ranks."""
    if "OMPI_COMM_WORLD_RANK" in os.environ:
        with ringops.init() as group:
            lines = run_rank(group)
            if group.rank == 0:
                print(*lines, sep="\n")
        return
    options = ["--allow-run-as-root", "--oversubscribe", "--mca", "oob_tcp_if_include", "lo"]
    options += ["--mca", "btl", "self,vader", "--mca", "mpi_yield_when_idle", "1"]
    options += ["-x", "RINGOPS_NUM_THREADS=1"]
    for ranks in sys.argv[1:] or ["2", "4"]:
        subprocess.run(["mpirun", *options, "-n", ranks, sys.executable, __file__], check=True)


if __name__ == "__main__":
    main()
