"""Each fault on four ranks, so that the rank opposite the culprit has to name it too."""

import contextlib
import functools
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


@pytest.fixture
def job(tmp_path, transport):
    return functools.partial(run_group, tmp_path, transport=transport)


def with_culprit(job, misbehave, count, size=4, **options):
    def body(group):
        group.barrier()
        if group.rank == CULPRIT:
            return misbehave(group)
        return group.allreduce(ones(count))

    return job(size, body, **options)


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
def test_ranks_that_differ(job, count, call, message):
    outcomes = with_culprit(job, lambda group: call(group, count), count)
    assert_faults(outcomes, MismatchError, [CULPRIT], message.format(count, count + 1))


def test_with_no_majority_every_rank_is_at_fault(job):
    outcomes = job(2, lambda group: group.allgather([ones(4)] * (group.rank + 1)))
    assert_faults(outcomes, MismatchError, [0, 1], "number of inputs: rank 0 has 1; rank 1 has 2")


@pytest.mark.parametrize("size", [4, 10])
@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda g, odd: g.broadcast(ones(SMALL), root=odd), "root: "),
        (lambda g, odd: g.broadcast(ones(LARGE), root=odd), "have 0; rank 2 has 1"),
        (lambda g, odd: g.reduce(ones(LARGE), root=2 * odd), "have 0; rank 2 has 2"),
        (lambda g, odd: g.gather(ones(1 + odd)), "count: "),
        (lambda g, odd: g.scatter(ones((g.size, 2)), root=2 * odd), "root: "),
        (lambda g, odd: g.allgatherv(ones((g.rank, 2 + odd))), "count per row: "),
        (lambda g, odd: g.allgatherv(ones((1, 2 + odd, 3 - odd))), "a row's shape"),
        (lambda g, odd: g.allgather(ones(2, "M8[s]" if odd else "i8")), "has datetime64[s]"),
        (lambda g, odd: g.allreduce(ones((2 + odd, 3 - odd))), "have (2, 3); rank 2 has (3, 2)"),
        (lambda g, odd: g.allgather(ones((1,) * 9 + (2 + odd, 3 - odd))), "differ in shape"),
        (lambda g, odd: g.split(0) if odd else g.barrier(), "rank 2 has split"),
    ],
)
def test_ranks_that_differ_in_other_collectives(job, size, call, message):
    def body(group):
        group.barrier()
        call(group, int(group.rank == CULPRIT))

    assert_faults(job(size, body), MismatchError, [CULPRIT], message)


@pytest.mark.parametrize(
    ("receive", "message"),
    [
        (lambda g: g.recv(ones(5), 0), "count: rank 0 has 4; rank 2 has 5"),
        (lambda g: g.recv(ones(4, "i4"), 0), "dtype: rank 0 has float32; rank 2 has int32"),
        (lambda g: g.recv(ones(4), 0, tag=1), "rank 0 has barrier; rank 2 has send or recv"),
    ],
)
def test_a_receive_that_differs_from_its_send(job, receive, message):
    def body(group):
        if group.rank == 0:
            group.send(ones(4), CULPRIT)
        if group.rank == CULPRIT:
            receive(group)
        group.barrier()

    assert_faults(job(4, body), MismatchError, [0, CULPRIT], message)


def test_a_receive_from_a_distant_rank_that_is_in_a_collective(job):
    def body(group):
        if group.rank == 0:
            group.send(ones(LARGE), CULPRIT, tag=1)
        if group.rank == CULPRIT:
            group.recv(ones(4), 0)
        group.allreduce(ones(LARGE))

    message = "rank 0 has allreduce; rank 2 has send or recv"
    assert_faults(job(4, body), MismatchError, [0, CULPRIT], message)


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
def test_a_rank_that_leaves(job, count, leave):
    outcomes = with_culprit(job, leave, count, silent=[CULPRIT])
    assert_faults(outcomes, PeerLostError, [CULPRIT], "rank 2 exited or closed the group")


