"""Large allgathers on one host, which try reading straight from the other ranks' memory."""

import ctypes
import os
import signal
import time
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest
from ranks import assert_faults, on, run_group

import ringops

CALLS = 30  # Enough for two trials of each way.
COUNT = 60_000
PR_SET_DUMPABLE = 4
NOBODY = 65534


def block_of(rank, call, count=COUNT):
    return np.arange(count) + 1000 * rank + call


def gather_often(group, prepare=lambda x, out: (x, out), count=COUNT, calls=CALLS):
    for call in range(calls):
        x, out = prepare(block_of(group.rank, call, count), np.zeros((group.size, count), int))
        group.allgather(x, out=out)
        x += 1  # The block is its owner's again.
        for rank in set(range(group.size)) - {group.rank}:
            assert np.array_equal(out[rank], block_of(rank, call, count))


@pytest.mark.parametrize("size", [2, 3])
def test_both_ways_give_the_same_blocks(size):
    def in_place(group):
        def prepare(x, out):
            out[group.rank] = x
            return out[group.rank], out

        return prepare

    def body(group):
        gather_often(group)
        gather_often(group, in_place(group), 2 * COUNT)
        lengths = [700_000, 0, 3][:size]  # The first takes more than one round.
        for call in range(7):
            blocks = group.allgatherv(block_of(group.rank, call, lengths[group.rank]))
            for rank, block in enumerate(blocks):
                assert np.array_equal(block, block_of(rank, call, lengths[rank]))

    on(size, body)


@pytest.mark.parametrize(
    "strided",
    [lambda x, out: (x.repeat(2)[::2], out), lambda x, out: (x, np.asfortranarray(out))],
    ids=["x", "out"],
)
def test_one_rank_has_a_strided_array(strided):
    on(3, lambda group: gather_often(group, strided) if group.rank == 1 else gather_often(group))


def test_the_ring_serves_where_a_rank_may_not_be_read():
    def body(group):
        processes = group.allgather_object(os.getpid())
        if os.getuid() == 0:  # Root may read any process.
            os.setuid(NOBODY)
        ctypes.CDLL(None).prctl(PR_SET_DUMPABLE, int(group.rank != 1), 0, 0, 0)
        group.barrier()
        if group.rank == 0:
            with pytest.raises(PermissionError):
                Path(f"/proc/{processes[1]}/mem").read_bytes()
        gather_often(group)

    on(3, body)


def test_a_block_that_its_owner_has_taken_back_is_not_a_result(tmp_path):
    """Rank 0 is frozen in the first call that copies once, until rank 1 has timed out of it."""

    def body(group):
        processes = group.allgather_object(os.getpid())
        gather_often(group, calls=4)
        x = block_of(group.rank, 0)
        if group.rank == 0:
            return group.allgather(x)
        time.sleep(0.1)
        os.kill(processes[0], signal.SIGSTOP)
        group._context.set_timeout(timedelta(seconds=0.2))
        with pytest.raises(ringops.CollectiveTimeout):
            group.allgather(x)
        x[:] = 0
        os.kill(processes[0], signal.SIGCONT)
        return time.sleep(0.1)

    outcomes = run_group(tmp_path, 2, body)
    assert outcomes.pop(1) is None
    assert_faults(outcomes, ringops.CollectiveTimeout, [0], "rank 0")
