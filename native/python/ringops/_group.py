"""A group of processes."""

import atexit
import weakref
from typing import Any, Self

import ringops_native as native
from ringops._member import reason_for
from ringops._messages import Messages
from ringops._moves import Moves
from ringops._objects import Objects
from ringops._reductions import Reductions, route_named
from ringops._request import Pending, request_for


class Group(Reductions, Moves, Messages, Objects):
    """This process's membership of a group, from `ringops.init` or `ringops.spawn`.

    Every rank makes the same collective calls in the same order. `algorithm="ring"` forces the
    ring, on every call that has one. With `async_op=True` a call returns a `Request` at once.
    """

    def __init__(self, context: native.Context) -> None:
        super().__init__(context)
        _groups.add(self)

    @property
    def rank(self) -> int:
        """This process's place in the group, from 0."""
        return self._rank

    @property
    def size(self) -> int:
        """How many processes the group has."""
        return self._size

    def transport_to(self, rank: int) -> str:
        """What carries data to that rank: "shm", "tcp", "mpi" or "self"."""
        return self._context.transport_to(rank)

    def split(self, color: int | None, key: int = 0, *, async_op: bool = False) -> Any:
        """Returns the group of the ranks that passed this `color`, ordered by `key`, then by rank.

        A rank whose color is None joins no group, and gets None.
        """
        try:
            if async_op:
                pending = Pending(None, _group_of, None, native.Request.context)
                return request_for(native.isplit(self._context, color, key), self, None, pending)
            return _group_of(self._context.split(color, key))
        except BaseException as error:
            self._refuse(error)

    def barrier(self, *, algorithm: str = "auto", async_op: bool = False) -> Any:
        """Returns when every rank has called it."""
        try:
            if async_op:
                return request_for(
                    native.ibarrier(self._context, route_named(algorithm)), self, None
                )
            return native.barrier(self._context, route_named(algorithm))
        except BaseException as error:
            self._refuse(error)

    def close(self) -> None:
        """Leaves the group. Ranks that are still finishing the last collective are unaffected.

        Sends that were started are finished first, unless they stall. Other requests fail.
        """
        self._context.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if isinstance(error, Exception):
            self._context.abandon(reason_for(error))
        self.close()

    def __repr__(self) -> str:
        return f"<ringops.Group rank {self._rank} of {self._size}>"


def _group_of(context: native.Context | None) -> Group | None:
    return None if context is None else Group(context)


_groups: weakref.WeakSet[Group] = weakref.WeakSet()


# A process can linger after its program ends: MPI_Finalize waits for the ranks that wait for it.
@atexit.register
def close_groups() -> None:
    # A daemon thread may still be waiting.
    native.set_interrupt_hook(None)
    native.set_thread_count_hook(None)
    for group in list(_groups):
        group.close()
