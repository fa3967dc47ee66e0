"""A group of processes, and its collectives."""

import functools
from typing import NoReturn, Self

import ringops_native as native
from ringops._arrays import Array, adopt, empty
from ringops._calls import call
from ringops._custom import ReductionFunction, allreduce_with
from ringops._errors import reraise

_op_named = functools.cache(native.reduce_op_named)
_algorithm_named = functools.cache(native.algorithm_named)


class Group:
    """This process's membership of a group, from `ringops.init` or `ringops.spawn`.

    Every rank makes the same collective calls in the same order, one at a time.
    """

    def __init__(self, context: native.Context) -> None:
        self._context = context
        self._rank = context.rank()
        self._size = context.size()

    @property
    def rank(self) -> int:
        """This process's place in the group, from 0."""
        return self._rank

    @property
    def size(self) -> int:
        """How many processes the group has."""
        return self._size

    def allgather(
        self, x: Array | list[Array], *, out: Array | None = None, algorithm: str = "auto"
    ) -> Array:
        """Returns every rank's `x`, stacked in rank order into shape (size, *x.shape).

        A list of K arrays of one shape and dtype gives (size, K, *shape).
        """
        try:
            route = _algorithm_named(algorithm)
            if isinstance(x, (list, tuple)):
                return self._allgather_many(x, out, route)
            x = adopt(x, "x")
            if out is None:
                out = empty(x, (self._size, *x.shape))
            call(native.allgather, (self._context, x), (adopt(out, "out"),), route)
        except BaseException as error:
            self._give_up(error)
        return out

    def allreduce(
        self, x: Array, op: str | ReductionFunction = "sum", *, algorithm: str = "auto"
    ) -> Array:
        """Replaces `x` by its elementwise reduction over all ranks, and returns it.

        `op` is "sum", "product", "min", "max", "mean" or a `ReductionFunction`.
        """
        try:
            route = _algorithm_named(algorithm)
            if isinstance(op, str):
                call(native.allreduce, (self._context,), (adopt(x, "x"),), _op_named(op), route)
            elif isinstance(op, ReductionFunction):
                allreduce_with(self._context, adopt(x, "x"), op)
            else:
                raise TypeError(f"op must be a name or a ReductionFunction, not {op!r}")
        except BaseException as error:
            self._give_up(error)
        return x

    def barrier(self) -> None:
        """Returns when every rank has called it."""
        try:
            native.barrier(self._context)
        except BaseException as error:
            self._give_up(error)

    def close(self) -> None:
        """Leaves the group. Ranks that are still finishing the last collective are unaffected."""
        self._context.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<ringops.Group rank {self._rank} of {self._size}>"

    def _allgather_many(
        self, arrays: list[Array] | tuple[Array, ...], out: Array | None, route: native.Algorithm
    ) -> Array:
        inputs = [adopt(array, "each input") for array in arrays]
        if out is None and inputs:
            out = empty(inputs[0], (self._size, len(inputs), *inputs[0].shape))
        elif out is None:
            raise ValueError("allgather needs at least one input")
        call(native.allgather_many, (self._context, inputs), (adopt(out, "out"),), route)
        return out

    def _give_up(self, error: BaseException) -> NoReturn:
        """Tells the other ranks not to wait for this one, and raises."""
        self._context.abandon(str(error) or type(error).__name__)
        reraise(error)
