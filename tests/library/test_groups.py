"""Forming groups, with init and with spawn."""

import functools
import multiprocessing
import os
import re
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from ranks import assert_faults, free_port, run_ranks

import ringops
import ringops_native


def gather_ranks(group):
    return group.allgather(np.int32(group.rank)).tolist()


def joiner(folder, rank, size, timeout=600):
    return lambda: gather_ranks(ringops.init(rank, size, f"file://{folder}", timeout=timeout))


def await_announcement(folder):
    store = ringops_native.FileStore(str(folder))
    while not store.get("meeting"):
        time.sleep(0.005)


def test_no_arguments_give_a_group_of_one():
    with ringops.init() as group:
        assert (group.rank, group.size) == (0, 1)
        with pytest.raises(ValueError, match="unknown op"):
            group.allreduce(np.float32([1]), "avg")
        assert gather_ranks(group) == [0]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"rank": 2}, "rank is 2; expected 0 to 1"),
        ({"rank": -1}, "rank is -1"),
        ({"size": 0}, "size is 0; expected 1 to 4096"),
        ({"size": 100_000}, "size is 100000"),
        ({"size": None}, "give both rank and size"),
        ({"address": None}, "rank=0 and size=2 need an address"),
        ({"rank": None, "size": None}, "needs a rank and a size"),
        ({"address": "folder"}, "address is 'folder'; expected 'tcp://host:port' or 'file:"),
        ({"address": "tcp://127.0.0.1"}, "expected a host and a port"),
        ({"address": "tcp://127.0.0.1:70000"}, "a port from 1 to 65535"),
        ({"address": f"file://{os.path.abspath(__file__)}"}, "as a folder"),
        ({"transport": "pigeon"}, "unknown transport 'pigeon'"),
        ({"timeout": 0}, "timeout is 0 s"),
        ({"timeout": float("inf")}, "timeout is inf s"),
        ({"timeout": 1e8}, "expected from a millisecond to a year"),
    ],
)
def test_bad_arguments(tmp_path, changes, message):
    arguments = {"rank": 0, "size": 2, "address": f"file://{tmp_path}", "timeout": 5}
    with pytest.raises(ValueError, match=re.escape(message)):
        ringops.init(**arguments | changes)


def test_one_folder_serves_groups_back_to_back(tmp_path):
    def member(rank):
        return lambda: [joiner(tmp_path / "new", rank, 3)() for _ in range(20)]

    outcomes = run_ranks({rank: member(rank) for rank in range(3)})
    assert list(outcomes.values()) == [[[0, 1, 2]] * 20] * 3
    assert os.listdir(tmp_path / "new") == []


def test_a_folder_that_a_job_crashed_in_works_again(tmp_path):
    def late():
        time.sleep(0.2)
        return joiner(tmp_path, 0, 2)()

    run_ranks({0: joiner(tmp_path, 0, 5), "killer": lambda: await_announcement(tmp_path)}, [0])
    assert os.listdir(tmp_path)
    assert run_ranks({0: late, 1: joiner(tmp_path, 1, 2)}) == {0: [0, 1], 1: [0, 1]}


def test_a_folder_that_a_frozen_job_still_holds_works_again(tmp_path):
    def frozen():
        def freeze():
            await_announcement(tmp_path)
            (tmp_path / "frozen").touch()
            os.kill(os.getpid(), signal.SIGSTOP)

        threading.Thread(target=freeze).start()
        joiner(tmp_path, 0, 5)()

    def newcomer(rank, delay):
        while not (tmp_path / "frozen").exists():
            time.sleep(0.01)
        time.sleep(delay)
        return joiner(tmp_path, rank, 2)()

    ranks = {"old": frozen, 0: lambda: newcomer(0, 0.6), 1: lambda: newcomer(1, 0.3)}
    assert run_ranks(ranks, silent=["old"]) == {0: [0, 1], 1: [0, 1]}


@pytest.mark.parametrize(
    ("present", "absent"), [([0, 2], [1, 3]), ([1, 2, 3], [0]), ([1, 3], [0, 2])]
)
def test_ranks_that_never_join_are_named(tmp_path, transport, present, absent):
    address = f"tcp://127.0.0.1:{free_port()}" if transport == "tcp" else f"file://{tmp_path}"
    join = functools.partial(ringops.init, size=4, address=address, transport=transport, timeout=1)
    outcomes = run_ranks({rank: functools.partial(join, rank) for rank in present})
    assert_faults(outcomes, ringops.CollectiveTimeout, absent, "to join")


def test_a_rank_that_is_interrupted_while_the_group_forms(tmp_path):
    def impatient():
        await_announcement(tmp_path)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
        return joiner(tmp_path, 1, 3)()

    outcomes = run_ranks({0: joiner(tmp_path, 0, 3), 1: impatient})
    assert type(outcomes.pop(1)) is KeyboardInterrupt
    assert_faults(outcomes, ringops.PeerLostError, [1], "left while the group was forming")


def test_ranks_that_differ_in_size(tmp_path):
    outcomes = run_ranks({0: joiner(tmp_path, 0, 2), 1: joiner(tmp_path, 1, 3)})
    assert_faults(outcomes, ringops.MismatchError, [0, 1], "rank 0 has 2 but rank 1 has 3")


