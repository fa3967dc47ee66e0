"""Runs ranks that may die, freeze or never join, and reports what became of the others."""

import multiprocessing
import socket
import time

import ringops

PATIENCE = 30


def _run(writer, start, rank):
    start.wait(PATIENCE)
    try:
        outcome = rank()
    except BaseException as error:
        outcome = error
    writer.send(outcome)
    time.sleep(PATIENCE)  # Stays alive, so that no rank learns of a fault from this one's exit.


def run_ranks(ranks, silent=()):
    """Calls each function in its own process. Gives the result or exception of all but `silent`."""
    context = multiprocessing.get_context("fork")
    start = context.Barrier(len(ranks))
    started = {}
    try:
        for name, rank in ranks.items():
            reader, writer = context.Pipe(duplex=False)
            process = context.Process(target=_run, args=(writer, start, rank))
            process.start()
            started[name] = process, reader
        outcomes = {}
        for name, (_, reader) in started.items():
            if name not in silent:
                assert reader.poll(PATIENCE), f"rank {name} hangs"
                outcomes[name] = reader.recv()
        return outcomes
    finally:
        for process, _ in started.values():
            process.kill()
            process.join()


def run_group(folder, size, body, silent=(), timeout=600, transport="auto"):
    """The default timeout is far beyond PATIENCE, so only a detected fault ends a wait."""
    groups = []  # Keeps each group open after its rank is done.

    def member(rank):
        address = f"file://{folder}"
        groups.append(ringops.init(rank, size, address, transport=transport, timeout=timeout))
        return body(groups[0])

    return run_ranks({rank: lambda rank=rank: member(rank) for rank in range(size)}, silent)


def assert_faults(outcomes, kind, ranks, message):
    assert outcomes
    for error in outcomes.values():
        assert type(error) is kind, repr(error)
        assert error.ranks == ranks, repr(error)
        assert message in str(error)


def on(size, body, transport="auto"):
    """An assertion that fails on a rank is raised again here."""
    return ringops.spawn(body, size, transport=transport, timeout=PATIENCE)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def await_true(condition):
    end = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < end, "it never happens"
        time.sleep(0.002)


class Waiting:
    """A group whose every call is made with `async_op=True`, and then waited for."""

    def __init__(self, group):
        self._group, self.rank, self.size = group, group.rank, group.size

    def __getattr__(self, name):
        call = getattr(self._group, name)
        return lambda *arguments, **options: call(*arguments, **options, async_op=True).wait()
