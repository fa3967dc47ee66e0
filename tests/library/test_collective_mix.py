"""A seeded mix of blocking and non-blocking calls, over several groups and threads."""

import os
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from ranks import on
from test_group_resources import heap_in_use

THREADS = 2


def start_one(own, shared, tag, draw, async_op):
    """Makes a call. Returns its request or result, and what that must end as."""
    count, value = draw.choice([0, 3, 3, 900, 40_000]), draw.randrange(100)
    group = draw.choice(own)
    rank, size = group.rank, group.size
    x = np.full(count, value + rank)
    each = [np.full(count, value + other) for other in range(size)]
    kind, root = draw.randrange(7), draw.randrange(size)
    if kind == 0:
        return group.allreduce(x, async_op=async_op), sum(each)
    if kind == 1:
        return group.allgather(x, async_op=async_op), each
    if kind == 2:
        return group.broadcast(x, root=root, async_op=async_op), each[root]
    if kind == 3:
        return group.scan(x, async_op=async_op), sum(each[: rank + 1])
    if kind == 4:
        return group.allgather_object(value + rank, async_op=async_op), range(value, value + size)
    # Every thread passes messages on the one shared group, under a tag of its own.
    step = 1 + root % (size - 1)
    before, after = (shared.rank - step) % size, (shared.rank + step) % size
    shared.send(np.full(count, value + shared.rank), after, tag=tag, async_op=kind == 5)
    out = np.zeros(count, int) if value % 2 else None
    return shared.recv(out, before, tag=tag, async_op=async_op), np.full(count, value + before)


def mix(own, shared, tag, seed, calls):
    """All ranks draw the same calls, but each its own forms, and its own moments to wait."""
    common, private = random.Random(f"{seed} {tag}"), random.Random(f"{seed} {tag} {shared.rank}")
    pending = []
    for left in reversed(range(calls)):
        async_op = private.random() < 0.6
        outcome, expected = start_one(own, shared, tag, common, async_op)
        if async_op:
            pending.append((outcome, expected))
        else:
            assert np.array_equal(outcome, expected)
        while pending and (left == 0 or private.random() < 0.35):
            request, expected = pending.pop(private.randrange(len(pending)))
            if private.random() < 0.3:
                request.done()
            assert np.array_equal(request.wait(private.choice([None, 30])), expected)


@pytest.mark.parametrize("calls", [60, pytest.param(2500, marks=pytest.mark.slow)])
def test_no_hang_and_flat_memory(transport, calls):
    def body(world):
        groups = [[world.split(0, sign * world.rank) for sign in (1, -1)] for _ in range(THREADS)]
        readings = []
        with ThreadPoolExecutor(THREADS) as pool:
            for seed in range(8):
                list(
                    pool.map(
                        lambda tag, s=seed: mix(groups[tag], world, tag, s, calls), range(THREADS)
                    )
                )
                world.barrier()
                readings.append((len(os.listdir("/proc/self/fd")), *heap_in_use()))
                world.barrier()  # Or the next messages could arrive during that reading.
        files, heap_bytes, python_blocks = np.subtract(readings[-1], readings[3])
        assert files <= 0
        assert heap_bytes < 4 << 20
        assert python_blocks < 2000

    on(3, body, transport)
