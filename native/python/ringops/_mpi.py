"""Meeting, and carrying messages, through mpi4py. Nothing here blocks inside MPI."""

import atexit
import importlib
import time
from collections import defaultdict, deque
from datetime import timedelta
from typing import Any

import ringops_native as native
from ringops._errors import CollectiveTimeout
from ringops._group import close_groups
from ringops._launchers import find_job

# The highest tag that every MPI allows. Only a roll call uses it on COMM_WORLD.
_ROLL_CALL = 32767
_POLL_SECONDS = 0.001
_FAREWELL_SECONDS = 1.0

# Requests whose owners have gone, and whose memory MPI may still use.
_orphans: list[object] = []
_communicators: list[Any] = []


class MpiTransport(native.Transport):
    """A lane is a tag of a private communicator."""

    def __init__(self, mpi: Any, communicator: Any) -> None:
        super().__init__()
        self._mpi = mpi
        self._communicator = communicator
        self._status = mpi.Status()
        self._sends: dict[tuple[int, int], deque[Any]] = defaultdict(deque)
        self._receives: dict[tuple[int, int], tuple[Any, bytearray]] = {}

    def rank(self) -> int:
        return int(self._communicator.rank)

    def size(self) -> int:
        return int(self._communicator.size)

    def name(self) -> str:
        return "mpi"

    def post(self, peer: int, lane: int, data: Any) -> bool:
        # A group may be closed after the program has ended MPI.
        if not self._mpi.Is_finalized():
            self._sends[peer, lane].append(self._communicator.Isend(bytes(data), peer, lane))
        return True

    def unsent(self, peer: int, lane: int) -> int:
        requests = self._sends[peer, lane]
        while requests and not self._mpi.Is_finalized() and requests[0].Test():
            requests.popleft()
        return len(requests)

    def sender(self, lane: int) -> int:
        if self._communicator.Iprobe(self._mpi.ANY_SOURCE, lane, self._status):
            return int(self._status.source)
        return next((peer for peer, its_lane in self._receives if its_lane == lane), -1)

    def fetch(self, peer: int, lane: int, buffer: Any) -> int:
        data = self.take(peer, lane)
        buffer[: len(data)] = data
        return len(data)

    def take(self, peer: int, lane: int) -> bytes | bytearray:
        """The oldest message, or nothing if it has not all come."""
        if (peer, lane) not in self._receives:
            message = self._communicator.Improbe(peer, lane, self._status)
            if message is None:
                return b""
            data = bytearray(self._status.count)
            self._receives[peer, lane] = message.Irecv(data), data
        request, data = self._receives[peer, lane]
        if not request.Test():
            return b""
        del self._receives[peer, lane]
        return data

    def __del__(self) -> None:
        _orphans.extend(filter(None, [*self._sends.values(), self._receives]))


class MpiStore(native.Store):
    """What rank 0 sets reaches every rank, and what the others set reaches rank 0."""

    def __init__(self, transport: MpiTransport) -> None:
        super().__init__()
        self._transport = transport
        self._readers = range(1, transport.size()) if transport.rank() == 0 else range(1)
        self._values: dict[str | bytes, str] = {}

    def set(self, key: str | bytes, value: str | bytes) -> bool:
        for rank in self._readers:
            self._transport.post(rank, 0, f"{key!s}={value!s}".encode())
        return True

    def get(self, key: str | bytes) -> str:
        while (rank := self._transport.sender(0)) >= 0 and (entry := self._transport.take(rank, 0)):
            name, _, value = entry.decode().partition("=")
            self._values[name] = value
        return self._values.get(key, "")

    def remove(self, key: str | bytes) -> bool:
        """Each meeting has a store of its own, so other ranks' copies can do no harm."""
        self._values.pop(key, None)
        return True


def connect(rank: int | None, size: int | None, timeout: timedelta) -> MpiTransport:
    """The ranks of COMM_WORLD, once all have called this."""
    try:
        mpi = importlib.import_module("mpi4py.MPI")
    except (ImportError, RuntimeError) as error:  # The second, if it finds no MPI library.
        raise ImportError(
            "transport 'mpi' needs a working mpi4py, and so does mpirun unless RINGOPS_ADDRESS "
            f"is set: {error}"
        ) from error
    world = mpi.COMM_WORLD
    # Under a launcher that is not its own, MPI makes each process a world of one.
    if size is None and world.size == 1 and (job := find_job()) and job.size > 1:
        rank, size = job.rank, job.size
    if size is not None and (rank, size) != (world.rank, world.size):
        raise ValueError(
            f"this is rank {rank} of {size}, but MPI has rank {world.rank} of {world.size}; "
            "start the job with the mpirun of the MPI that mpi4py loads"
        )
    _communicators.append(_duplicate(world, timeout.total_seconds()))
    if len(_communicators) == 1:
        atexit.register(_discard_unread, mpi)
    return MpiTransport(mpi, _communicators[-1])


def _discard_unread(mpi: Any) -> None:
    """MPI wants every message received before it ends, even the news of a departure.

    UCX warns of each one left. The wait is short, since `python -m mpi4py` may be about to abort.
    """
    close_groups()
    if mpi.Is_finalized():
        return
    end, status = time.monotonic() + _FAREWELL_SECONDS, mpi.Status()
    for communicator, barrier in [(each, each.Ibarrier()) for each in _communicators]:
        _completes(barrier, end - time.monotonic())
        while message := communicator.Improbe(status=status):
            _completes(message.Irecv(bytearray(status.count)), end - time.monotonic())


def _duplicate(world: Any, timeout: float) -> Any:
    """A wait that is long brings a roll call, which tells who is missing."""
    copy, request = world.Idup()
    others = [rank for rank in range(world.size) if rank != world.rank]
    roll_call = not _completes(request, timeout / 2)
    if roll_call:
        _orphans.extend(world.Isend(b"", rank, _ROLL_CALL) for rank in others)
        if not _completes(request, timeout / 2):
            absent = [rank for rank in others if not world.Iprobe(rank, _ROLL_CALL)]
            raise _timed_out(absent or others, timeout)

    # The program must not find those messages among its own.
    callers = bytearray(world.size)
    if not _completes(copy.Iallgather(bytes([roll_call]), callers), timeout):
        raise _timed_out(others, timeout)
    for rank in others:
        if callers[rank] and not _completes(world.Irecv(bytearray(), rank, _ROLL_CALL), timeout):
            raise _timed_out([rank], timeout)
    return copy


def _completes(request: Any, seconds: float) -> bool:
    end = time.monotonic() + seconds
    _orphans.append(request)
    while not request.Test():
        if time.monotonic() > end:
            return False
        time.sleep(_POLL_SECONDS)
    _orphans.remove(request)
    return True


def _timed_out(ranks: list[int], timeout: float) -> CollectiveTimeout:
    names = f"rank{'s' * (len(ranks) > 1)} {', '.join(map(str, ranks))}"
    return CollectiveTimeout(f"the timeout passed: waited {timeout:g} s for {names} to join", ranks)
