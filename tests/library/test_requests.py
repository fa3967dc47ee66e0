"""Calls made with `async_op=True`. Ranks wait for each other through files, so nothing is timed."""

import asyncio
import ctypes
import functools
import gc
import os
import signal
import threading
import time
import weakref
from datetime import timedelta

import numpy as np
import pytest
from ranks import Waiting, assert_faults, await_true, on, run_group
from test_collective_faults import CULPRIT, LARGE, SMALL, fail, freeze_self, kill_self, ones
from test_collectives import check_moves, check_reductions, everyone

import ringops
from ringops import CollectiveTimeout, MismatchError, PeerLostError

SHORT = timedelta(seconds=0.5)


@pytest.fixture
def job(tmp_path, transport):
    return functools.partial(run_group, tmp_path, transport=transport)


@pytest.mark.parametrize("size", [1, 3])
def test_every_call_gives_the_blocking_result(size, transport):
    def body(group):
        """Odd ranks use the blocking form, since ranks may differ in that."""
        either = group if group.rank % 2 else Waiting(group)
        for count in (0, 7, 70_000):
            stack = everyone(group, count, np.float32)
            check_reductions(either, stack, ["sum"], "auto")
            check_moves(either, stack, "auto")
        with either.split(0, -group.rank) as mirrored:
            return mirrored.rank

    assert on(size, body, transport) == list(range(size))[::-1]


def test_work_goes_on_while_the_caller_holds_the_gil(transport, tmp_path):
    def body(group):
        small, large, message = ones(SMALL), ones(3_000_000), ones(3_000_000) * group.rank
        if group.rank == 1:
            await_true((tmp_path / "started").exists)
            group.allreduce(small), group.allreduce(large), group.send(message, 0)
            return (tmp_path / "finished").touch()
        requests = [group.allreduce(x, async_op=True) for x in (small, large)]
        requests.append(group.recv(message, 1, async_op=True))
        assert not any(request.done() for request in requests)
        # PyDLL keeps the GIL throughout the call.
        script = "touch started; timeout 20 sh -c 'until [ -e finished ]; do sleep 0.01; done'"
        os.chdir(tmp_path)
        assert ctypes.PyDLL(None).system(script.encode()) == 0
        assert [request.wait()[-1] for request in requests] == [2, 2, 1]

    on(2, body, transport)


def test_collectives_keep_their_order_and_nothing_else_waits_behind_them(transport):
    def body(group):
        other, rank = group.split(0), group.rank
        x, out = ones(LARGE) * (rank + 1), np.zeros((2, LARGE), np.float32)
        if rank == 1:  # This needs rank 0's message and its other group, before its own first call.
            group.recv(ones(LARGE), 0), other.barrier()
        requests = [group.allreduce(x, async_op=True) for _ in range(3)]
        last = group.allgather(x, out=out, async_op=True)
        if rank == 0:
            group.send(ones(LARGE), 1), other.barrier()
        assert group.allreduce(x, "max")[0] == 12
        assert all(request.done() for request in [*requests, last])
        assert last.wait() is out is last.wait() and np.all(out == 12)

        pair = [group, other][:: 1 - 2 * rank]
        for request in [each.allreduce(ones(LARGE), async_op=True) for each in pair]:
            assert request.wait()[0] == 2

    on(2, body, transport)


def test_a_wait_that_times_out_leaves_the_call_going(transport):
    def body(group):
        if group.rank == 1:
            group.recv(None, 0, tag=1), group.send(ones(1), 0)
            return group.allreduce(ones(1)).item()
        requests = [group.recv(ones(1), 1, async_op=True), group.allreduce(ones(1), async_op=True)]
        for request in requests:
            for seconds in (0, -1, 0.03):
                with pytest.raises(TimeoutError):
                    request.wait(seconds)
            with pytest.raises(ValueError, match="nan"):
                request.wait(float("nan"))
        group.send(ones(1), 1, tag=1)
        return sum(request.wait(float("inf")).item() for request in requests)

    assert on(2, body, transport) == [3, 2]


def test_await(transport):
    async def exchange(group):
        peer = 1 - group.rank
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(never := group.recv(None, peer, tag=99, async_op=True), 0.01)

        async def send_late():
            await asyncio.sleep(0.02)  # Runs only if the receives leave the loop free.
            for tag in range(40):
                await group.send_object(tag, peer, tag=tag, async_op=True)

        receives = [group.recv_object(peer, tag=tag, async_op=True) for tag in range(40)]
        total = group.allreduce(ones(LARGE), async_op=True)
        *tags, _, total = await asyncio.gather(*receives, send_late(), total)
        assert (tags, total[0], never.done()) == (list(range(40)), 2, False)
        await group.barrier(async_op=True)

    on(2, lambda group: asyncio.run(exchange(group)), transport)


def test_a_dropped_request_keeps_its_arrays_until_it_is_done():
    def body(group):
        if group.rank == 1:
            group.recv(None, 0, tag=1)
            return group.allreduce(ones(LARGE))[-1], group.send(ones(LARGE), 0)
        arrays = [ones(LARGE), ones(LARGE)]
        group.allreduce(arrays[0], async_op=True), group.recv(arrays[1], 1, async_op=True)
        references = list(map(weakref.ref, arrays))
        del arrays
        gc.collect()
        assert all(reference() is not None for reference in references)
        group.send(ones(1), 1, tag=1)
        await_true(lambda: all(reference() is None for reference in references))

    assert on(2, body)[1] == (2, None)


