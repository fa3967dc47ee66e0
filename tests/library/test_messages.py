"""Messages from one rank to another, and objects."""

import os
import threading
import time

import ml_dtypes  # noqa: F401  Gives NumPy the names of its dtypes.
import numpy as np
import pytest
from ranks import assert_faults, await_true, on, run_group
from test_collective_faults import kill_self, ones
from test_collectives import same

import ringops
from ringops import MismatchError, PeerLostError, Status


def test_any_source_and_any_tag_say_which(transport):
    def body(group):
        if group.rank != 0:
            for tag in (5, -6, 7):
                group.send(np.full(group.rank, tag), 0, tag=tag)
            return group.barrier()
        status, seen = Status(), {1: [], 2: []}
        assert group.recv(np.zeros(2, int), 2, tag=None, status=status).tolist() == [5, 5]
        assert status == Status(2, 5, (2,), np.dtype(int))
        for tag in (7, 7, None, None, None):
            x = group.recv(tag=tag, status=status)
            assert x.tolist() == [status.tag] * status.source
            seen[status.source].append(status.tag)
        assert seen == {1: [7, 5, -6], 2: [7, -6]}
        return group.barrier()

    on(3, body, transport)


@pytest.mark.parametrize("size", [1, 2])
def test_a_message_goes_to_the_oldest_receive_that_fits(size):
    def body(group):
        peer = size - 1 - group.rank
        wanted = [(peer, 1), (None, None), (None, 1), (peer, None)]
        requests = [group.recv(None, src, tag=tag, async_op=True) for src, tag in wanted]
        group.barrier()
        for value, tag in enumerate([2, 1, 2, 1]):
            group.send(np.int8(value), peer, tag=tag)
        assert [request.wait().item() for request in requests] == [1, 0, 3, 2]

    on(size, body)


def test_probe_describes_a_message_and_leaves_it(transport):
    def body(group):
        x = np.arange(3_000_000, dtype=np.int16).reshape(1000, -1)
        assert group.probe(tag=None, block=False) is None
        group.barrier()
        if group.rank == 0:
            return group.send(x, 1, tag=3), group.send_object("late", 1)
        assert group.probe(0, tag=None) == group.probe(tag=3) == Status(0, 3, x.shape, x.dtype)
        await_true(lambda: group.probe(0, block=False))
        assert group.probe(0).dtype == object
        assert same(group.recv(np.empty_like(x), 0, tag=3), x)
        assert group.probe(tag=3, block=False) is None

    on(2, body, transport)


def test_a_receive_makes_room_for_any_array(transport):
    record = np.dtype([("id", "<i2"), ("position", "<f8", (2,)), ("name", "U3")], align=True)
    dtypes = ["?", "u8", "c16", ">f4", "M8[ns]", "S3", "V7", "bfloat16", "float8_e5m2", record]
    shapes = [(), (0, 3), (5,), (1,) * 20 + (2,), (200, 1, 300)]

    def arrays():
        for dtype in map(np.dtype, dtypes):
            for shape in shapes:
                raw = np.arange(np.prod(shape, dtype=int) * dtype.itemsize) % 2
                yield raw.astype(np.uint8).view(dtype).reshape(shape)

    def body(group):
        for x in arrays():
            if group.rank == 0:
                group.send(x.view(np.recarray) if x.dtype.names else x, 1)
            else:
                assert same(got := group.recv(), x) and got.flags.writeable, (x.dtype, x.shape)

    on(2, body, transport)


def test_a_tensor_arrives_as_one(require):
    torch = require.module("torch")

    def body(group):
        for dtype in (torch.bfloat16, torch.complex64, torch.float8_e4m3fn, torch.bool):
            for shape in [(), (0, 2), (2, 3)]:
                got = group.sendrecv(torch.ones(shape).to(dtype), 1 - group.rank)
                assert (got.dtype, got.shape, got.tolist()) == (
                    dtype,
                    shape,
                    torch.ones(shape).tolist(),
                )

    on(2, body)


def test_only_evident_changes_of_shape_are_received():
    def body(group):
        x = np.arange(6).reshape(2, 3)
        for shape in [(6,), (2, 1, 3)]:
            assert group.sendrecv(x, 1 - group.rank, np.zeros(shape, int)).shape == shape
        with pytest.raises(MismatchError, match="differ in shape"):
            group.sendrecv(x, 1 - group.rank, np.zeros((3, 2), int))

    on(2, body)


