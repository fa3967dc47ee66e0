"""Seeded runs of mixed calls, in which a rank is lost at some moment and the rest exit at once."""

import contextlib
import multiprocessing
import os
import random
import signal
import threading
import time

import numpy as np
import pytest
from ranks import PATIENCE
from test_collectives import check_moves, check_reductions, everyone

import ringops


def work_until_a_fault(rank, size, folder, transport, seed, results):
    draw = random.Random(seed)
    victim, delay, killed = draw.randrange(size), draw.uniform(0, 0.1), draw.random() < 0.5
    group = ringops.init(rank, size, f"file://{folder}", transport=transport, timeout=PATIENCE)
    group.barrier()
    if rank == victim and killed:
        threading.Timer(delay, os.kill, (os.getpid(), signal.SIGKILL)).start()
    end = time.monotonic() + delay
    try:
        while rank != victim or killed or time.monotonic() < end:
            stack = everyone(group, draw.choice([0, 3, 5000, 70_000]), np.int32)
            algorithm = draw.choice(["auto", "ring"])
            check_reductions(group, stack, ["sum"], algorithm)
            check_moves(group, stack, algorithm)
        with contextlib.suppress(TypeError):
            group.allreduce(None)
    except ringops.PeerLostError as error:
        results[rank] = error.ranks == [victim]
        if not results[rank]:
            print(f"rank {rank} did not blame rank {victim}: {error}", flush=True)
    finally:
        results[victim] = True
    os._exit(0)


@pytest.mark.parametrize("runs", [6, pytest.param(150, marks=pytest.mark.slow)])
def test_results_are_right_until_every_rank_names_the_lost_one(tmp_path, transport, runs):
    context = multiprocessing.get_context("fork")
    for seed in range(runs):
        size = [3, 6, 11][seed % 3]
        results = context.Array("b", size, lock=False)
        arguments = size, tmp_path, transport, seed, results
        ranks = [
            context.Process(target=work_until_a_fault, args=(r, *arguments)) for r in range(size)
        ]
        try:
            for process in ranks:
                process.start()
            for process in ranks:
                process.join(PATIENCE)
        finally:
            for process in ranks:
                if process.is_alive():
                    process.kill()
        assert all(results), (seed, list(results))
