"""Operators, as `create_operator` gives them."""

import abc
import contextlib
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn, TypeAlias

import numpy as np

import ringops_native as native
from ringops._arrays import (
    NUMBERS,
    Array,
    adopt,
    as_element_of,
    as_number,
    dtype_name,
    empty,
    empty_like,
    repeats,
)
from ringops._devices import device_of
from ringops._dispatch import autograd
from ringops._dist import DistMatrix, Grid, Placement, empty_matrix, numpy_dtype
from ringops._errors import reraise
from ringops._group import Group
from ringops._tensors import (
    eagerly,
    needs_gradient,
    require_unrecorded,
    require_untraced,
    tensors_among,
)

Operand: TypeAlias = Array | DistMatrix
_Call: TypeAlias = native._detail.OperatorCall

_ARITHMETIC = ("Add", "Sub", "Mul", "Div")
_REMEMBERED_FORMS = 8
# Making one and dropping it would be a quarter of a small call.
_idle_calls: list[_Call] = []


@dataclass(frozen=True)
class OperatorTraits:
    """An operator's types. The dtypes are NumPy's, and so equal their names."""

    input_dtype: np.dtype[Any] | str
    output_dtype: np.dtype[Any] | str
    device: str


class Operator(abc.ABC):
    """A forward and a backward pass, on lists of arrays or of `DistMatrix`."""

    traits: OperatorTraits

    @abc.abstractmethod
    def forward(self, inputs: Sequence[Operand]) -> list[Operand]:
        """Returns the outputs."""

    def backward(self, inputs: Sequence[Operand], output_grads: Sequence[Operand]) -> list[Operand]:
        """Returns the gradient of each input, given that of each output."""
        raise NotImplementedError(f"{type(self).__name__} has no backward pass")


def require_list(operands: Sequence[Operand], name: str) -> None:
    # An array is a sequence too, and its rows would pass for operands.
    if not isinstance(operands, (list, tuple)):
        raise TypeError(f"{name} must be a list, not {type(operands).__name__}")


@functools.cache
def dtype_called(name: str) -> np.dtype[Any] | str:
    """The name itself for bfloat16 without ml_dtypes, as PyTorch's users may have it."""
    try:
        return numpy_dtype(name)
    except ImportError:
        return name


@functools.cache
def _traits_of(base_type: type) -> OperatorTraits:
    traits = next(each for each in native.OperatorTraits if each.base_type is base_type)
    dtypes = dtype_called(traits.input_dtype()), dtype_called(traits.output_dtype())
    return OperatorTraits(*dtypes, traits.device.name)


class NativeOperator(Operator):
    """One of the library's. It says what its results are like, and Python allocates them."""

    def __init__(self, name: str, made: native.AnyOperator, group: Group | None) -> None:
        self._name, self._native, self._group = name, made, group
        self.traits = _traits_of(type(made))
        self._matrices: dict[object, list[tuple[Grid, Placement, np.dtype[Any]]]] = {}

    def forward(self, inputs: Sequence[Operand]) -> list[Operand]:
        return eagerly(self._forward_or_record, inputs)

    def backward(self, inputs: Sequence[Operand], output_grads: Sequence[Operand]) -> list[Operand]:
        return eagerly(self._backward, inputs, output_grads)

    def _forward_or_record(self, inputs: Sequence[Operand]) -> list[Operand]:
        recordable = (
            self._group is None
            and isinstance(inputs, (list, tuple))
            and DistMatrix not in map(type, inputs)
        )
        if recordable and needs_gradient(tensors := tensors_among(inputs)):
            require_untraced(tensors, "this call of an operator")
            return list(autograd().operator(self, inputs))
        return self._forward(inputs)

    def _forward(self, inputs: Sequence[Operand]) -> list[Operand]:
        call = _take_call()
        try:
            operands = _add(call.add_input, self._with_numbers(inputs), "inputs")
            outputs = _add(call.add_result, self._empty_outputs(call, operands), "outputs")
            call.forward(self._native)
        except (TypeError, ValueError, RuntimeError, OverflowError) as error:
            self._fail(error)
        _put_back(call)
        return outputs

    def _backward(
        self, inputs: Sequence[Operand], output_grads: Sequence[Operand]
    ) -> list[Operand]:
        call = _take_call()
        try:
            operands = _add(call.add_input, self._with_numbers(inputs), "inputs")
            require_list(output_grads, "output_grads")
            dtype = self.traits.output_dtype
            seeds = [np.array(g, dtype) if type(g) in NUMBERS else g for g in output_grads]
            _kept = _add(call.add_output_grad, seeds, "output_grads")
            input_grads = _add(call.add_result, [*map(_empty_like, operands)], "input_grads")
            call.backward(self._native)
        except (TypeError, ValueError, RuntimeError, OverflowError) as error:
            self._fail(error)
        _put_back(call)
        return input_grads

    def _with_numbers(self, inputs: Sequence[Operand]) -> Sequence[Operand]:
        """Arithmetic takes a Python number in the dtype that it computes in, as the ops do."""
        require_list(inputs, "inputs")
        if self._name not in _ARITHMETIC or len(inputs) != 2:
            return inputs
        a, b = inputs
        if (type(a) in NUMBERS) == (type(b) in NUMBERS):
            return inputs
        number: Any = a if type(a) in NUMBERS else b
        array = b if number is a else a
        beside = array if type(array) is DistMatrix else adopt(array, "an operand")
        value = as_number(number, beside, self.traits.output_dtype != self.traits.input_dtype)
        return (value, b) if array is b else (a, value)

    def _fail(self, error: Exception) -> NoReturn:
        if self._group and not isinstance(error, native.CollectiveError):
            # The group may be closed or broken, which says less than `error` does.
            with contextlib.suppress(ValueError, RuntimeError):
                native._detail.refuse_call(self._group._context, str(error))
        reraise(error)

    def _empty_outputs(self, call: _Call, inputs: list[Operand]) -> list[Operand]:
        """The library checks the inputs again when it runs, so it need not see them here twice."""
        key = tuple([m._placement if type(m) is DistMatrix else m.shape for m in inputs])
        if known := self._matrices.get(key):
            return [empty_matrix(*each) for each in known]
        outputs = [_empty_output(call, n, inputs) for n in range(call.infer(self._native))]
        if all(type(each) is DistMatrix for each in outputs):
            if len(self._matrices) >= _REMEMBERED_FORMS:
                self._matrices.clear()
            self._matrices[key] = [(m._grid, m._placement, m.dtype) for m in outputs]
        return outputs

    def __repr__(self) -> str:
        return f"<ringops.Operator {self._name} of {self.traits.input_dtype}>"


