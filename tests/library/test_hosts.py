"""Jobs on two hosts with two ranks each. The hosts are network namespaces joined by a veth pair."""

import ctypes
import os
import subprocess
import sys
import uuid
from pathlib import Path

import numpy as np
import pytest
from ranks import PATIENCE, assert_faults, run_ranks
from test_collectives import check_moves, check_reductions, everyone
from test_strangers import own_listeners

import ringops

ADDRESS = "tcp://10.77.0.1:5000"
CLONE_NEWNET = 0x40000000


class Hosts:
    def __init__(self, ip):
        self.program = ip
        self.names = [f"ringops-{uuid.uuid4().hex[:8]}" for _ in range(2)]

    def ip(self, host, command):
        subprocess.run([self.program, "-n", self.names[host], *command.split()], check=True)

    def add_network(self, name, prefix):
        self.ip(0, f"link add {name} type veth peer name {name} netns {self.names[1]}")
        for host in range(2):
            self.ip(host, f"address add {prefix}.{host + 1}/24 dev {name}")
            self.ip(host, f"link set {name} up")

    def run(self, body, address=ADDRESS, silent=(), **options):
        groups = []

        def member(rank):
            with open(f"/run/netns/{self.names[rank // 2]}") as namespace:
                assert ctypes.CDLL(None).setns(namespace.fileno(), CLONE_NEWNET) == 0
            groups.append(ringops.init(rank, 4, address, **options))
            return body(groups[0])

        return run_ranks({rank: lambda rank=rank: member(rank) for rank in range(4)}, silent)


@pytest.fixture
def hosts(require, monkeypatch):
    hosts = Hosts(require.program("ip"))
    monkeypatch.setenv("RINGOPS_TOKEN", "a secret")
    try:
        for host, name in enumerate(hosts.names):
            made = subprocess.run([hosts.program, "netns", "add", name]).returncode == 0
            require.that(made, "needs the right to make network namespaces")
            hosts.ip(host, "link set lo up")
        hosts.add_network("first", "10.77.0")
        yield hosts
    finally:
        for name in hosts.names:
            subprocess.run([hosts.program, "netns", "delete", name], capture_output=True)


def links(group):
    return " ".join(group.transport_to(rank) for rank in range(group.size))


@pytest.mark.parametrize("meeting", ["port", "folder"])
def test_each_link_takes_its_transport(hosts, meeting, tmp_path, monkeypatch):
    def body(group):
        for count in (0, 7, 1_000_003):
            stack = everyone(group, count, np.float32)
            check_reductions(group, stack, ["sum"], "auto")
            check_moves(group, stack, "auto")
        mapped = Path("/proc/self/maps").read_text().count("memfd:ringops")
        parts = [group.split(color) for color in (group.rank // 2, group.rank % 2)]
        for part in parts:
            assert part.allreduce(np.ones(100_000)).min() == 2
        return links(group), mapped, [part.transport_to(1 - part.rank) for part in parts]

    if meeting == "folder":
        monkeypatch.delenv("RINGOPS_TOKEN")
    outcomes = hosts.run(body, ADDRESS if meeting == "port" else f"file://{tmp_path}")
    rows = ["self shm tcp tcp", "shm self tcp tcp", "tcp tcp self shm", "tcp tcp shm self"]
    # Within a host, one segment serves the collectives and one the message of check_moves.
    assert list(outcomes.values()) == [(row, 2, ["shm", "tcp"]) for row in rows]
    assert os.listdir(tmp_path) == []


def test_the_interface_picks_the_network(hosts, monkeypatch):
    def body(group):
        group.allreduce(np.ones(100_000))
        return [address[0] for _, address in own_listeners()]

    hosts.add_network("second", "10.77.1")
    monkeypatch.setenv("RINGOPS_INTERFACE", "second")
    assert (
        list(hosts.run(body, transport="tcp").values()) == [["10.77.1.1"]] * 2 + [["10.77.1.2"]] * 2
    )


def test_a_link_that_is_cut_mid_run(hosts):
    def body(group):
        cutter = None
        while True:
            group.allreduce(np.zeros(1_000_000, np.float32))
            if group.rank == 0 and cutter is None:
                command = [hosts.program, "-n", hosts.names[0], "link", "set", "first", "down"]
                cutter = subprocess.Popen(command)

    outcomes = hosts.run(body, timeout=2)
    for near, far in [([0, 1], [2, 3]), ([2, 3], [0, 1])]:
        side = {rank: outcomes[rank] for rank in near}
        assert_faults(side, ringops.CollectiveTimeout, far, "waited 2 s")


def test_a_death_is_named_on_both_hosts(hosts):
    def body(group):
        group.barrier()
        return os._exit(0) if group.rank == 3 else group.allreduce(np.ones(1_000_000))

    assert_faults(hosts.run(body, silent=[3]), ringops.PeerLostError, [3], "rank 3 exited")


def test_what_several_hosts_cannot_do(hosts, monkeypatch):
    for error in hosts.run(links, transport="shm").values():
        assert "transport 'shm' needs one host, but rank 2" in str(error)
    monkeypatch.delenv("RINGOPS_TOKEN")
    for error in hosts.run(links).values():
        assert "beyond loopback, so every rank needs the same secret in RINGOPS_TOKEN" in str(error)


def test_ringops_run_on_each_host(hosts):
    job = "import ringops; group = ringops.init(); group.barrier(); print(group.transport_to(0))"
    launchers = []
    for host, name in enumerate(hosts.names):
        command = [hosts.program, "netns", "exec", name, sys.executable, "-m", "ringops", "run"]
        command += ["-n", "2", "--hosts", "2", "--host-rank", str(host), "--address", ADDRESS]
        command += [sys.executable, "-c", job]
        launchers.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
    output = "".join(launcher.communicate(timeout=PATIENCE)[0] for launcher in launchers)
    assert sorted(output.splitlines()) == ["[0] self", "[1] shm", "[2] tcp", "[3] tcp"]
