"""A group's calls on Python objects. No other call unpickles what another rank sent."""

from collections.abc import Sequence
from typing import Any

import ringops_native as native
from ringops._member import Member
from ringops._messages import RECV, SEND, require_status
from ringops._moves import ALLGATHERV, ALLTOALLV, GATHERV, SCATTERV
from ringops._received import PICKLE, Status, as_object, as_objects, fill_status, pickled

_BROADCAST = native.broadcast_alloc, native.ibroadcast_alloc


class Objects(Member):
    def send_object(self, obj: object, dst: int, *, tag: int = 0, async_op: bool = False) -> Any:
        """Sends a pickle of `obj` to rank `dst`."""
        try:
            return self._call(SEND, async_op, (pickled(obj),), (dst, tag, PICKLE))
        except BaseException as error:
            self._refuse(error, message=True)

    def recv_object(
        self,
        src: int | None = None,
        *,
        tag: int | None = 0,
        status: Status | None = None,
        async_op: bool = False,
    ) -> Any:
        """Returns the oldest object from rank `src` with this tag. None is any, as in `recv`."""

        def take(received: native.Received) -> Any:
            if status is not None:
                fill_status(status, received)
            return as_object(self._expect(received, received.source, pickled=True))

        try:
            require_status(status)
            return self._call(RECV, async_op, (None,), (src, tag), None, take)
        except BaseException as error:
            self._refuse(error, message=True)

    def broadcast_object(self, obj: object = None, *, root: int = 0, async_op: bool = False) -> Any:
        """Returns the root's `obj`, or on the other ranks a copy of it."""

        def take(received: native.Received) -> Any:
            return as_object(self._expect(received, root, pickled=True))

        try:
            if root == self._rank:
                return self._call(_BROADCAST, async_op, (pickled(obj),), (root, PICKLE), obj)
            return self._call(_BROADCAST, async_op, (None,), (root,), None, take)
        except BaseException as error:
            self._refuse(error)

    def allgather_object(self, obj: object, *, async_op: bool = False) -> Any:
        """Returns a list of every rank's `obj`."""
        try:
            options = native.Algorithm.automatic, PICKLE
            return self._call(ALLGATHERV, async_op, (pickled(obj),), options, None, as_objects)
        except BaseException as error:
            self._refuse(error)

    def gather_object(self, obj: object, *, root: int = 0, async_op: bool = False) -> Any:
        """Returns a list of every rank's `obj` on the root, and None elsewhere."""
        try:
            convert = as_objects if root == self._rank else None
            return self._call(GATHERV, async_op, (pickled(obj),), (root, PICKLE), None, convert)
        except BaseException as error:
            self._refuse(error)

    def scatter_object(
        self, objects: Sequence[object] | None = None, *, root: int = 0, async_op: bool = False
    ) -> Any:
        """Returns `objects[rank]` of the root's. The other ranks pass None."""

        def take(received: native.Received) -> Any:
            return as_object(self._expect(received, root, pickled=True))

        try:
            blocks = self._one_each(objects) if root == self._rank else []
            return self._call(SCATTERV, async_op, (blocks,), (root, PICKLE), None, take)
        except BaseException as error:
            self._refuse(error)

    def alltoall_object(self, objects: Sequence[object], *, async_op: bool = False) -> Any:
        """Sends `objects[r]` to rank r, and returns a list whose item r came from rank r."""
        try:
            arrays = (self._one_each(objects),)
            return self._call(ALLTOALLV, async_op, arrays, (PICKLE,), None, as_objects)
        except BaseException as error:
            self._refuse(error)

    def _one_each(self, objects: Sequence[object] | None) -> list[Any]:
        if objects is None or len(objects) != self._size:
            count = "no" if objects is None else len(objects)
            raise ValueError(f"got {count} objects; expected {self._size}, one for each rank")
        return list(map(pickled, objects))
