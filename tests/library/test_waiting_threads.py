"""Every call that waits for another rank releases the GIL, by a `blocking` rule of the preset."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import numpy as np
from ranks import Waiting
from test_collectives import check_moves, check_reductions, everyone

import ringops
import ringops_native as native


def run_rank(folder, rank):
    """`ringops.init` installs callbacks, and while one is live every call releases the GIL."""
    context = native.join_at(f"file://{folder}", native.JoinOptions(rank, 2, timedelta(seconds=10)))
    group, x = ringops.Group(context), np.ones(2, np.float32)
    stack = everyone(group, 7, np.float32)
    for either in group, Waiting(group):
        check_reductions(either, stack, ["sum"], "auto")
        check_moves(either, stack, "auto")
        assert either.scan(1.0) == either.scan(x, out=x.copy())[0] == rank + 1
        assert either.allgather([x, x]).shape == (2, 2, 2)
        assert either.allreduce(x, out=x.copy())[0] == 2
        assert either.broadcast_object(rank) == 0
        assert either.sendrecv(x * rank, 1 - rank)[0] == 1 - rank
        either.split(0).close()
    if rank == 1:
        group.recv()
    group.send(x, 1 - rank)
    assert rank == 1 or group.probe().source == 1
    native.AllreduceRing[np.float32](context, x, 2).run()
    matrix = ringops.DistMatrix.from_global(ringops.Grid(group), stack, "star_vc")
    assert np.array_equal(matrix.to_global(), stack)
    total = ringops.create_operator("Allreduce", np.float32, group=group)
    assert total.forward([x])[0][0] == total.backward([x], [x])[0][0] == 4
    group.close()


def test_ranks_may_be_threads_of_one_interpreter(tmp_path):
    subprocess.run([sys.executable, __file__, tmp_path], check=True, timeout=120)


if __name__ == "__main__":
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(run_rank, 2 * sys.argv[1:], range(2)))
