"""Times ringops' collectives beside Open MPI's and Gloo's, and prints Markdown tables.

Each job is started by mpirun, and its processes hold all three libraries, which take turns within
each case. A sample is the slowest rank's mean over a burst of calls from Python, into memory that
already exists. A ratio is the rival's median over ours: above 1, ringops is faster.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

import ringops

KIB, MIB = 1 << 10, 1 << 20
SIZES = [8, 4 * KIB, 256 * KIB, 4 * MIB, 64 * MIB]
COLLECTIVES = ("allreduce", "allgather")
CORES = sorted(os.sched_getaffinity(0))[:2]

Seconds: TypeAlias = dict[str, dict[str, list[float]]]
"""By collective and library, for each size."""


@dataclass(frozen=True)
class Job:
    title: str
    ranks: int
    transport: str
    gloo: bool = True


JOBS = {
    "shm": Job("Shared memory, 2 ranks", 2, "shm"),
    "tcp": Job("TCP on loopback, 2 ranks", 2, "tcp"),
    "crowded": Job("Shared memory, 4 ranks on 2 cores", 4, "shm", gloo=False),
}


def contenders(
    collective: str, group: ringops.Group, x: Any, out: Any, gloo: bool
) -> dict[str, Callable[[], object]]:
    from mpi4py import MPI

    world, in_place, reducing = MPI.COMM_WORLD, MPI.IN_PLACE, collective == "allreduce"
    calls: dict[str, Callable[[], object]] = {
        "ringops": (lambda: group.allreduce(x))
        if reducing
        else lambda: group.allgather(x, out=out),
        "Open MPI": (
            (lambda: world.Allreduce(in_place, x)) if reducing else lambda: world.Allgather(x, out)
        ),
    }
    if gloo:
        import torch
        import torch.distributed as dist

        tensor, flat = torch.from_numpy(x), torch.from_numpy(out).view(-1)
        calls["Gloo"] = (
            (lambda: dist.all_reduce(tensor))
            if reducing
            else lambda: dist.all_gather_single(flat, tensor)
        )
    return calls


def burst(name: str, call: Callable[[], object], count: int) -> float:
    from mpi4py import MPI

    # Open MPI polls, and expects a core for each rank. Gloo has threads, and is faster unpinned.
    pinned = name != "Gloo" and MPI.COMM_WORLD.size <= len(CORES)
    os.sched_setaffinity(0, [CORES[MPI.COMM_WORLD.rank]] if pinned else CORES)
    MPI.COMM_WORLD.Barrier()
    start = time.perf_counter()
    for _ in range(count):
        call()
    return float(MPI.COMM_WORLD.allreduce((time.perf_counter() - start) / count, MPI.MAX))


def time_case(
    collective: str, group: ringops.Group, size: int, gloo: bool, rounds: int
) -> dict[str, float]:
    x, out = np.empty(size // 4, np.float32), np.empty((group.size, size // 4), np.float32)
    calls = contenders(collective, group, x, out, gloo)
    ranks = np.arange(1, group.size + 1)
    counts = {}
    for name, call in calls.items():
        x[...], out[...] = group.rank + 1, 0
        call()
        right = x == ranks.sum() if collective == "allreduce" else out == ranks[:, None]
        if not right.all():
            sys.exit(f"{name} gives a wrong {collective} of {size} bytes")
        x[...] = 0
        counts[name] = max(1, min(2000, int(0.01 / burst(name, call, 1 if size > MIB else 20))))
    samples: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(rounds):
        for name, call in calls.items():
            samples[name].append(burst(name, call, counts[name]))
    return {name: statistics.median(times) for name, times in samples.items()}


def run_rank(job: Job, folder: str, sizes: Sequence[int], rounds: int) -> None:
    seconds: Seconds = {collective: {} for collective in COLLECTIVES}
    with ringops.init(transport=job.transport) as group:
        if job.gloo:
            import torch.distributed as dist

            place = {"rank": group.rank, "world_size": group.size}
            dist.init_process_group("gloo", f"file://{folder}/gloo", **place)
        for collective in COLLECTIVES:
            for size in sizes:
                for name, median in time_case(collective, group, size, job.gloo, rounds).items():
                    seconds[collective].setdefault(name, []).append(median)
        if job.gloo:
            dist.destroy_process_group()
    if group.rank == 0:
        Path(folder, "seconds.json").write_text(json.dumps(seconds))


def run_job(job: Job, script: str, *arguments: str) -> None:
    settings = {"btl": "self,vader" if job.transport == "shm" else "self,tcp", "pml": "ob1"}
    settings |= {"oob_tcp_if_include": "lo", "btl_tcp_if_include": "lo"}
    command = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", str(job.ranks)]
    command += ["--bind-to", "none", "taskset", "-c", ",".join(map(str, CORES))]
    if job.ranks > len(CORES):
        settings["mpi_yield_when_idle"] = "1"
    environment = {f"OMPI_MCA_{name}": value for name, value in settings.items()}
    environment |= {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    command += [sys.executable, script, *arguments]
    subprocess.run(command, check=True, env=os.environ | environment)


def launch(job: Job, sizes: Sequence[int], rounds: int) -> Seconds:
    with tempfile.TemporaryDirectory() as folder:
        run_job(job, __file__, "--as-rank", json.dumps([asdict(job), folder, sizes, rounds]))
        seconds: Seconds = json.loads(Path(folder, "seconds.json").read_text())
    return seconds


def describe(size: int) -> str:
    return (
        f"{size // MIB} MiB"
        if size >= MIB
        else f"{size // KIB} KiB"
        if size >= KIB
        else f"{size} B"
    )


def print_table(job: Job, sizes: Sequence[int], seconds: Seconds) -> None:
    print(f"\n| {job.title}, µs | {' | '.join(map(describe, sizes))} | Mean ratio |")
    print("|---" * (len(sizes) + 2) + "|")
    for collective, libraries in seconds.items():
        for name, times in libraries.items():
            cells = [f"{1e6 * t:.2f}" if t < 1e-5 else f"{1e6 * t:,.0f}" for t in times]
            ratio = statistics.geometric_mean(np.divide(times, libraries["ringops"]))
            cells.append("" if name == "ringops" else f"{ratio:.2f}")
            print(f"| {collective}, {name} | {' | '.join(cells)} |", flush=True)


def plot(results: dict[Job, Seconds], sizes: Sequence[int], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(4 * len(results), 6), layout="constrained")
    grid = figure.subplots(len(COLLECTIVES), len(results), sharex=True, sharey=True, squeeze=False)
    for row, collective in zip(grid, COLLECTIVES, strict=True):
        row[0].set_ylabel(f"{collective}, µs")
        for axes, (job, seconds) in zip(row, results.items(), strict=True):
            for name, times in seconds[collective].items():
                axes.loglog(sizes, np.multiply(times, 1e6), "o-", label=name)
            axes.set_xticks(sizes, list(map(describe, sizes)), fontsize=8)
            axes.minorticks_off()
            axes.set_title(job.title, fontsize=10)
            axes.grid(alpha=0.3)
    grid[0][0].legend()
    figure.savefig(path, dpi=80)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--sizes", nargs="+", type=int, default=SIZES, help="bytes from each rank")
    parser.add_argument("--rounds", type=int, default=11, help="samples of each library in a case")
    parser.add_argument("--no-gloo", action="store_true", help="leave out the slowest rival")
    parser.add_argument("--plot", type=Path, help="also draw the results in this image")
    parser.add_argument("--as-rank", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.as_rank:
        job, *arguments = json.loads(options.as_rank)
        run_rank(Job(**job), *arguments)
        return
    results = {}
    for name in options.jobs:
        job = replace(JOBS[name], gloo=False) if options.no_gloo else JOBS[name]
        results[job] = launch(job, options.sizes, options.rounds)
        print_table(job, options.sizes, results[job])
    if options.plot:
        plot(results, options.sizes, options.plot)


if __name__ == "__main__":
    main()
