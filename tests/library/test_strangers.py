"""Connections to a job's own ports from processes that are no part of it."""

import contextlib
import hashlib
import hmac
import os
import socket
import struct
import time
from pathlib import Path

import numpy as np
import pytest
from ranks import PATIENCE, assert_faults, free_port, on, run_ranks

import ringops

NUISANCES = [b"", b"GET / HTTP/1.1\r\n\r\n", b"\xff" * 8, bytes(56), b"\xff" * 100_000]


def own_listeners():
    """This process's listening sockets, as families and addresses."""
    found = []
    for name in os.listdir("/proc/self/fd"):
        with contextlib.suppress(OSError):
            if os.readlink(f"/proc/self/fd/{name}").startswith("socket:"):
                with socket.socket(fileno=os.dup(int(name))) as held:
                    if held.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN):
                        found.append((held.family, held.getsockname()))
    return found


def connect(family, address):
    end = time.monotonic() + PATIENCE
    while True:
        stranger = socket.socket(family)
        stranger.settimeout(PATIENCE)
        if stranger.connect_ex(address) == 0:
            return stranger
        stranger.close()
        assert time.monotonic() < end
        time.sleep(0.01)


def pester(family, address):
    """Returns the connections, which stay open while they are held."""
    strangers = [connect(family, address) for _ in range(200)]
    for nuisance in NUISANCES:
        strangers.append(connect(family, address))
        with contextlib.suppress(ConnectionError):
            strangers[-1].sendall(nuisance)
    return strangers


def greet(stranger, secret):
    """Answers rank 0's challenge, and returns its reply and the one that `secret` predicts."""
    challenge = stranger.recv(24, socket.MSG_WAITALL)
    greeting = struct.pack("<ii16s", 0, 0, os.urandom(16))

    def proof(role):
        message = challenge[:8] + role + bytes(16) + challenge[8:] + greeting
        return hmac.digest(secret, message, hashlib.sha256)

    stranger.sendall(greeting + proof(b"C"))
    return stranger.recv(32, socket.MSG_WAITALL), proof(b"L")


def total(address, rank, size=2):
    with ringops.init(rank, size, address, timeout=PATIENCE) as group:
        return group.allreduce(np.ones(1)).item()


@pytest.mark.parametrize("token", ["short", "long" * 40])
def test_strangers_do_not_disturb_joining(monkeypatch, token):
    monkeypatch.setenv("RINGOPS_TOKEN", token)
    port = free_port()
    place, address = (socket.AF_INET, ("127.0.0.1", port)), f"tcp://127.0.0.1:{port}"

    def after_strangers():
        held = pester(*place)
        assert greet(connect(*place), b"a guess")[0] == b"no"
        # With the secret, the proofs are standard HMACs; rank 0's own seat is still not to be had.
        reply, predicted = greet(connect(*place), token.encode())
        assert reply == predicted
        return total(address, 1), len(held)

    assert run_ranks({0: lambda: total(address, 0), 1: after_strangers}) == {0: 2, 1: (2, 205)}


def test_a_rank_with_the_wrong_token_is_told_and_takes_no_seat(monkeypatch):
    monkeypatch.setenv("RINGOPS_TOKEN", "right")
    address = f"tcp://127.0.0.1:{free_port()}"

    def twice():
        os.environ["RINGOPS_TOKEN"] = "wrong"
        with pytest.raises(ringops.MismatchError, match="the same RINGOPS_TOKEN"):
            total(address, 1)
        os.environ["RINGOPS_TOKEN"] = "right"
        return total(address, 1)

    assert run_ranks({0: lambda: total(address, 0), 1: twice}) == {0: 2, 1: 2}


def test_a_listener_that_cannot_prove_the_secret_never_learns_it(monkeypatch):
    monkeypatch.setenv("RINGOPS_TOKEN", "the job's secret")
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"tcp://127.0.0.1:{server.getsockname()[1]}"

        def impostor():
            heard = b""
            server.settimeout(2)
            with contextlib.suppress(TimeoutError):
                while True:
                    with server.accept()[0] as caller, contextlib.suppress(ConnectionError):
                        caller.sendall(b"ringops\2" + bytes(16 + 32))
                        heard += caller.recv(1000)
            return heard

        outcomes = run_ranks({0: impostor, 1: lambda: ringops.init(1, 2, address, timeout=1)})
    heard = outcomes.pop(0)
    assert heard
    assert b"secret" not in heard
    assert_faults(outcomes, ringops.CollectiveTimeout, [0], "is no rank of this version")


def test_a_rank_of_another_release_is_told_so(monkeypatch):
    monkeypatch.setenv("RINGOPS_TOKEN", "a secret")
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"tcp://127.0.0.1:{server.getsockname()[1]}"

        def newer():
            while True:
                with server.accept()[0] as caller:
                    caller.sendall(b"ringops\0" + bytes(16))

        outcomes = run_ranks({0: newer, 1: lambda: ringops.init(1, 2, address)}, silent=[0])
    assert_faults(outcomes, ringops.MismatchError, [0, 1], "another release of ringops")


def test_strangers_do_not_disturb_a_running_job(transport):
    def body(group):
        [(family, address)] = own_listeners()
        held = pester(family, address)
        # The first collective makes its links past the strangers.
        rows = group.alltoall(np.full((group.size, 100_000), group.rank))
        assert greet(connect(family, address), b"")[0] == b"no"
        group.barrier()
        return (
            rows[:, -1].tolist(),
            address[0] if family == socket.AF_INET else "no port",
            len(held),
        )

    place = "127.0.0.1" if transport == "tcp" else "no port"
    assert on(3, body, transport) == [([0, 1, 2], place, 205)] * 3


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_an_announcement_by_another_user_is_refused(tmp_path):
    planted = Path(tmp_path, "ringops-meeting")
    planted.write_text("00")
    os.chown(planted, 12345, 12345)
    with pytest.raises(RuntimeError, match="belongs to another user"):
        ringops.init(1, 2, f"file://{tmp_path}", timeout=5)
