"""A group's collectives that move arrays."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy import ndarray

import ringops_native as native
from ringops._arrays import Array, empty
from ringops._crossing import PLAIN_DTYPES, source, target
from ringops._member import Member
from ringops._received import as_blocks, as_like, as_sent, kind_of
from ringops._reductions import route_named
from ringops._request import request_for

_ALLGATHER = _allgather, _iallgather = native.allgather, native.iallgather
_ALLGATHER_MANY = native.allgather_many, native.iallgather_many
_BROADCAST = _broadcast, _ibroadcast = native.broadcast, native.ibroadcast
_GATHER = native.gather, native.igather
_SCATTER = native.scatter_alloc, native.iscatter_alloc
_ALLTOALL = native.alltoall, native.ialltoall
ALLGATHERV = native.allgatherv_alloc, native.iallgatherv_alloc
ALLTOALLV = native.alltoallv_alloc, native.ialltoallv_alloc
GATHERV = native.gatherv_alloc, native.igatherv_alloc
SCATTERV = native.scatterv_alloc, native.iscatterv_alloc


class Moves(Member):
    def allgather(
        self,
        x: Array | list[Array],
        *,
        out: Array | None = None,
        algorithm: str = "auto",
        async_op: bool = False,
    ) -> Any:
        """Returns every rank's `x`, stacked in rank order into shape (size, *x.shape).

        A list of K arrays of one shape and dtype gives (size, K, *shape).
        """
        try:
            if type(x) is ndarray and algorithm == "auto":
                dtype = x.dtype
                if out is None:
                    out = np.empty((self._size, *x.shape), dtype)
                if (
                    type(out) is ndarray
                    and dtype in PLAIN_DTYPES
                    and out.dtype is dtype
                    and x.flags.aligned
                    and out.flags.aligned
                ):
                    if async_op:
                        return request_for(_iallgather(self._context, x, out), (self, x), out)
                    _allgather(self._context, x, out)
                    return out
            options = (route_named(algorithm),)
            if not isinstance(x, (list, tuple)):
                x = source(x, "x")
                out = empty(x, (self._size, *x.shape)) if out is None else out
                return self._call(_ALLGATHER, async_op, (x, target(out, "out")), options, out)
            if not (inputs := [source(array, "each input") for array in x]):
                raise ValueError("allgather needs at least one input")
            out = empty(inputs[0], (self._size, len(x), *inputs[0].shape)) if out is None else out
            return self._call(_ALLGATHER_MANY, async_op, (inputs, target(out, "out")), options, out)
        except BaseException as error:
            self._refuse(error)

    def broadcast(
        self, x: Array, *, root: int = 0, algorithm: str = "auto", async_op: bool = False
    ) -> Any:
        """Replaces `x` by the root's, and returns it."""
        try:
            plain = type(x) is ndarray and x.dtype in PLAIN_DTYPES and x.flags.aligned
            if plain and algorithm == "auto":
                if async_op:
                    return request_for(_ibroadcast(self._context, x, root), self, x)
                _broadcast(self._context, x, root)
                return x
            data = (source if root == self._rank else target)(x, "x")
            return self._call(_BROADCAST, async_op, (data,), (root, route_named(algorithm)), x)
        except BaseException as error:
            self._refuse(error)

    def gather(
        self,
        x: Array,
        *,
        root: int = 0,
        out: Array | None = None,
        algorithm: str = "auto",
        async_op: bool = False,
    ) -> Any:
        """Returns every rank's `x` on the root, with shape (size, *x.shape), and None elsewhere."""
        try:
            route_named(algorithm)
            x = source(x, "x")
            if root != self._rank:
                return self._call(_GATHER, async_op, (x, None), (root,))
            out = empty(x, (self._size, *x.shape)) if out is None else out
            return self._call(_GATHER, async_op, (x, target(out, "out")), (root,), out)
        except BaseException as error:
            self._refuse(error)

    def scatter(
        self,
        x: Array | None,
        *,
        root: int = 0,
        out: Array | None = None,
        algorithm: str = "auto",
        async_op: bool = False,
    ) -> Any:
        """Returns `x[rank]` of the root's `x`. The other ranks pass None."""
        try:
            route_named(algorithm)
            if root != self._rank and out is None:
                return self._call(_SCATTER, async_op, (None, None), (root,), None, as_sent)
            x = source(x, "the root's x") if root == self._rank else None
            out = empty(x, x.shape[1:]) if x is not None and out is None else out
            arrays, kind = (x, target(out, "out")), 0 if x is None else kind_of(x)
            return self._call(_SCATTER, async_op, arrays, (root,), out, kind=kind)
        except BaseException as error:
            self._refuse(error)

    def alltoall(
        self, x: Array, *, out: Array | None = None, algorithm: str = "auto", async_op: bool = False
    ) -> Any:
        """Sends `x[r]` to rank r, and returns an array whose row r came from rank r."""
        try:
            route_named(algorithm)
            x = source(x, "x")
            out = empty(x, x.shape) if out is None else out
            return self._call(_ALLTOALL, async_op, (x, target(out, "out")), (), out)
        except BaseException as error:
            self._refuse(error)

    def allgatherv(self, x: Array, *, algorithm: str = "auto", async_op: bool = False) -> Any:
        """Returns a list of every rank's `x`. They may differ in the length of the first axis."""
        try:
            x, options = source(x, "x"), (route_named(algorithm),)
            convert = functools.partial(as_blocks, x)
            return self._call(ALLGATHERV, async_op, (x,), options, None, convert)
        except BaseException as error:
            self._refuse(error)

    def gatherv(self, x: Array, *, root: int = 0, async_op: bool = False) -> Any:
        """As `allgatherv` on the root. The other ranks get None."""
        try:
            x = source(x, "x")
            convert = functools.partial(as_blocks, x) if root == self._rank else None
            return self._call(GATHERV, async_op, (x,), (root,), None, convert)
        except BaseException as error:
            self._refuse(error)

    def scatterv(
        self, blocks: Sequence[Array] | None, *, root: int = 0, async_op: bool = False
    ) -> Any:
        """Returns `blocks[rank]` of the root's, which may differ in the length of the first axis.

        The other ranks pass None.
        """
        try:
            if root == self._rank and blocks is None:
                raise TypeError("the root's blocks must be a list of arrays, not None")
            given = blocks if root == self._rank and blocks is not None else ()
            inputs = [source(block, "each block") for block in given]

            def convert(received: native.Received) -> Array:
                if inputs:
                    return as_like(inputs[0], received)
                return as_sent(self._expect(received, root, pickled=False))

            kind = kind_of(inputs[0]) if inputs else 0
            return self._call(SCATTERV, async_op, (inputs,), (root,), None, convert, kind=kind)
        except BaseException as error:
            self._refuse(error)

    def alltoallv(
        self, blocks: Sequence[Array], *, algorithm: str = "auto", async_op: bool = False
    ) -> Any:
        """Sends `blocks[r]` to rank r, and returns a list whose item r came from rank r.

        The blocks may differ in the length of the first axis.
        """
        try:
            route_named(algorithm)
            inputs = [source(block, "each block") for block in blocks]

            def convert(received: native.Received) -> list[Array]:
                return as_blocks(inputs[0], received)

            return self._call(ALLTOALLV, async_op, (inputs,), (), None, convert)
        except BaseException as error:
            self._refuse(error)