def test_a_death_is_seen_by_distant_ranks_while_its_neighbours_are_busy(job):
    def body(group):
        if group.rank == CULPRIT:
            kill_self()
        if group.rank in distant:
            group.allreduce(ones(LARGE))

    distant = [7, 9]
    outcomes = job(12, body, silent=set(range(12)) - set(distant))
    assert_faults(outcomes, PeerLostError, [CULPRIT], "rank 2 exited")


@pytest.mark.parametrize(
    ("stop", "kind", "timeout"),
    [(kill_self, PeerLostError, 600), (freeze_self, CollectiveTimeout, 1)],
)
def test_a_chain_of_receives_names_its_end(job, stop, kind, timeout):
    def body(group):
        group.barrier()
        return stop() if group.rank == CULPRIT else group.recv(ones(1), (group.rank + 1) % 4)

    assert_faults(job(4, body, silent=[CULPRIT], timeout=timeout), kind, [CULPRIT], "rank 2")


def test_a_message_outlives_its_sender(job):
    def body(group):
        if group.rank == 0:
            group.send(np.arange(1000), 1)
            os._exit(0)
        time.sleep(0.3)
        return group.recv(np.zeros(1000, int), 0).sum()

    assert job(2, body, silent=[0]) == {1: 499_500}


def test_a_fault_in_one_part_of_a_split_spares_the_rest(job):
    def body(group):
        with group.split(group.rank // 2) as pair, contextlib.suppress(MismatchError):
            pair.allreduce(ones(1 + (group.rank == CULPRIT)))
            assert group.rank < 2
        return group.allreduce(ones(1)).item()

    assert list(job(4, body).values()) == [4] * 4


def test_closing_from_another_thread_ends_a_wait(job):
    def body(group):
        if group.rank == CULPRIT:
            threading.Timer(0.2, group.close).start()
        if group.rank != 0:
            group.barrier()

    outcomes = job(4, body, silent=[0])
    assert "closed" in str(outcomes.pop(CULPRIT))
    assert_faults(outcomes, PeerLostError, [CULPRIT], "rank 2")


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda g: g.allreduce(ones(4, "c8"), "max"), TypeError, "does not take complex64"),
        (lambda g: g.allreduce(ones(4, "i4"), "mean"), TypeError, "the mean of int32 values"),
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
        (lambda g: g.allgather(ones(2, object)), TypeError, "dtype object does not hold"),
        (lambda g: g.allgather(ones(2, ">f4"), out=ones((4, 2))), TypeError, "float32 but"),
        (lambda g: g.allreduce(ones(2, "M8[s]")), TypeError, "unsupported dtype datetime64[s]"),
        (lambda g: g.reduce_scatter(ones(6)), ValueError, "(6,), whose first axis does not divide"),
        (lambda g: g.broadcast(ones(2), root=4), ValueError, "root is 4; expected 0 to 3"),
        (lambda g: g.scatter(None, root=2), TypeError, "the root's x must be an array"),
        (lambda g: g.scatter(ones(3), root=2), ValueError, "(3,); expected a first axis of 4"),
        (lambda g: g.alltoall(ones(8)), ValueError, "(8,); expected a first axis of 4"),
        (lambda g: g.allgatherv(ones(())), ValueError, "shape (); expected at least one axis"),
        (lambda g: g.alltoallv([ones(2)] * 3), ValueError, "got 3 blocks; expected 4"),
        (lambda g: g.alltoallv([ones(2)] * 3 + [ones((2, 1))]), ValueError, "only the first axis"),
        (lambda g: g.send(ones(2), -1), ValueError, "dst is -1"),
        (lambda g: g.recv(ones(2), 2), ValueError, "has sent itself nothing with tag 0"),
    ],
)
def test_a_rank_that_rejects_its_arguments(job, call, kind, message):
    outcomes = with_culprit(job, call, LARGE)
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


def test_a_reduction_that_raises_gives_nobody_a_result(job):
    outcomes = job(4, fold_with(fail))
    assert type(outcomes.pop(CULPRIT)) is ZeroDivisionError
    assert_faults(outcomes, PeerLostError, [CULPRIT], "the reduction function failed")