def test_closing_finishes_sends_and_fails_the_rest(job):
    def body(group):
        if group.rank == 1:
            assert group.recv(None, 0).sum() == 5_000_000
            return group.recv(None, 0, tag=1)
        requests = [group.recv(None, 1, async_op=True)]
        requests += [group.allreduce(ones(1), async_op=True) for _ in range(2)]
        sent = group.send(ones(5_000_000, np.int8), 1, async_op=True)
        await_true(sent.done)
        group.close()
        for request in requests:
            with pytest.raises((ValueError, PeerLostError), match="closed"):
                request.wait()

    def leave_at_once(group):
        if group.rank == 0:
            group.send(ones(30_000_000, np.int8), 1, async_op=True)
            return group.close()
        return group.recv(None, 0).sum()

    assert job(2, leave_at_once) == {0: None, 1: 30_000_000}
    outcomes = job(2, body)
    assert outcomes[0] is None and type(outcomes[1]) is PeerLostError


def by_waiting(request):
    return request.wait()


def by_polling(request):
    await_true(request.done)
    return request.wait(0)


def by_awaiting(request):
    async def main():
        return await request

    return asyncio.run(main())


def refuse(group):
    with pytest.raises(TypeError):
        group.allreduce(None, async_op=True)


WAYS = [by_waiting, by_polling, by_awaiting]
FAULTS = {
    "count": (lambda g: g.allreduce(ones(3), async_op=True), MismatchError, "differ in count"),
    "call": (lambda g: g.barrier(async_op=True), MismatchError, "rank 2 has barrier"),
    "killed": (kill_self, PeerLostError, "rank 2 exited"),
    "closed": (ringops.Group.close, PeerLostError, "rank 2 exited or closed"),
    "refused": (refuse, PeerLostError, "rank 2 gave up: TypeError"),
    "frozen": (freeze_self, CollectiveTimeout, "waited 0.5 s for rank 2"),
    "absent": (lambda _: None, CollectiveTimeout, "waited 0.5 s for rank 2"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_reaches_a_collectives_request_and_those_behind_it(job, fault):
    misbehave, kind, message = FAULTS[fault]

    def body(group):
        group.barrier()
        if kind is CollectiveTimeout:
            group._context.set_timeout(SHORT)
        if group.rank == CULPRIT:
            return misbehave(group) and None
        first, second = (group.allreduce(ones(LARGE), async_op=True) for _ in range(2))
        with pytest.raises(kind):
            WAYS[group.rank % 3](second)
        for later in (group.barrier(async_op=True), group.recv(async_op=True)):
            with pytest.raises(kind):
                later.wait()
        return WAYS[group.rank - (group.rank > CULPRIT)](first)

    assert_faults(job(4, body, silent=[CULPRIT]), kind, [CULPRIT], message)


@pytest.mark.parametrize("fault", ["killed", "closed", "frozen"])
def test_each_fault_reaches_a_messages_request(job, fault):
    misbehave, kind, message = FAULTS[fault]

    def body(group):
        group.barrier()
        if kind is CollectiveTimeout:
            group._context.set_timeout(SHORT)
        if group.rank == CULPRIT:
            return misbehave(group)
        if group.rank == 0:  # More than the culprit would take in unasked.
            return by_waiting(group.send(np.zeros(80 << 20, np.int8), CULPRIT, async_op=True))
        way = by_polling if group.rank == 1 else by_awaiting
        return way(group.recv(ones(1), CULPRIT, async_op=True))

    assert_faults(job(4, body, silent=[CULPRIT]), kind, [CULPRIT], message)


def test_a_receive_that_differs_fails_its_request(job):
    def body(group):
        if group.rank == 0:
            return group.send(ones((2, 3)), 1), group.barrier()
        return by_polling(group.recv(ones((3, 2)), 0, async_op=True))

    assert_faults(job(2, body), MismatchError, [0, 1], "rank 0 has (2, 3); rank 1 has (3, 2)")


def test_a_reduction_that_raises_does_so_in_its_request(job):
    def body(group):
        fold = ringops.ReductionFunction(fail if group.rank == 1 else np.ndarray.__iadd__)
        return by_polling(group.allreduce(ones(LARGE), fold, async_op=True))

    outcomes = job(2, body)
    assert type(outcomes.pop(1)) is ZeroDivisionError
    assert_faults(outcomes, PeerLostError, [1], "the reduction function failed")


@pytest.mark.parametrize("call", [lambda g: g.barrier, lambda g: g.recv], ids=["barrier", "recv"])
def test_ctrl_c_ends_the_wait_for_a_request(job, call):
    def body(group):
        if group.rank == 0:
            return None
        request = call(group)(async_op=True)
        if group.rank == 1:
            signal.signal(signal.SIGINT, signal.default_int_handler)
            threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
            time.sleep(0.02)  # Lets the group's own thread take the call.
        return request.wait()

    outcomes = job(3, body, silent=[0])
    assert type(outcomes.pop(1)) is KeyboardInterrupt
    assert_faults(outcomes, PeerLostError, [1], "interrupted")


def test_a_receive_that_nobody_waits_for_harms_nothing(job):
    """It outlasts the timeout, and then its sender."""

    def body(group):
        group.barrier()
        if group.rank == 2:
            time.sleep(0.3)
            return group.close()
        idle = group.recv(None, 2, async_op=True)
        group._context.set_timeout(SHORT / 5)
        await_true(idle.done)
        group._context.set_timeout(SHORT * 60)
        return group.sendrecv(ones(1), 1 - group.rank, src=1 - group.rank).item()

    assert job(3, body) == {0: 1, 1: 1, 2: None}
