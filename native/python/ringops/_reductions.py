"""A group's collectives that reduce."""

import functools
from typing import Any, TypeAlias

import numpy as np
from numpy import ndarray

import ringops_native as native
from ringops._arrays import Array, empty
from ringops._crossing import PLAIN_DTYPES, Arrays, source, target
from ringops._custom import ReductionFunction, reducer_for
from ringops._errors import checked_integer
from ringops._member import Forms, Member
from ringops._numbers import RECORD_BYTES, is_number, record_of, reduce_records
from ringops._request import request_for

Op: TypeAlias = str | ReductionFunction

route_named = functools.cache(native.algorithm_named)

_REDUCERS: dict[object, native.Reducer] = {
    op.name: native.Reducer(op) for op in native.ReduceOp if op != native.ReduceOp.custom
}
_ALLREDUCE = _allreduce, _iallreduce = native.allreduce, native.iallreduce
_ALLREDUCE_INTO = native.allreduce_into, native.iallreduce_into
_REDUCE_SCATTER = native.reduce_scatter, native.ireduce_scatter
_REDUCE = native.reduce_to_root, native.ireduce_to_root
_SCAN = native.scan, native.iscan
_ALLGATHER = native.allgather, native.iallgather


class Reductions(Member):
    def allreduce(
        self,
        x: Array,
        op: Op = "sum",
        *,
        out: Array | None = None,
        algorithm: str = "auto",
        async_op: bool = False,
    ) -> Any:
        """Puts the elementwise reduction over all ranks in `out`, by default `x`, and returns that.

        `op` is "sum", "product", "min", "max", "mean", "logical_" or "bitwise_" and then "and",
        "or" or "xor", or a `ReductionFunction`. For a number, the result is a new one.
        """
        try:
            if (
                type(x) is ndarray
                and out is None
                and algorithm == "auto"
                and op in _REDUCERS
                and x.dtype in PLAIN_DTYPES
                and x.flags.aligned
            ):
                if async_op:
                    return request_for(_iallreduce(self._context, x, _REDUCERS[op]), self, x)
                _allreduce(self._context, x, _REDUCERS[op])
                return x
            if out is not None:
                arrays = source(x, "x"), target(out, "out")
                return self._reduce(_ALLREDUCE_INTO, async_op, arrays, (), op, algorithm, out)
            if is_number(x):
                return self._reduce_number(x, op, algorithm, async_op, "number", self._size)
            x, result = _writable(x)
            return self._reduce(_ALLREDUCE, async_op, (x,), (), op, algorithm, result)
        except BaseException as error:
            self._refuse(error)

    def reduce_scatter(
        self,
        x: Array,
        op: Op = "sum",
        *,
        out: Array | None = None,
        algorithm: str = "auto",
        async_op: bool = False,
    ) -> Any:
        """Reduces `x` over all ranks, and returns this rank's equal share of the first axis."""
        try:
            x = source(x, "x")
            if out is None:
                out = empty(x, (len(x) // self._size, *x.shape[1:]) if x.ndim else ())
            arrays = x, target(out, "out")
            return self._reduce(_REDUCE_SCATTER, async_op, arrays, (), op, algorithm, out)
        except BaseException as error:
            self._refuse(error)

    def reduce(
        self,
        x: Array,
        op: Op = "sum",
        *,
        root: int = 0,
        algorithm: str = "auto",
        async_op: bool = False,
    ) -> Any:
        """Replaces the root's `x` by the reduction over all ranks. Returns it there, else None."""
        try:
            if type(x) is not ndarray and is_number(x):
                checked_integer("root", root, 0, self._size - 1)
                count = self._size if root == self._rank else 0
                return self._reduce_number(x, op, algorithm, async_op, f"to {root}", count)
            x, result = _writable(x) if root == self._rank else (source(x, "x"), None)
            arrays = x, None if result is None else x
            return self._reduce(_REDUCE, async_op, arrays, (root,), op, algorithm, result)
        except BaseException as error:
            self._refuse(error)

    def scan(
        self,
        x: Array,
        op: Op = "sum",
        *,
        out: Array | None = None,
        algorithm: str = "auto",
        async_op: bool = False,
    ) -> Any:
        """As `allreduce`, but over the ranks from 0 to this one. There is no "mean"."""
        try:
            if op == "mean":
                raise ValueError("a scan has no mean")
            if out is not None:
                arrays = source(x, "x"), target(out, "out")
            elif type(x) is not ndarray and is_number(x):
                return self._reduce_number(x, op, algorithm, async_op, "scan", self._rank + 1)
            else:
                x, out = _writable(x)
                arrays = x, x
            return self._reduce(_SCAN, async_op, arrays, (), op, algorithm, out)
        except BaseException as error:
            self._refuse(error)

    def _reduce(
        self,
        forms: Forms,
        async_op: bool,
        arrays: Arrays,
        root: tuple[int, ...],
        op: Op,
        algorithm: str,
        result: Any,
    ) -> Any:
        if type(op) is str and op in _REDUCERS:
            errors, reducer = None, _REDUCERS[op]
        elif isinstance(op, ReductionFunction):
            errors = list[BaseException]()
            reducer = reducer_for(op, arrays[0], errors)
        else:
            errors, reducer = None, _REDUCERS[_op_name(op)]
        options = (*root, reducer, route_named(algorithm))
        convert = result.convert if type(result) is _Scalar else None
        return self._call(forms, async_op, arrays, options, result, convert, errors)

    def _reduce_number(
        self, x: Any, op: Op, algorithm: str, async_op: bool, call: str, ranks: int
    ) -> Any:
        """Reduces the numbers of the first `ranks`. The type name lets the ranks compare calls."""
        name = "custom" if isinstance(op, ReductionFunction) else _op_name(op)
        records = np.empty((self._size, RECORD_BYTES), np.uint8)

        def convert(_: object) -> Any:
            return reduce_records(records[:ranks], op) if ranks else None

        options = route_named(algorithm), f"{call} {name}"
        return self._call(_ALLGATHER, async_op, (record_of(x), records), options, None, convert)


class _Scalar:
    """Stands for the result of reducing a NumPy scalar that is no number, such as a record."""

    def __init__(self, array: Array) -> None:
        self.convert = lambda _: array[()]


def _writable(x: Array) -> tuple[Array, Any]:
    """The array to reduce in place, and the call's result."""
    if type(x) is ndarray:
        return x, x
    if not isinstance(x, np.generic):
        return target(x, "x"), x
    copy = np.array(x).copy()
    return copy, _Scalar(copy)


def _op_name(op: object) -> str:
    if not isinstance(op, str):
        raise TypeError(f"op must be a name or a ReductionFunction, not {op!r}")
    return op if op in _REDUCERS else native.reduce_op_named(op).name
