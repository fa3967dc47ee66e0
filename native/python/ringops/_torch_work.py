"""The `Work` objects of the PyTorch backend, and the order in which its collectives run."""

import atexit
import contextlib
import functools
import sys
import threading
import weakref
from collections import deque
from collections.abc import Callable
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

from ringops._received import Status
from ringops._request import Request, when_done

_IDLE_SECONDS = 1.0

# Python can make only futures of objects. TorchScript can make one of a list of tensors.
_TYPED_FUTURE = """
def after(done: Future[int], tensors: List[Tensor]) -> List[Tensor]:
    torch.wait(done)
    return tensors

def typed(done: Future[int], tensors: List[Tensor]) -> Future[List[Tensor]]:
    return torch.jit.fork(after, done, tensors)
"""


class Work(dist.Work):  # type: ignore[misc]
    """A call that gives `tensors`."""

    def __init__(self, tensors: list[Tensor]) -> None:
        super().__init__()
        self._tensors = tensors

    def wait(self, timeout: timedelta | None = None) -> bool:
        """As in PyTorch, a timeout of zero is none, and one that passes is a RuntimeError."""
        seconds = timeout.total_seconds() if timeout else None
        if not self._wait(seconds):
            raise RuntimeError(f"the call timed out: it is not done after {seconds} s")
        return True

    def is_success(self) -> bool:
        return self.exception() is None

    def exception(self) -> BaseException | None:
        try:
            self._wait(0)
        except Exception as error:
            return error
        return None

    def result(self) -> list[Tensor]:
        self.wait()
        return self._tensors

    def synchronize(self) -> None:
        self.wait()

    def get_future(self) -> Any:
        # DDP would take the exception of `set_exception` for a result, so it is raised in `then`.
        future = self._ended().then(lambda _: self.result())
        # DDP's built-in FP16 hook insists on a typed future. The callbacks of one run on PyTorch's
        # own threads, in no fixed order, so a caller in Python does not get it.
        caller = sys._getframe().f_back
        from_python = caller is not None and "get_future" in caller.f_code.co_names
        if not from_python and [tensor.dtype for tensor in self._tensors] == [torch.float16]:
            return _script().typed(future, self._tensors)
        return future

    def _wait(self, seconds: float | None) -> bool:
        """Whether it is done by then. Raises what it failed with."""
        raise NotImplementedError

    def _ended(self) -> Any:
        """A future that gets None when the call has finished or failed."""
        raise NotImplementedError


@functools.cache
def _script() -> Any:
    return torch.jit.CompilationUnit(_TYPED_FUTURE)


class MessageWork(Work):
    """Sends or receives, which the library carries on by itself."""

    def __init__(self, tensors: list[Tensor], requests: list[Request], status: Status) -> None:
        super().__init__(tensors)
        self._requests, self._status = requests, status

    def is_completed(self) -> bool:
        """Raises a fault, since a loop that polls would otherwise go on to read the tensor."""
        return all(request.done() for request in self._requests) and self._wait(None)

    def source_rank(self) -> int:
        self.wait()
        return self._status.source

    _source_rank = source_rank

    def _wait(self, seconds: float | None) -> bool:
        try:
            for request in self._requests:
                request.wait(seconds)
        except TimeoutError:
            return False
        return True

    def _ended(self) -> Any:
        # Messages between two ranks keep their order, so the last ends last.
        future, last = torch.futures.Future(), self._requests[-1]._native
        last.begin_await()
        when_done(last, lambda: future.set_result(None))
        return future


class CollectiveWork(Work):
    """A collective, which is `body`: blocking calls of the group, and the arithmetic round them."""

    def __init__(self, tensors: list[Tensor], body: Callable[[], object], queue: "Queue") -> None:
        super().__init__(tensors)
        self._body: Callable[[], object] | None = body
        self._queue = queue
        self._error: BaseException | None = None
        self._unfinished = threading.Lock()
        self._unfinished.acquire()
        self._futures: list[Any] = []

    def is_completed(self) -> bool:
        return self._body is None

    def run(self) -> None:
        assert self._body is not None
        try:
            self._body()
        except BaseException as error:
            self._error = error
        self._body = None
        self._unfinished.release()
        self._complete_futures()

    def _wait(self, seconds: float | None) -> bool:
        if self._body is not None:
            if seconds is None:
                self._queue.help_with(self)
            if not self._unfinished.acquire(timeout=-1 if seconds is None else max(seconds, 0)):
                return False
            self._unfinished.release()
        if self._error is not None:
            raise self._error
        return True

    def _ended(self) -> Any:
        self._futures.append(future := torch.futures.Future())
        if self._body is None:
            self._complete_futures()
        return future

    def _complete_futures(self) -> None:
        with contextlib.suppress(IndexError):  # Another thread may be taking them too.
            while self._futures:
                self._futures.pop(0).set_result(None)


class Queue:
    """Runs a process group's collectives in order, on a thread that lasts while they keep coming.

    A future's callbacks run before the next collective, and a collective that one of them makes
    runs at once. So a hook such as PowerSGD's gives the same order on every rank, whenever it runs.
    """

    def __init__(self) -> None:
        self._changed = threading.Condition(threading.Lock())
        self._works: deque[CollectiveWork] = deque()
        self._runner: int | None = None  # The thread that is in a collective or its callbacks.
        self._thread: threading.Thread | None = None
        self._stopping = False
        _queues.add(self)

    def add(self, work: CollectiveWork, blocking: bool) -> None:
        if self._runner == threading.get_ident():
            return work.run()
        with self._changed:
            at_once = blocking and self._runner is None and not self._works
            if at_once:
                self._runner = threading.get_ident()
            else:
                self._works.append(work)
                if self._thread is None:
                    self._thread = threading.Thread(target=self._serve, name="ringops", daemon=True)
                    self._thread.start()
                self._changed.notify()
        if at_once:
            self._run(work)
        return None

    def help_with(self, work: CollectiveWork) -> None:
        """Runs it on this thread if it is next, which is quicker than waiting for the other."""
        with self._changed:
            if self._runner is not None or not self._works or self._works[0] is not work:
                return
            self._runner = threading.get_ident()
            self._works.popleft()
        self._run(work)

    def stop(self, seconds: float | None) -> None:
        """Waits for what is queued, and for the thread to end."""
        with self._changed:
            self._stopping, thread = True, self._thread
            self._changed.notify()
        if thread is not None and self._runner != threading.get_ident():
            thread.join(seconds)

    def _run(self, work: CollectiveWork) -> None:
        try:
            work.run()
        finally:
            with self._changed:
                self._runner = None
                if self._works or self._stopping:
                    self._changed.notify()

    def _serve(self) -> None:
        while work := self._next():
            self._run(work)
            del work  # Its tensors must not outlast it by this thread's next wait.

    def _next(self) -> CollectiveWork | None:
        with self._changed:
            while self._runner is not None or not self._works:
                idle = (self._stopping and not self._works) or not self._changed.wait(_IDLE_SECONDS)
                if idle and not self._works:
                    self._thread = None
                    return None
            self._runner = threading.get_ident()
            return self._works.popleft()


_queues: weakref.WeakSet[Queue] = weakref.WeakSet()


# A thread that is inside PyTorch when Python ends aborts the process.
@atexit.register
def _stop_queues() -> None:
    for queue in list(_queues):
        queue.stop(_IDLE_SECONDS)
