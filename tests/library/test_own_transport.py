"""The collectives over a Transport written in Python, and what they make of a garbled message."""

import struct
from collections import defaultdict, deque
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from ranks import PATIENCE, Waiting
from test_collectives import check_moves, check_reductions, everyone

import ringops
import ringops_native

DATA, NOTES = 0, 1
HEADER = 64


class Queues(ringops_native.Transport):
    """Connects threads, which share `queues`."""

    def __init__(self, queues, rank, size):
        super().__init__()
        self.queues, self.place, self.count = queues, rank, size

    def rank(self):
        return self.place

    def size(self):
        return self.count

    def name(self):
        return "queues"

    def post(self, peer, lane, data):
        self.queues[self.place, peer, lane].append(bytes(data))
        return True

    def unsent(self, peer, lane):
        return 0

    def sender(self, lane):
        return next((peer for peer in range(self.count) if self.queues[peer, self.place, lane]), -1)

    def fetch(self, peer, lane, buffer):
        queue = self.queues[peer, self.place, lane]
        message = queue.popleft() if queue else b""
        buffer[: len(message)] = message
        return len(message)


def test_threads_form_a_group():
    queues = {(a, b, lane): deque() for a in range(3) for b in range(3) for lane in range(4)}

    def member(rank):
        with ringops.init(transport=Queues(queues, rank, 3), timeout=PATIENCE) as world:
            for group in (world, world.split(rank % 2)):
                stack = everyone(group, 5, np.float32)
                check_reductions(group, stack, ["sum"], "auto")
                check_moves(group, stack, "ring")
                check_moves(Waiting(group), stack, "auto")
            return world.transport_to((rank + 1) % 3)

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(member, range(3))) == ["queues"] * 3


def status(awaited=0, age=0):
    return b"\1" + bytes(48) + struct.pack("<QiqQQ", 0, awaited, age, 0, 0)


def fault(rank):
    return b"\3" + struct.pack("<BQI3sIi", 1, 1, 3, b"why", 1, rank)


def rank_0_given(note):
    queues = defaultdict(deque, {(1, 0, NOTES): deque([note, fault(1)])})
    return ringops.init(transport=Queues(queues, 0, 2), timeout=PATIENCE)


def test_sound_notes_are_believed():
    with rank_0_given(status()) as group, pytest.raises(ringops.PeerLostError, match="why"):
        group.barrier()


@pytest.mark.parametrize(
    "note",
    [
        status(awaited=2),
        status(awaited=-7),
        status(age=-(2**63)),
        fault(2),
        fault(-1),
        b"\1",
        b"\7",
    ],
)
def test_a_garbled_note_is_refused(note):
    with rank_0_given(note) as group, pytest.raises(RuntimeError, match="makes no sense"):
        group.barrier()


@pytest.mark.parametrize("call", [lambda g, x: g.allgatherv(x), lambda g, x: g.alltoallv([x, x])])
def test_a_negative_length_is_refused(call):
    class Echo(Queues):
        def post(self, peer, lane, data):
            if lane == DATA:
                self.queues[1, 0, DATA].append(bytes(data[:HEADER]) + struct.pack("<q", -1))
            return True

    group = ringops.init(transport=Echo(defaultdict(deque), 0, 2), timeout=PATIENCE)
    with group, pytest.raises(RuntimeError, match="makes no sense"):
        call(group, np.ones(1))
