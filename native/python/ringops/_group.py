"""A group of processes, and its collectives.

Calls on NumPy arrays first try the bindings directly. Those refuse an array that is not plain
before the library sees anything, so such a call can safely start again on the general path.
"""

import atexit
import functools
import weakref
from collections.abc import Sequence
from typing import NoReturn, Self, TypeAlias

import numpy as np
from numpy import ndarray

import ringops_native as native
from ringops._arrays import Array, empty
from ringops._crossing import compute, direct, is_plain, move, source, target
from ringops._custom import ReductionFunction, reducer_for
from ringops._errors import reraise
from ringops._scattered import describe_row, empty_row, require_row_shape

Op: TypeAlias = str | ReductionFunction

_LONGEST_REASON = 1000
_REDUCERS: dict[object, native.Reducer] = {
    op.name: native.Reducer(op) for op in native.ReduceOp if op != native.ReduceOp.custom
}
_route = functools.cache(native.algorithm_named)
_allreduce, _allgather, _broadcast = native.allreduce, native.allgather, native.broadcast


def _reducer(op: Op, x: Array) -> native.Reducer:
    if isinstance(op, str):
        return _REDUCERS.get(op) or native.Reducer(native.reduce_op_named(op))
    if isinstance(op, ReductionFunction):
        return reducer_for(op, x)
    raise TypeError(f"op must be a name or a ReductionFunction, not {op!r}")


