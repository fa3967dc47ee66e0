"""Each fault on four ranks, so that the rank opposite the culprit has to name it too."""

import os
import signal
import threading
import time

import numpy as np
import pytest
from ranks import assert_faults, run_group

import ringops
from ringops import CollectiveTimeout, MismatchError, PeerLostError

CULPRIT = 2
SMALL, LARGE = 8, 300_000
both_paths = pytest.mark.parametrize("count", [SMALL, LARGE])


def ones(count, dtype=np.float32):
    return np.ones(count, dtype)


def with_culprit(folder, misbehave, count, **options):
    def body(group):
        group.barrier()
        if group.rank == CULPRIT:
            return misbehave(group)
        return group.allreduce(ones(count))

    return run_group(folder, 4, body, **options)


@both_paths
@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda g, n: g.allreduce(ones(n + 1)), "count: ranks 0, 1, 3 have {0}; rank 2 has {1}"),
        (lambda g, n: g.allreduce(ones(0)), "count: ranks 0, 1, 3 have {0}; rank 2 has 0"),
        (lambda g, n: g.allreduce(ones(10**6)), "rank 2 has 1000000"),
        (
            lambda g, n: g.allreduce(ones(n, "i4")),
            "dtype: ranks 0, 1, 3 have float32; rank 2 has int32",
        ),
        (lambda g, n: g.allreduce(ones(n), "max"), "op: ranks 0, 1, 3 have sum; rank 2 has max"),
        (lambda g, n: g.allreduce(ones(n), algorithm="ring"), "have auto; rank 2 has ring"),
        (
            lambda g, n: g.allgather(ones(n)),
            "collective: ranks 0, 1, 3 have allreduce; rank 2 has allgather",
        ),
        (lambda g, n: g.barrier(), "rank 2 has barrier"),
    ],
)
def test_ranks_that_differ(tmp_path, count, call, message):
    outcomes = with_culprit(tmp_path, lambda group: call(group, count), count)
    assert_faults(outcomes, MismatchError, [CULPRIT], message.format(count, count + 1))


def test_with_no_majority_every_rank_is_at_fault(tmp_path):
    outcomes = run_group(tmp_path, 2, lambda group: group.allgather([ones(4)] * (group.rank + 1)))
    assert_faults(outcomes, MismatchError, [0, 1], "number of inputs: rank 0 has 1; rank 1 has 2")


def kill_self(*_):
    os.kill(os.getpid(), signal.SIGKILL)


def freeze_self(*_):
    os.kill(os.getpid(), signal.SIGSTOP)


def die_leaving_a_child(_):
    if os.fork() == 0:
        time.sleep(3)
    os._exit(0)


@both_paths
@pytest.mark.parametrize("leave", [kill_self, die_leaving_a_child, ringops.Group.close])
def test_a_rank_that_leaves(tmp_path, count, leave):
    outcomes = with_culprit(tmp_path, leave, count, silent=[CULPRIT])
    assert_faults(outcomes, PeerLostError, [CULPRIT], "rank 2 exited or closed the group")


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda g: g.allreduce(ones(4, "c8")), TypeError, "unsupported dtype complex64"),
        (lambda g: g.allreduce([1.0]), TypeError, "x must be an array"),
        (
            lambda g: g.allreduce(ones(4), "avg"),
            ValueError,
            "unknown op 'avg'; expected one of sum",
        ),
        (lambda g: g.allreduce(ones(4), max), TypeError, "a name or a ReductionFunction"),
        (lambda g: g.allreduce(ones(4), algorithm="tree"), ValueError, "unknown algorithm 'tree'"),
        (lambda g: g.allreduce(np.frombuffer(bytes(8), "f4")), ValueError, "read-only"),
        (lambda g: g.allgather(ones(2), out=ones(8)), ValueError, "shape (8,); expected (4, 2)"),
        (lambda g: g.allgather([ones(2), ones(3)]), ValueError, "input 1 has shape (3,)"),
        (lambda g: g.allgather([ones(2), ones(2, "i4")]), TypeError, "has dtype int32"),
        (lambda g: g.allgather([]), ValueError, "at least one input"),
    ],
)
def test_a_rank_that_rejects_its_arguments(tmp_path, call, kind, message):
    outcomes = with_culprit(tmp_path, call, LARGE)
    own = outcomes.pop(CULPRIT)
    assert type(own) is kind
    assert message in str(own)
    assert_faults(outcomes, PeerLostError, [CULPRIT], message)


