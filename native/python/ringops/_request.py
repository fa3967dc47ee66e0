"""Calls that go on after they have returned."""

import _thread
import contextlib
import itertools
import math
import os
from collections.abc import Callable, Generator
from datetime import timedelta
from typing import Any

import ringops_native as native
from ringops._errors import reraise

_LINGER = timedelta(milliseconds=50)
_LONGEST_SECONDS = 1e9


class Request:
    """A call made with `async_op=True`.

    The call goes on by itself, and keeps its arrays even if the request is dropped. Leave them
    alone until it is done. `await request` is `request.wait()` for asyncio.
    """

    __slots__ = ("__weakref__", "_kept", "_native", "_pending", "_result")
    _native: native.Request
    _result: Any
    _kept: object  # The group and any other arrays, until the call is known to be done.
    _pending: "Pending | None"

    def wait(self, timeout: float | None = None) -> Any:
        """Returns what the blocking call would have, or raises what it would have.

        If the call is not done after `timeout` seconds, this raises TimeoutError and it goes on.
        """
        try:
            if timeout is None:
                self._native.wait()
            elif not self._native.wait_for(_limit(timeout)):
                raise TimeoutError(f"the request is not done after {timeout} s")
        except BaseException as error:
            reraise(error if self._pending is None else self._pending.cause_of(error))
        if (pending := self._pending) is not None:
            self._result = pending.finish(self._native, self._result)
            self._pending = None
        self._kept = None
        return self._result

    def done(self) -> bool:
        """Whether the call has finished or failed, so that `wait` would not block."""
        if not self._native.done():
            return False
        if (pending := self._pending) is not None:
            pending.settle()
        return True

    def __await__(self) -> Generator[Any, None, Any]:
        import asyncio  # Slow to import, and whoever awaits has done so.

        if not self._native.done():
            loop, event = asyncio.get_running_loop(), asyncio.Event()

            def wake() -> None:
                with contextlib.suppress(RuntimeError):  # The loop has closed since.
                    loop.call_soon_threadsafe(event.set)

            self._native.begin_await()
            try:
                when_done(self._native, wake)
                yield from event.wait().__await__()
            finally:
                self._native.end_await()
        return self.wait()

    def __del__(self) -> None:
        if self._kept is not None:
            with contextlib.suppress(RuntimeError):  # In a forked child, nothing goes on.
                _keep_until_done(self._native, (self._kept, self._result), self._pending)

    def __repr__(self) -> str:
        return f"<ringops.Request {'done' if self._native.done() else 'pending'}>"


def request_for(
    started: native.Request, kept: object, result: Any, pending: "Pending | None" = None
) -> Request:
    """A function, since CPython takes twice as long over a class with an `__init__`."""
    request = Request()
    request._native = started
    request._kept = kept
    request._result = result
    request._pending = pending
    return request


class Pending:
    """What Python has yet to do for a call: the end of its loans, and making its result."""

    def __init__(
        self,
        settle: Callable[[], None] | None,
        convert: Callable[[Any], Any] | None,
        errors: list[BaseException] | None,
        fetch: Callable[[native.Request], Any] = native.Request.received,
    ) -> None:
        self._settle, self._convert, self._errors, self._fetch = settle, convert, errors, fetch

    def settle(self) -> None:
        if self._settle is not None:
            self._settle()
            self._settle = None

    def finish(self, request: native.Request, result: Any) -> Any:
        self.settle()
        return result if self._convert is None else self._convert(self._fetch(request))

    def cause_of(self, error: BaseException) -> BaseException:
        """A reduction function's exception, if that is what ended the call."""
        return self._errors[0] if self._errors and isinstance(error, native.Cancelled) else error


def _limit(seconds: float) -> timedelta:
    if math.isnan(seconds):
        raise ValueError("timeout is nan; expected a number of seconds, or None")
    return timedelta(seconds=float(min(max(seconds, 0), _LONGEST_SECONDS)))


def _keep_until_done(request: native.Request, kept: object, pending: Pending | None) -> None:
    def release(_kept: object = kept) -> None:
        if pending is not None:
            pending.settle()

    if request.done():
        release()
    else:
        when_done(request, release)


class _Watcher:
    """A thread that lasts while there are requests to watch. A finaliser may call `add`."""

    def __init__(self) -> None:
        self.reset()
        os.register_at_fork(after_in_child=self.reset)

    def reset(self) -> None:
        self._queue = native.CompletionQueue()
        self._callbacks: dict[int, Callable[[], None]] = {}
        self._tokens = itertools.count()
        self._running = _thread.allocate_lock()

    def add(self, request: native.Request, callback: Callable[[], None]) -> None:
        """Calls `callback`, on the watcher's thread, when the request is done."""
        token = next(self._tokens)
        self._callbacks[token] = callback
        self._queue.add(request, token)
        self._start()

    def _start(self) -> None:
        if self._running.acquire(blocking=False):
            _thread.start_new_thread(self._run, ())

    def _run(self) -> None:
        try:
            while (token := self._queue.next(_LINGER)) is not None or self._callbacks:
                if token is not None:
                    self._callbacks.pop(token)()
        finally:
            self._running.release()
            if self._callbacks:
                self._start()


when_done = _Watcher().add