class Group:
    """This process's membership of a group, from `ringops.init` or `ringops.spawn`.

    Every rank makes the same collective calls in the same order, one at a time. `algorithm="ring"`
    forces the ring, on every call that has one.
    """

    def __init__(self, context: native.Context) -> None:
        self._context = context
        self._rank = context.rank()
        self._size = context.size()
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

    def allreduce(self, x: Array, op: Op = "sum", *, algorithm: str = "auto") -> Array:
        """Replaces `x` by its elementwise reduction over all ranks, and returns it.

        `op` is "sum", "product", "min", "max", "mean" or a `ReductionFunction`.
        """
        try:
            if type(x) is ndarray and algorithm == "auto" and op in _REDUCERS:
                try:
                    _allreduce(self._context, x, _REDUCERS[op])
                    return x
                except (TypeError, ValueError):
                    if is_plain(x):
                        raise
            data = target(x, "x")
            options = _reducer(op, data), _route(algorithm)
            compute(native.allreduce, self._context, (data,), *options)
        except BaseException as error:
            self._give_up(error)
        return x

    def reduce_scatter(
        self, x: Array, op: Op = "sum", *, out: Array | None = None, algorithm: str = "auto"
    ) -> Array:
        """Reduces `x` over all ranks, and returns this rank's equal share of the first axis."""
        try:
            x = source(x, "x")
            if out is None:
                out = empty(x, (len(x) // self._size, *x.shape[1:]) if x.ndim else ())
            options = _reducer(op, x), _route(algorithm)
            direct(compute, native.reduce_scatter, self._context, (x, target(out, "out")), *options)
        except BaseException as error:
            self._give_up(error)
        return out

    def reduce(
        self, x: Array, op: Op = "sum", *, root: int = 0, algorithm: str = "auto"
    ) -> Array | None:
        """Replaces the root's `x` by the reduction over all ranks. Returns it there, else None."""
        try:
            data = (target if root == self._rank else source)(x, "x")
            result = data if root == self._rank else None
            options = root, _reducer(op, data), _route(algorithm)
            direct(compute, native.reduce_to_root, self._context, (data, result), *options)
        except BaseException as error:
            self._give_up(error)
        return None if result is None else x

    def allgather(
        self, x: Array | list[Array], *, out: Array | None = None, algorithm: str = "auto"
    ) -> Array:
        """Returns every rank's `x`, stacked in rank order into shape (size, *x.shape).

        A list of K arrays of one shape and dtype gives (size, K, *shape).
        """
        try:
            if type(x) is ndarray and algorithm == "auto":
                if out is None:
                    out = np.empty((self._size, *x.shape), x.dtype)
                if type(out) is ndarray:
                    try:
                        _allgather(self._context, x, out)
                        return out
                    except (TypeError, ValueError):
                        if is_plain(x, out):
                            raise
            return self._gather_any(x, out, _route(algorithm))
        except BaseException as error:
            self._give_up(error)

    def _gather_any(self, x: Array, out: Array | None, route: native.Algorithm) -> Array:
        if not isinstance(x, (list, tuple)):
            x = source(x, "x")
            out = empty(x, (self._size, *x.shape)) if out is None else out
            move(native.allgather, self._context, (x, target(out, "out")), route)
            return out
        if not (inputs := [source(array, "each input") for array in x]):
            raise ValueError("allgather needs at least one input")
        out = empty(inputs[0], (self._size, len(x), *inputs[0].shape)) if out is None else out
        move(native.allgather_many, self._context, (inputs, target(out, "out")), route)
        return out

    def broadcast(self, x: Array, *, root: int = 0, algorithm: str = "auto") -> Array:
        """Replaces `x` by the root's, and returns it."""
        try:
            if type(x) is ndarray and algorithm == "auto":
                try:
                    _broadcast(self._context, x, root)
                    return x
                except (TypeError, ValueError):
                    if is_plain(x):
                        raise
            options = root, _route(algorithm)
            data = (source if root == self._rank else target)(x, "x")
            move(native.broadcast, self._context, (data,), *options)
        except BaseException as error:
            self._give_up(error)
        return x

    def gather(
        self, x: Array, *, root: int = 0, out: Array | None = None, algorithm: str = "auto"
    ) -> Array | None:
        """Returns every rank's `x` on the root, with shape (size, *x.shape), and None elsewhere."""
        try:
            _route(algorithm)
            x = source(x, "x")
            if root != self._rank:
                return direct(move, native.gather, self._context, (x, None), root)
            out = empty(x, (self._size, *x.shape)) if out is None else out
            direct(move, native.gather, self._context, (x, target(out, "out")), root)
        except BaseException as error:
            self._give_up(error)
        return out

    def scatter(
        self, x: Array | None, *, root: int = 0, out: Array | None = None, algorithm: str = "auto"
    ) -> Array:
        """Returns `x[rank]` of the root's `x`. The other ranks pass None."""
        try:
            _route(algorithm)
            x = source(x, "the root's x") if root == self._rank else None
            row = "" if x is None else describe_row(x, self._size)
            row = native.announce_scatter(self._context, row, root)
            if out is None:
                out = empty_row(row) if x is None else empty(x, x.shape[1:])
            require_row_shape(result := target(out, "out"), row)
            direct(move, native.scatter, self._context, (x, result), root)
        except BaseException as error:
            self._give_up(error)
        return out

    def alltoall(self, x: Array, *, out: Array | None = None, algorithm: str = "auto") -> Array:
        """Sends `x[r]` to rank r, and returns an array whose row r came from rank r."""
        try:
            _route(algorithm)
            x = source(x, "x")
            out = empty(x, x.shape) if out is None else out
            direct(move, native.alltoall, self._context, (x, target(out, "out")))
        except BaseException as error:
            self._give_up(error)
        return out

    def allgatherv(self, x: Array, *, algorithm: str = "auto") -> list[Array]:
        """Returns a list of every rank's `x`. They may differ in the length of the first axis."""
        try:
            x, route = source(x, "x"), _route(algorithm)
            lengths = move(native.allgatherv_lengths, self._context, (x,))
            outputs = [empty(x, (length, *x.shape[1:])) for length in lengths]
            move(native.allgatherv, self._context, (x, outputs), route)
        except BaseException as error:
            self._give_up(error)
        return outputs

    def alltoallv(self, blocks: Sequence[Array], *, algorithm: str = "auto") -> list[Array]:
        """Sends `blocks[r]` to rank r, and returns a list whose item r came from rank r.

        The blocks may differ in the length of the first axis.
        """
        try:
            _route(algorithm)
            inputs = [source(block, "each block") for block in blocks]
            lengths = move(native.alltoallv_lengths, self._context, (inputs,))
            outputs = [empty(inputs[0], (length, *inputs[0].shape[1:])) for length in lengths]
            move(native.alltoallv, self._context, (inputs, outputs))
        except BaseException as error:
            self._give_up(error)
        return outputs

    def send(self, x: Array, dst: int, *, tag: int = 0) -> None:
        """Sends `x` to rank `dst`, and returns when `x` may be changed."""
        try:
            if type(x) is ndarray:
                try:
                    native.send(self._context, x, dst, tag)
                    return
                except (TypeError, ValueError):
                    if is_plain(x):
                        raise
            move(native.send, self._context, (source(x, "x"),), dst, tag)
        except BaseException as error:
            self._give_up(error)

    def recv(self, out: Array, src: int, *, tag: int = 0) -> Array:
        """Fills `out` with the oldest message from rank `src` that has this tag, and returns it."""
        try:
            if type(out) is ndarray:
                try:
                    native.recv(self._context, out, src, tag)
                    return out
                except (TypeError, ValueError):
                    if is_plain(out):
                        raise
            move(native.recv, self._context, (target(out, "out"),), src, tag)
        except BaseException as error:
            self._give_up(error)
        return out

    def split(self, color: int | None, key: int = 0) -> "Group | None":
        """Returns the group of the ranks that passed this `color`, ordered by `key`, then by rank.

        A rank whose color is None joins no group, and gets None.
        """
        try:
            context = self._context.split(color, key)
        except BaseException as error:
            self._give_up(error)
        return None if context is None else Group(context)

    def barrier(self, *, algorithm: str = "auto") -> None:
        """Returns when every rank has called it."""
        try:
            native.barrier(self._context, _route(algorithm))
        except BaseException as error:
            self._give_up(error)

    def close(self) -> None:
        """Leaves the group. Ranks that are still finishing the last collective are unaffected."""
        self._context.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if isinstance(error, Exception):
            self._context.abandon(_reason(error))
        self.close()

    def __repr__(self) -> str:
        return f"<ringops.Group rank {self._rank} of {self._size}>"

    def _give_up(self, error: BaseException) -> NoReturn:
        """Tells the other ranks not to wait for this one, and raises."""
        self._context.abandon(_reason(error))
        reraise(error)


def _reason(error: BaseException) -> str:
    """Text that any rank can be sent and can print, whatever the exception holds."""
    reason = f"{type(error).__name__}: {error}".removesuffix(": ")[:_LONGEST_REASON]
    return reason.encode(errors="backslashreplace").decode()


_groups: weakref.WeakSet[Group] = weakref.WeakSet()


# A process can linger after its program ends: MPI_Finalize waits for the ranks that wait for it.
@atexit.register
def close_groups() -> None:
    native.set_interrupt_hook(None)  # A daemon thread may still be waiting.
    for group in list(_groups):
        group.close()
