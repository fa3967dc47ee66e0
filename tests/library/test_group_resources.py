"""What a group holds while it runs, and what it leaves behind."""

import ctypes
import gc
import os
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from ranks import on, run_group

import ringops


def held():
    mappings = Path("/proc/self/maps").read_text().count("memfd:ringops")
    return mappings, len(os.listdir("/proc/self/fd"))


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def heap_in_use():
    """Resident memory also counts what malloc keeps free, and a link's pages once reached."""

    class Counts(ctypes.Structure):
        _fields_ = (("all", ctypes.c_size_t * 10),)

    mallinfo2 = ctypes.CDLL(None).mallinfo2
    mallinfo2.restype = Counts
    _, _, _, _, mapped, _, _, in_arenas, _, _ = mallinfo2().all
    gc.collect()
    return mapped + in_arenas, sys.getallocatedblocks()


def test_close_frees_the_memory_and_descriptors(tmp_path, transport):
    def member(rank):
        before = held()
        with ringops.init(rank, 3, f"file://{tmp_path}", transport=transport) as group:
            group.allreduce(np.ones(100_000, np.float32))
            assert held()[0] == before[0] + 2 * (transport == "shm")
        assert held() == before
        with pytest.raises(ValueError, match="the group is closed"):
            group.barrier()

    # Only the rank is taken from the outer group, which is closed so that it holds nothing.
    on(3, lambda outer: outer.close() or member(outer.rank))


def test_killing_every_rank_leaves_nothing(tmp_path, transport):
    def body(group):
        group.allreduce(np.ones(100_000, np.float32))
        links = [os.readlink(entry) for entry in os.scandir("/proc/self/fd")]
        return {link for link in links if link.startswith("socket:")} - inherited

    inherited = {os.readlink(entry) for entry in os.scandir("/proc/self/fd")}
    outcomes = run_group(tmp_path, 3, body, transport=transport)
    inodes = {name.strip("socket:[]") for names in outcomes.values() for name in names}
    assert len(inodes) >= 9
    alive = "".join(Path("/proc/net", table).read_text() for table in ("unix", "tcp")).split()
    assert not inodes.intersection(alive)
    assert os.listdir(tmp_path) == []
    assert not list(Path("/dev/shm").glob("*ringops*"))


def test_many_mixed_collectives_hold_steady(transport):
    def body(group):
        small, large = np.zeros(6, np.float32), np.zeros(30_000, np.float32)
        calls = [
            lambda: group.allreduce(small),
            lambda: group.allgather(small),
            lambda: group.broadcast(small, root=1),
            lambda: group.reduce_scatter(small),
            lambda: group.reduce(small),
            lambda: group.gather(small),
            lambda: group.alltoall(small.reshape(2, 3)),
            lambda: group.send(small, 1) if group.rank == 0 else group.recv(small, 0),
            group.barrier,
            lambda: group.allreduce(small, algorithm="ring"),
        ]
        rare = [
            lambda: group.allreduce(large),
            lambda: group.allgatherv(large[group.rank :]),
            lambda: group.alltoallv([small, large]),
            lambda: group.scatter(small.reshape(2, 3)),
            lambda: group.allreduce(small, ringops.ReductionFunction(np.ndarray.__iadd__)),
            lambda: group.split(0).close(),
        ]
        readings = []
        for turn in range(110):
            for call in calls * 100 + rare:
                call()
            if turn in (9, 109):
                readings.append((held(), *heap_in_use()))
        (before, heap_before, blocks_before), (after, heap_after, blocks_after) = readings
        assert after[0] == before[0]
        assert after[1] <= before[1]  # The collector may close a file that pytest left.
        assert heap_after - heap_before < 1 << 20
        assert blocks_after - blocks_before < 2000

    on(2, body, transport)


def test_a_fast_sender_cannot_fill_its_receivers_memory(transport):
    def body(group):
        item = np.zeros(1 << 20, np.uint8)
        if group.rank == 0:
            for _ in range(256):
                group.send(item, 1)
        elif group.rank == 2:
            time.sleep(0.5)
            group.send(item, 1)
        else:
            before = resident_bytes()
            group.recv(item, 2)
            held = resident_bytes() - before
            for _ in range(256):
                group.recv(item, 0)
            assert held < 100 << 20

    on(3, body, transport)


def test_ranks_that_wait_in_a_circle_hold_all_that_they_must(transport):
    def body(group):
        """Rank 1 waits for rank 2, and that for rank 3, and that for rank 0 to finish sending."""
        item, turns = np.zeros(1 << 18, np.int32), range(160)
        if group.rank == 0:
            for turn in turns:
                item[-1] = turn
                group.send(item, 1)
        else:
            group.recv(item, (group.rank + 1) % 4)
        if group.rank == 1:
            assert [group.recv(item, 0)[-1] for _ in turns] == list(turns)
        else:
            group.send(item, (group.rank - 1) % 4)

    on(4, body, transport)


@pytest.mark.slow
def test_one_message_above_two_gibibytes(transport):
    def body(group):
        x = np.full((1 << 31) + 4099, group.rank + 1, np.uint8)
        x[-1] = 50
        group.allreduce(x)
        assert (x[:-1].min(), x[:-1].max(), x[-1]) == (3, 3, 100)
        x[-2:] = group.rank
        gathered = group.allgather(x)
        assert gathered[:, -2:].tolist() == [[0, 0], [1, 1]]
        assert gathered[:, :-2].min() == gathered[:, :-2].max() == 3
        group.send(x, 1) if group.rank == 0 else group.recv(x, 0)
        assert x[-3:].tolist() == [3, 0, 0]

    ringops.spawn(body, 2, transport=transport)