def test_a_rank_that_is_taken(tmp_path):
    joiners = {name: joiner(tmp_path, rank, 3, timeout=1) for name, rank in enumerate([0, 1, 1])}
    messages = [str(error) for error in run_ranks(joiners).values()]
    assert messages.count("another process has joined this group as rank 1") == 1


def test_ranks_that_differ_in_transport(tmp_path):
    def member(rank, transport):
        return lambda: ringops.init(rank, 2, f"file://{tmp_path}", transport=transport)

    outcomes = run_ranks({0: member(0, "auto"), 1: member(1, "tcp")})
    assert_faults(outcomes, ringops.MismatchError, [0, 1], "rank 0 has auto but rank 1 has tcp")


@pytest.mark.parametrize("token", ["", "a shared secret"])
@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_one_port_serves_groups_back_to_back(monkeypatch, tmp_path, host, token):
    monkeypatch.setenv("RINGOPS_TOKEN", token)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    address = f"tcp://{host}:{free_port()}"

    def member(rank):
        return lambda: [gather_ranks(ringops.init(rank, 3, address)) for _ in range(5)]

    outcomes = run_ranks({rank: member(rank) for rank in range(3)})
    assert list(outcomes.values()) == [[[0, 1, 2]] * 5] * 3
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize("name", ["a b é", "a%20b", "Latin-1 \udce9"])
def test_a_folder_may_be_written_as_a_uri_or_as_it_is(tmp_path, name):
    folder = tmp_path / name
    folder.mkdir()
    addresses = [folder.as_uri(), f"file://{folder}/"]
    ranks = {r: lambda r=r: gather_ranks(ringops.init(r, 2, addresses[r])) for r in range(2)}
    assert run_ranks(ranks) == {0: [0, 1], 1: [0, 1]}


def test_an_unknown_interface_is_refused(monkeypatch, tmp_path):
    monkeypatch.setenv("RINGOPS_INTERFACE", "nothing0")
    with pytest.raises(ValueError, match=r"name or address 'nothing0'; there are .*lo"):
        ringops.init(0, 2, f"file://{tmp_path}")


def test_an_exception_in_a_python_store_ends_joining():
    class Broken(ringops_native.Store):
        def set(self, key, value):
            return True

        def get(self, key):
            raise KeyboardInterrupt

        def remove(self, key):
            return True

    options = ringops_native.JoinOptions
    ranks = {r: lambda r=r: ringops_native.join_through(Broken(), options(r, 2)) for r in range(2)}
    assert list(map(type, run_ranks(ranks).values())) == [KeyboardInterrupt] * 2


def test_store_keys_stay_inside_the_folder(tmp_path):
    store = ringops_native.FileStore(str(tmp_path / "store"))
    assert store.get("../a/b") == ""
    for value in ("old", "new\0value"):
        store.set("../a/b", value)
        assert store.get("../a/b") == value
    assert os.listdir(tmp_path) == ["store"]
    assert [path.stat().st_mode & 0o777 for path in (tmp_path / "store").iterdir()] == [0o600]


def test_spawn_passes_arguments_and_returns_large_results():
    results = ringops.spawn(lambda group, count: np.full(count, group.rank), 3, 200_000)
    assert [result.sum() for result in results] == [0, 200_000, 400_000]


def test_spawn_in_fresh_interpreters():
    assert ringops.spawn(repr, 2, start_method="spawn") == [
        "<ringops.Group rank 0 of 2>",
        "<ringops.Group rank 1 of 2>",
    ]


def test_spawn_raises_the_cause_and_stops_the_other_ranks():
    def body(group):
        if group.rank == 2:
            raise KeyError("the cause")
        if group.rank == 1:
            time.sleep(600)
        group.barrier()

    with pytest.raises(KeyError, match="the cause") as caught:
        ringops.spawn(body, 3)
    assert "Raised on rank 2" in caught.value.__notes__[0]
    assert multiprocessing.active_children() == []


def test_spawn_names_a_rank_that_dies():
    with pytest.raises(ringops.PeerLostError, match="rank 1 ended with exit code 3") as caught:
        ringops.spawn(lambda group: group.rank == 1 and os._exit(3), 2)
    assert caught.value.ranks == [1]


def test_spawn_sees_a_death_while_the_ranks_child_lives():
    def body(group):
        if os.fork() == 0:
            os.close(writer)
            os.read(reader, 1)
        os._exit(3)

    reader, writer = os.pipe()
    with open(reader), open(writer, "w"):
        outcomes = run_ranks({0: lambda: ringops.spawn(body, 1)})
    assert "rank 0 ended with exit code 3" in str(outcomes[0])


def test_spawn_waits_for_threads_that_are_no_daemons(tmp_path):
    def body(group):
        def write_late():
            time.sleep(2.2)  # Longer than a rank that has finished is given to exit.
            (tmp_path / str(group.rank)).write_text(str(gather_ranks(group)))

        idle = ThreadPoolExecutor(1)
        idle.submit(int)
        threading.Thread(target=lambda: write_late() or idle).start()

    ringops.spawn(body, 2)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["[0, 1]"] * 2
