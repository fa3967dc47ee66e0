"""A group's messages from one rank to another."""

from collections.abc import Callable
from typing import Any

from numpy import ndarray

import ringops_native as native
from ringops._arrays import Array
from ringops._crossing import PLAIN_DTYPES, are_plain, source, target
from ringops._member import Member
from ringops._received import Status, as_sent, fill_status, kind_of
from ringops._request import request_for

SEND = _send, _isend = native.send, native.isend
RECV = native.recv_any, native.irecv
_SENDRECV = _sendrecv, _ = native.sendrecv, native.isendrecv
_recv, _irecv = native.recv, native.irecv


class Messages(Member):
    def send(self, x: Array, dst: int, *, tag: int = 0, async_op: bool = False) -> Any:
        """Sends `x` to rank `dst`, and returns when `x` may be changed."""
        try:
            if type(x) is ndarray and x.dtype in PLAIN_DTYPES and x.flags.aligned:
                if async_op:
                    return request_for(_isend(self._context, x, dst, tag), (self, x), None)
                return _send(self._context, x, dst, tag)
            x = source(x, "x")
            return self._call(SEND, async_op, (x,), (dst, tag), kind=kind_of(x))
        except BaseException as error:
            self._refuse(error, message=True)

    def recv(
        self,
        out: Array | None = None,
        src: int | None = None,
        *,
        tag: int | None = 0,
        status: Status | None = None,
        async_op: bool = False,
    ) -> Any:
        """Fills `out` with the oldest message from rank `src` that has this tag, and returns it.

        With no `out`, it returns a new array. None is any rank or any tag, and `status` is then
        told which it was.
        """
        try:
            if (
                type(out) is ndarray
                and status is None
                and out.dtype in PLAIN_DTYPES
                and out.flags.aligned
            ):
                if async_op:
                    return request_for(_irecv(self._context, out, src, tag), self, out)
                if src is not None and tag is not None:
                    _recv(self._context, out, src, tag)
                    return out
            arrays = (None if out is None else target(out, "out"),)
            return self._call(RECV, async_op, arrays, (src, tag), out, self._taker(out, status))
        except BaseException as error:
            self._refuse(error, message=True)

    def sendrecv(
        self,
        x: Array,
        dst: int,
        out: Array | None = None,
        src: int | None = None,
        *,
        send_tag: int = 0,
        recv_tag: int | None = 0,
        status: Status | None = None,
        async_op: bool = False,
    ) -> Any:
        """A `send` and a `recv` at once, with the result of the `recv`. `out` may be `x`."""
        try:
            plain = type(x) is ndarray is type(out) and are_plain((x, out), async_op)
            if plain and status is None and not async_op:
                _sendrecv(self._context, x, out, dst, send_tag, src, recv_tag)
                return out
            x = source(x, "x")
            arrays = x, None if out is None else target(out, "out")
            options, convert = (dst, send_tag, src, recv_tag), self._taker(out, status)
            return self._call(_SENDRECV, async_op, arrays, options, out, convert, kind=kind_of(x))
        except BaseException as error:
            self._refuse(error, message=True)

    def probe(
        self, src: int | None = None, *, tag: int | None = 0, block: bool = True
    ) -> Status | None:
        """Waits for the message that `recv` would take, and describes it without taking it.

        With `block=False` it returns None if there is none yet.
        """
        try:
            received = native.probe(self._context, src, tag, block)
        except BaseException as error:
            self._refuse(error, message=True)
        return None if received is None else fill_status(Status(), received)

    def _taker(
        self, out: Array | None, status: Status | None
    ) -> Callable[[native.Received], Array] | None:
        """What makes the result of a receive, if that is more than `out`."""
        require_status(status)
        if out is not None and status is None:
            return None

        def take(received: native.Received) -> Array:
            if status is not None:
                fill_status(status, received)
            if out is not None:
                return out
            return as_sent(self._expect(received, received.source, pickled=False))

        return take


def require_status(status: object) -> None:
    if status is not None and not isinstance(status, Status):
        raise TypeError(f"status must be a ringops.Status, not {type(status).__name__}")