@pytest.mark.parametrize("size", [1, 3])
def test_sendrecv_shifts_a_ring_in_place(size, transport):
    def body(group):
        after, before = (group.rank + 1) % size, (group.rank - 1) % size
        for count in (1, 2_000_000):
            x = np.arange(count) + group.rank
            assert group.sendrecv(x, after, x, before, send_tag=4, recv_tag=4) is x
            assert same(x, np.arange(count) + before)

    on(size, body, transport)


def test_one_thread_receives_while_another_is_in_a_collective(transport):
    def body(group):
        got = []
        listener = threading.Thread(target=lambda: got.append(group.recv_object(1 - group.rank)))
        listener.start()
        time.sleep(0.15 * group.rank)  # Rank 1's listener sees rank 0 waiting in the collective.
        total = group.allreduce(1)
        group.send_object(total, 1 - group.rank)
        listener.join()
        return got

    assert on(2, body, transport) == [[2], [2]]


@pytest.mark.parametrize("leave", [ringops.Group.close, kill_self])
def test_what_send_accepted_arrives_though_its_sender_left_a_message_unread(
    tmp_path, transport, leave
):
    def body(group):
        x = np.arange(100_000)
        if group.rank == 0:
            group.send(ones(1), 1, tag=1), group.barrier()
            await_true((tmp_path / "stopped").exists)
            group.send(x, 1)
            return leave(group)
        group.send(ones(1), 0), group.recv(None, 0, tag=1)
        # Stopped, this rank reads nothing until the other has gone.
        resume = f"sleep 0.05; touch {tmp_path}/stopped; sleep 0.25; kill -CONT {os.getpid()}"
        group.barrier()
        os.system(f"({resume}) & kill -STOP {os.getpid()}")
        return same(group.recv(np.zeros_like(x), 0), x)

    assert run_group(tmp_path, 2, body, silent=[0], transport=transport) == {1: True}


def test_a_receive_from_any_rank_outlasts_those_that_close_but_not_a_death(tmp_path, transport):
    def closing(group):
        if group.rank == 0:
            assert group.recv_object() == "late"
            return group.recv_object()
        if group.rank == 1:
            time.sleep(0.4)
            group.send_object("late", 0)
        return group.close()

    def dying(group):
        group.barrier()
        return kill_self() if group.rank == 2 else group.rank == 0 and group.recv_object()

    for body, ranks in [(closing, [1, 2]), (dying, [2])]:
        outcomes = run_group(tmp_path, 3, body, silent=[1, 2], transport=transport)
        assert_faults(outcomes, PeerLostError, ranks, "exited or closed")


@pytest.mark.parametrize("size", [1, 3, 9])
def test_objects(size):
    def body(group):
        rank, root = group.rank, size // 2
        each = [{"rank": other, "text": "x" * 40_000 * other} for other in range(size)]
        assert group.allgather_object(each[rank]) == each
        assert group.gather_object(each[rank], root=root) == (each if rank == root else None)
        assert group.scatter_object(each if rank == root else None, root=root) == each[rank]
        assert group.broadcast_object(each[rank], root=root, async_op=True).wait() == each[root]
        pairs = group.alltoall_object([(rank, other) for other in range(size)])
        assert pairs == [(other, rank) for other in range(size)]

    on(size, body)


class Unloadable:
    def __reduce__(self):
        return int, ("no number",)


def test_an_object_that_will_not_load_leaves_the_group_usable():
    def body(group):
        if group.rank == 0:
            group.broadcast_object(Unloadable())
        else:
            with pytest.raises(ValueError, match="no number"):
                group.broadcast_object()
        return group.allreduce(1)

    assert on(2, body) == [2, 2]


@pytest.mark.parametrize(
    ("give", "take"),
    [
        (lambda g: g.send_object(Unloadable(), 1), lambda g: g.recv()),
        (lambda g: g.send(np.frombuffer(b"N.", "u1"), 1), lambda g: g.recv_object()),
        (lambda g: g.scatter_object([1, 2]), lambda g: g.scatterv(None)),
        (lambda g: g.allgatherv(ones(2, "u1")), lambda g: g.allgather_object(1)),
    ],
)
def test_objects_and_arrays_are_never_taken_for_each_other(tmp_path, give, take):
    outcomes = run_group(tmp_path, 2, lambda g: (give, take)[g.rank](g), silent=[0])
    assert type(outcomes[1]) is MismatchError