def fail(acc, x):
    raise ZeroDivisionError("no good")


def fold_with(culprits_fold):
    def body(group):
        fold = culprits_fold if group.rank == CULPRIT else np.ndarray.__iadd__
        return group.allreduce(ones(LARGE), ringops.ReductionFunction(fold))

    return body


def test_a_reduction_that_raises_gives_nobody_a_result(tmp_path):
    outcomes = run_group(tmp_path, 4, fold_with(fail))
    assert type(outcomes.pop(CULPRIT)) is ZeroDivisionError
    assert_faults(outcomes, PeerLostError, [CULPRIT], "the reduction function failed")


def test_a_rank_killed_in_the_middle_of_a_call(tmp_path):
    outcomes = run_group(tmp_path, 4, fold_with(kill_self), silent=[CULPRIT])
    assert_faults(outcomes, PeerLostError, [CULPRIT], "without finishing allreduce")


def test_a_rank_frozen_in_the_middle_of_a_call(tmp_path):
    outcomes = run_group(tmp_path, 4, fold_with(freeze_self), silent=[CULPRIT], timeout=1)
    assert_faults(outcomes, CollectiveTimeout, [CULPRIT], "waited 1 s for rank 2 in allreduce")


@both_paths
def test_a_rank_that_never_makes_the_call(tmp_path, count):
    outcomes = with_culprit(tmp_path, lambda _: None, count, silent=[CULPRIT], timeout=1)
    assert_faults(outcomes, CollectiveTimeout, [CULPRIT], "waited 1 s for rank 2 in allreduce")


def test_ctrl_c_ends_a_wait(tmp_path):
    def body(group):
        if group.rank == CULPRIT:
            signal.signal(signal.SIGINT, signal.default_int_handler)
            threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        if group.rank != 0:
            group.allreduce(ones(LARGE))

    outcomes = run_group(tmp_path, 4, body, silent=[0])
    assert type(outcomes.pop(CULPRIT)) is KeyboardInterrupt
    assert_faults(outcomes, PeerLostError, [CULPRIT], "interrupted")


def test_a_signal_handler_that_returns_does_not_end_a_wait(tmp_path):
    def body(group):
        if group.rank == 0:
            signal.signal(signal.SIGALRM, lambda *_: (tmp_path / "handled").touch())
            signal.setitimer(signal.ITIMER_REAL, 0.1)
        while group.rank == 1 and not (tmp_path / "handled").exists():
            time.sleep(0.01)
        return group.allreduce(ones(1)).item()

    assert run_group(tmp_path, 2, body) == {0: 2, 1: 2}


def test_every_call_after_a_fault_raises_it_again(tmp_path):
    def body(group):
        with pytest.raises(MismatchError):
            group.allreduce(ones(1 + (group.rank == CULPRIT)))
        group.barrier()

    assert_faults(run_group(tmp_path, 4, body), MismatchError, [CULPRIT], "ranks differ in count")


def test_leaving_after_the_last_collective_is_no_fault(tmp_path):
    def slow_add(acc, x):
        time.sleep(0.03)
        acc += x

    def body(group):
        fold = slow_add if group.rank == CULPRIT else np.ndarray.__iadd__
        with group:
            return group.allreduce(ones(100), ringops.ReductionFunction(fold)).tolist()

    assert list(run_group(tmp_path, 4, body).values()) == [[4] * 100] * 4


def test_a_forked_child_can_neither_use_nor_close_the_group(tmp_path):
    def body(group):
        if (child := os.fork()) == 0:
            try:
                with group:
                    group.barrier()
            except RuntimeError as error:
                os._exit(int("forked" not in str(error)))
            os._exit(1)
        time.sleep(0.1 * group.rank)
        return os.waitpid(child, 0)[1], group.allreduce(ones(1)).item()

    assert run_group(tmp_path, 2, body) == {0: (0, 2), 1: (0, 2)}