def _take_call() -> _Call:
    try:
        return _idle_calls.pop()
    except IndexError:
        return _Call()


def _put_back(call: _Call) -> None:
    call.clear()
    _idle_calls.append(call)


def _add(
    add: Callable[[Array, native.Distribution | None], None],
    operands: Sequence[Operand],
    name: str,
) -> list[Operand]:
    """Returns the operands as the call has them. It borrows their memory, so keep the list."""
    require_list(operands, name)
    added = []
    for operand in operands:
        if type(operand) is DistMatrix:
            add(operand._local, operand._placement.distribution)
        else:
            if type(operand) is not np.ndarray:
                operand = _as_array(operand, name, operands)
            elif operand.dtype.kind in "OSUMm":
                raise TypeError(f"one of the {name} has dtype {operand.dtype}; expected numbers")
            elif not operand.flags.aligned:
                operand = operand.copy()
            add(operand, None)
        added.append(operand)
    return added


def _as_array(operand: Array, name: str, company: Sequence[Operand]) -> Array:
    """A Python number takes the dtype of the operands beside it."""
    if type(operand) not in NUMBERS:
        require_unrecorded(operand, "this call of an operator")
        array = adopt(operand, f"each of the {name}")
        if device_of(array) is not None:
            raise ValueError(
                f"one of the {name} is on a CUDA device; this operator runs on the CPU"
            )
        return array
    for other in company:
        if type(other) not in NUMBERS:
            like = other._local if type(other) is DistMatrix else adopt(other, "an operand")
            return as_element_of(operand, like)
    raise TypeError(f"at least one of the {name} must be an array")


def _empty_output(call: _Call, place: int, inputs: list[Operand]) -> Operand:
    """A tensor if any input is one, and laid out like an input of its shape and dtype."""
    shape, dtype = tuple(call.shape_of(place)), call.dtype_of(place)
    if call.is_distributed(place):
        for matrix in inputs:
            if type(matrix) is DistMatrix:
                placement = matrix._grid._placement(call.layout_of(place).name, shape)
                return empty_matrix(matrix._grid, placement, numpy_dtype(dtype))
    like = next((each for each in inputs if type(each) is not np.ndarray), None)
    for each in inputs if like is None else [like]:
        if each.shape == shape and dtype_name(each.dtype) == dtype:
            return _empty_like(each)
    return empty(inputs[0] if like is None else like, shape, dtype)


def _empty_like(operand: Operand) -> Operand:
    if type(operand) is DistMatrix:
        return empty_matrix(operand._grid, operand._placement, operand._local.dtype)
    return empty(operand, operand.shape) if repeats(operand) else empty_like(operand)
