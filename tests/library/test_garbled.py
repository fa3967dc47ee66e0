"""A seeded fuzz of what a rank reads: the handshake, the meeting, notes and data.

The test plays rank 1 of 2 by hand, over loopback and with the token, and spoils one thing that it
sends. Rank 0 must raise, or give the right sum, and must neither crash nor outwait its timeout.
"""

import contextlib
import hmac
import random
import socket
import struct
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from ranks import PATIENCE, free_port, run_ranks

import ringops

TOKEN = b"a secret"
JOIN, NOTES, DATA = range(3)
OWN_DOOR = bytes(range(16))
STAGES = ["greeting", "introduction", "card", "proof", "status", "fault", "departure", "envelope"]

# The first allreduce of one float32, with the sum.
CALL = struct.pack("<QQ16si4B8s", 1, 1, bytes([0, 2, 32]), 0, 2, 0, 0, 0, bytes([1, 1]))


def sized(data):
    return struct.pack("<I", len(data)) + data


def read(connection, count):
    data = connection.recv(count, socket.MSG_WAITALL)
    while len(data) < count:
        if not (more := connection.recv(count - len(data))):
            raise ConnectionError
        data += more
    return data


def read_note(connection):
    return read(connection, *struct.unpack("<I", read(connection, 4)))


def spoil(data, draw):
    place = draw.randrange(len(data))
    return draw.choice(
        [
            data[:place],
            data[:place] + bytes([data[place] ^ 1 << draw.randrange(8)]) + data[place + 1 :],
            data[:place] + b"\xff" * 4 + data[place + 4 :],
            data[:place] + draw.randbytes(len(data) - place),
        ]
    )


class ScriptedRank:
    def __init__(self, stack, stage, seed, timeout):
        self.stack, self.stage, self.timeout = stack, stage, timeout
        self.draw = random.Random(f"{stage}{seed}")

    def send(self, connection, stage, data):
        """In two pieces, as a network may deliver it."""
        data = spoil(data, self.draw) if stage == self.stage else data
        cut = self.draw.randint(0, len(data))
        connection.sendall(data[:cut])
        connection.sendall(data[cut:])

    def hold(self, connection):
        connection.settimeout(self.timeout)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return self.stack.enter_context(connection)

    def meet(self, leader, own_port):
        challenge, greeting = read(leader, 24), struct.pack("<ii16x", 1, JOIN)
        message = challenge[:8] + b"C" + bytes(16) + challenge[8:] + greeting
        self.send(leader, "greeting", greeting + hmac.digest(TOKEN, message, "sha256"))
        read(leader, 32)

        words = struct.pack("<Bi", 0, 2)
        self.send(leader, "introduction", sized(words + sized(struct.pack("<16xi", 2))))
        read_note(leader)
        # The address is never spoilt, so rank 0 calls nobody but this test.
        self.send(leader, "card", sized(words + sized(bytes(52)))[:29] + OWN_DOOR)
        leader.sendall(struct.pack("<HH4B12x", socket.AF_INET, own_port, 127, 0, 0, 1))
        read_note(leader)

    def answer(self, server):
        caller = self.hold(server.accept()[0])
        caller.sendall(b"ringops\2" + bytes(16))
        message = b"ringops\2L" + OWN_DOOR + bytes(16) + read(caller, 56)[:24]
        self.send(caller, "proof", hmac.digest(TOKEN, message, "sha256"))
        return caller

    def play(self, leader):
        server = self.hold(socket.create_server(("127.0.0.1", 0)))
        self.meet(self.hold(leader), server.getsockname()[1])
        notes, data = self.answer(server), self.answer(server)
        news = {
            "status": b"b\1" + CALL + struct.pack("<QiqQQ", 0, 0, 0, 0, 0),
            "departure": b"b\2" + struct.pack("<iQB", 1, 0, 1),
            "fault": b"b\3" + struct.pack("<BQ", 1, 1) + sized(b"why") + struct.pack("<Ii", 1, 1),
        }
        if self.stage in news:
            return self.send(notes, self.stage, sized(news[self.stage]))
        self.send(data, "envelope", struct.pack("<48sQ", CALL, 4))
        data.sendall(bytes(8) + np.float32(2).tobytes())


def outcome_of(stage, seed, timeout):
    port = free_port()

    def lead():
        with ringops.init(
            0, 2, f"tcp://127.0.0.1:{port}", transport="tcp", timeout=timeout
        ) as group:
            return group.allreduce(np.ones(1, np.float32)).item()

    with contextlib.ExitStack() as stack, ThreadPoolExecutor(1) as pool:
        result = pool.submit(lead)
        while not result.done():
            leader = stack.enter_context(socket.socket())
            if leader.connect_ex(("127.0.0.1", port)) == 0:
                with contextlib.suppress(OSError):
                    ScriptedRank(stack, stage, seed, timeout).play(leader)
                break
            time.sleep(0.002)
        error = result.exception(PATIENCE)
    return result.result() if error is None else type(error)


@pytest.fixture(autouse=True)
def on_loopback(monkeypatch):
    monkeypatch.setenv("RINGOPS_TOKEN", TOKEN.decode())
    monkeypatch.setenv("RINGOPS_INTERFACE", "lo")


def test_the_script_is_a_working_rank_when_nothing_is_spoilt():
    assert run_ranks({0: lambda: outcome_of(None, 0, PATIENCE)}) == {0: 3}


@pytest.mark.parametrize("seeds", [8, pytest.param(100, marks=pytest.mark.slow)])
def test_spoilt_input_gives_an_error_or_the_right_sum(seeds):
    def trials(stage):
        return lambda: {outcome_of(stage, seed, 0.15) for seed in range(seeds)}

    for stage, outcomes in run_ranks({stage: trials(stage) for stage in STAGES}).items():
        errors = outcomes - {3}
        assert errors, stage
        assert all(issubclass(kind, (RuntimeError, ValueError)) for kind in errors), stage
