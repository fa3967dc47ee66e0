"""Creating operators by name, and registering those that are written in Python."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

import ringops_native as native
from ringops._dist import DistMatrix, numpy_dtype
from ringops._errors import reraise
from ringops._group import Group
from ringops._operators import (
    NativeOperator,
    Operand,
    Operator,
    OperatorTraits,
    dtype_called,
    require_list,
)

# The library's registry has every key, so that one list says what exists.
_factories: dict[tuple[str, str, str], Callable[..., Any]] = {}


def create_operator(
    name: str, dtype: DTypeLike, *, device: str = "cpu", engine: str | None = None, **params: Any
) -> Operator:
    """Makes the operator that is registered under `name`, `device` and `engine`, for `dtype`.

    "Add", "Sub", "Mul" and "Abs" take no parameters, and "Div" takes `rounding`. "Reduce" takes
    `mode`, `axis`, `keepdims` and `data_type`; "Allgather" takes `group`, and "Allreduce" `group`
    and `op`.
    """
    dtype_name = _name_of(dtype)
    if factory := _factories.get((name, device, engine or "default")):
        element = dtype_called(dtype_name)
        return _PythonOperator(name, factory(element, **params), element, device)
    given = {key: _parameter(key, value) for key, value in params.items() if value is not None}
    try:
        place = native.device_named(device)
        made = native.create_operator(name, dtype_name, given, place, engine or "")
    except ValueError as error:
        reraise(error)
    assert made is not None
    return NativeOperator(name, made, params.get("group"))


def register_operator(
    name: str, factory: Callable[..., Any], *, device: str = "cpu", engine: str | None = None
) -> None:
    """Lets `create_operator` make `factory(dtype, **params)`, which may be a class.

    What it returns has `forward(inputs)` and perhaps `backward(inputs, output_grads)`. With
    `elementwise = True` it is given the blocks of distributed matrices, and its results become
    matrices again; otherwise it gets the matrices. An `output_dtype` goes into its `traits`.
    """
    if not callable(factory):
        raise TypeError(f"factory must be callable, not {type(factory).__name__}")
    native._detail.reserve_operator(name, native.device_named(device), engine or "")
    _factories[name, device, engine or "default"] = factory


def _name_of(dtype: DTypeLike) -> str:
    """A name that NumPy does not know goes on, for the registry to list those that it has."""
    if dtype is None:
        raise TypeError("dtype is None; expected a dtype such as 'float32'")
    try:
        return str(numpy_dtype(dtype))
    except (TypeError, ImportError):
        return str(dtype).removeprefix("torch.")


def _parameter(name: str, value: Any) -> Any:
    if isinstance(value, Group):
        return value._context
    if isinstance(value, (str, float)):
        return value
    try:
        if isinstance(value, (list, tuple)):
            return list(map(operator.index, value))
        return int(value) if isinstance(value, np.bool_) else operator.index(value)
    except TypeError:
        expected = "a number, a string, a tuple of ints or a Group"
        raise TypeError(f"the parameter {name!r} is {value!r}; expected {expected}") from None


class _PythonOperator(Operator):
    """Gives what a factory made the checks and the traits of the library's operators."""

    def __init__(self, name: str, made: Any, dtype: np.dtype[Any] | str, device: str) -> None:
        if not callable(getattr(made, "forward", None)):
            raise TypeError(f"the factory of {name} made {made!r}, which has no forward method")
        self._name, self._made = name, made
        output_dtype = dtype_called(_name_of(getattr(made, "output_dtype", dtype)))
        self.traits = getattr(made, "traits", None) or OperatorTraits(dtype, output_dtype, device)

    def forward(self, inputs: Sequence[Operand]) -> list[Operand]:
        return self._run(self._made.forward, inputs=inputs)

    def backward(self, inputs: Sequence[Operand], output_grads: Sequence[Operand]) -> list[Operand]:
        if not hasattr(self._made, "backward"):
            raise NotImplementedError(f"{self._name} has no backward pass")
        return self._run(self._made.backward, inputs=inputs, output_grads=output_grads)

    def _run(self, method: Callable[..., Any], **lists: Sequence[Operand]) -> list[Operand]:
        for name, operands in lists.items():
            require_list(operands, name)
        model = _common_matrix(lists) if getattr(self._made, "elementwise", False) else None
        results = method(
            *([each if model is None else each.local for each in one] for one in lists.values())
        )
        require_list(results, f"the result of {self._name}")
        if model is None:
            return list(results)
        return [
            DistMatrix.from_local(model.grid, each, model.shape, model.layout) for each in results
        ]

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__dict__.get("_made"), name)

    def __repr__(self) -> str:
        return f"<ringops.Operator {self._name} of {self.traits.input_dtype}>"


def _common_matrix(lists: dict[str, Sequence[Operand]]) -> DistMatrix | None:
    """The first operand that is a matrix, once all are known to lie as it does."""
    named = {f"{name}[{n}]": each for name, one in lists.items() for n, each in enumerate(one)}
    first = next((name for name, each in named.items() if isinstance(each, DistMatrix)), None)
    if first is None:
        return None
    model: DistMatrix = named[first]
    for name, each in named.items():
        if not isinstance(each, DistMatrix) or each.shape != model.shape:
            raise ValueError(f"{name} must be a DistMatrix of shape {model.shape}, as {first} is")
        if each._placement.distribution != model._placement.distribution:
            remedy = f'{name}.redistribute("{model.layout}", grid={first}.grid)'
            raise ValueError(f"{name} is {each!r}, but {first} is {model!r}: call {remedy}")
    return model