def test_a_reduction_that_only_returns_its_result_is_refused():
    def body(group):
        return group.allreduce(ones(SMALL), ringops.ReductionFunction(np.add))

    with pytest.raises(TypeError, match="must update acc in place"):
        ringops.spawn(body, 2)


def test_any_text_can_be_the_reason_for_giving_up(tmp_path):
    def body(group):
        with group:
            if group.rank == 1:
                raise OSError("\ud800" + "é" * 5000)
            group.barrier()

    outcomes = run_group(tmp_path, 2, body)
    assert type(outcomes.pop(1)) is OSError
    assert_faults(outcomes, PeerLostError, [1], "gave up: OSError: \\ud800é")
    assert str(outcomes[0]).endswith("é")


def test_a_rank_killed_in_the_middle_of_a_call(job):
    outcomes = job(4, fold_with(kill_self), silent=[CULPRIT])
    assert_faults(outcomes, PeerLostError, [CULPRIT], "without finishing allreduce")


def test_a_rank_frozen_in_the_middle_of_a_call(job):
    outcomes = job(4, fold_with(freeze_self), silent=[CULPRIT], timeout=1)
    assert_faults(outcomes, CollectiveTimeout, [CULPRIT], "waited 1 s for rank 2 in allreduce")


@both_paths
def test_a_rank_that_never_makes_the_call(job, count):
    outcomes = with_culprit(job, lambda _: None, count, silent=[CULPRIT], timeout=1)
    assert_faults(outcomes, CollectiveTimeout, [CULPRIT], "waited 1 s for rank 2 in allreduce")


def test_ctrl_c_ends_a_wait(job):
    def body(group):
        if group.rank == CULPRIT:
            signal.signal(signal.SIGINT, signal.default_int_handler)
            threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        if group.rank != 0:
            group.allreduce(ones(LARGE))

    outcomes = job(4, body, silent=[0])
    assert type(outcomes.pop(CULPRIT)) is KeyboardInterrupt
    assert_faults(outcomes, PeerLostError, [CULPRIT], "interrupted")


def test_a_signal_handler_that_returns_does_not_end_a_wait(job, tmp_path):
    def body(group):
        if group.rank == 0:
            signal.signal(signal.SIGALRM, lambda *_: (tmp_path / "handled").touch())
            signal.setitimer(signal.ITIMER_REAL, 0.1)
        while group.rank == 1 and not (tmp_path / "handled").exists():
            time.sleep(0.01)
        return group.allreduce(ones(1)).item()

    assert job(2, body) == {0: 2, 1: 2}


@pytest.mark.parametrize("waiting", [lambda g: g.barrier(), lambda g: g.recv(ones(1), 1)])
def test_a_rank_that_goes_on_after_its_own_mistake_is_named(job, waiting):
    def body(group):
        if group.rank == 0:
            return waiting(group)
        with pytest.raises(TypeError):
            group.send(None, 0)
        return group.barrier()

    assert_faults(job(2, body), PeerLostError, [1], "rank 1 gave up: TypeError: x must be an array")


def test_every_call_after_a_fault_raises_it_again(job):
    def body(group):
        with pytest.raises(MismatchError):
            group.allreduce(ones(1 + (group.rank == CULPRIT)))
        group.barrier()

    assert_faults(job(4, body), MismatchError, [CULPRIT], "ranks differ in count")


@pytest.mark.parametrize("abruptly", [False, True])
def test_leaving_after_the_last_collective_is_no_fault(job, abruptly):
    def slow_add(acc, x):
        time.sleep(0.03)
        acc += x

    def body(group):
        fold = slow_add if group.rank == CULPRIT else np.ndarray.__iadd__
        with group:
            total = group.allreduce(ones(100), ringops.ReductionFunction(fold)).tolist()
            return kill_self() if abruptly and group.rank == 1 else total

    assert list(job(4, body, silent=[1]).values()) == [[4] * 100] * 3


def test_a_forked_child_can_neither_use_nor_close_the_group(job):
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

    assert job(2, body) == {0: (0, 2), 1: (0, 2)}
