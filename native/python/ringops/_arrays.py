"""Taking the caller's arrays, and making results of the same kind."""

import functools
import inspect
import operator
import sys
from typing import Any, TypeAlias

import numpy as np

import ringops_native as native
from ringops._devices import Foreign, Stream, is_cuda, is_cupy
from ringops._dlpack import as_numpy, numpy_dtype
from ringops._tagged import is_bfloat16
from ringops._tensors import TENSOR_TYPES, watcher

Array: TypeAlias = Any
"""A NumPy, PyTorch or CuPy array, or anything else with the buffer protocol or DLPack."""

Shape: TypeAlias = tuple[int, ...]

NUMBERS = (int, float)

_HUGE_BYTES = 4 << 20

# Looking for another library's override takes longer than the rest of the call.
numpy_empty_like = inspect.unwrap(np.empty_like)


def adopt(array: Array, name: str, stream: Stream | None = None) -> Array:
    """The same memory as a plain NumPy, PyTorch, CuPy or Foreign array, with a shape and dtype.

    `stream` is the one that a device array will be used on, if that is known.
    """
    if type(array) is np.ndarray:
        return array
    # A tensor can exist only if its owner has imported PyTorch.
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(array, torch.Tensor):
        return _adopt_tensor(array, name, torch)
    if isinstance(array, np.ndarray):
        if isinstance(array, np.ma.MaskedArray):
            raise TypeError(f"{name} is a masked array; pass {name}.filled() or {name}.data")
        return np.asarray(array)
    if isinstance(array, np.generic):
        scalar = np.asarray(array)
        scalar.flags.writeable = False
        return scalar
    if type(array) is Foreign or is_cupy(array):
        return array
    if hasattr(array, "__dlpack__"):
        return Foreign(array, name, stream) if is_cuda(array) else as_numpy(array, name)
    try:
        return np.asarray(memoryview(array))
    except TypeError:
        raise TypeError(
            f"{name} must be an array, with the buffer protocol or DLPack, "
            f"not {type(array).__name__}"
        ) from None


def _adopt_tensor(tensor: Array, name: str, torch: Any) -> Array:
    if tensor.requires_grad or type(tensor) is torch.nn.Parameter:
        tensor = tensor.detach()
    usual = type(tensor) in TENSOR_TYPES and (tensor.is_cpu or tensor.is_cuda)
    if not usual or tensor.layout is not torch.strided or tensor.is_nested:
        _require_memory(tensor, name, torch)
        TENSOR_TYPES.setdefault(torch.Tensor, watcher(torch))
    return tensor


def _require_memory(tensor: Array, name: str, torch: Any) -> None:
    """A subclass with a dispatch of its own, such as DTensor, keeps its values somewhere else."""
    if type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
        kind = f"a {type(tensor).__name__}"
    elif tensor.is_nested:
        kind = "a nested one"
    elif tensor.layout is not torch.strided:
        kind = f"one of layout {tensor.layout}"
    elif not (tensor.is_cpu or tensor.is_cuda):
        kind = f"one on {tensor.device}"
    else:
        return
    raise TypeError(f"{name} must be a plain dense tensor on the CPU or CUDA, not {kind}")


def empty(like: Array, shape: Shape, dtype: str | None = None) -> Array:
    """A new row-major array of the same kind as `like`, and by default of its dtype."""
    if type(like) is np.ndarray:
        return np.empty(shape, dtype or like.dtype)
    if type(like) is Foreign:
        raise TypeError("a device array that is not PyTorch's or CuPy's needs out=")
    if is_cupy(like):
        with like.device:
            return sys.modules["cupy"].empty(shape, dtype or like.dtype)
    if dtype is None:
        return advised(like.new_empty(shape))
    return advised(like.new_empty(shape, dtype=getattr(sys.modules["torch"], dtype)))


def empty_like(like: Array, dtype: str | None = None) -> Array:
    """A new array whose axes lie in memory in the same order as those of `like`."""
    if type(like) is np.ndarray:
        return numpy_empty_like(like, dtype)
    if is_cupy(like):
        with like.device:
            return sys.modules["cupy"].empty_like(like, dtype)
    torch = sys.modules["torch"]
    if dtype is None:
        return advised(torch.empty_like(like))
    return advised(torch.empty_like(like, dtype=getattr(torch, dtype)))


def advised(tensor: Array) -> Array:
    """A new tensor, with huge pages behind it if it is large."""
    if tensor.nbytes >= _HUGE_BYTES and tensor.is_cpu:
        native._detail.advise_huge_pages(tensor.data_ptr(), tensor.nbytes)
    return tensor


def repeats(array: Array) -> bool:
    """Whether it may be a broadcast view, whose layout is no guide for a new array."""
    return 0 in (array.strides if type(array) is np.ndarray or is_cupy(array) else array.stride())


def integers(value: Any, expectation: str) -> tuple[int, ...]:
    """One int or a list of them, as a tuple. As in NumPy, a bool is taken for a mistake."""
    if type(value) is tuple:
        for each in value:
            if type(each) is not int:
                break
        else:
            return value
    values = value if isinstance(value, (tuple, list)) else (value,)
    try:
        if bool not in map(type, values):
            return tuple(map(operator.index, values))
    except TypeError:
        pass
    raise TypeError(f"{expectation}, not {value!r}")


def as_element_of(number: float, array: Array) -> Array:
    """`number` as a 0-d array on the CPU, of the dtype of `array`."""
    name = native_dtype(array.dtype).name
    if name == "bfloat16" and not isinstance(array.dtype, (np.dtype, str)):
        return sys.modules["torch"].tensor(float(number), dtype=array.dtype, device="cpu")
    return _number_of(number, numpy_dtype(name))


def as_number(number: float, beside: Array, true_division: bool = False) -> Array:
    """`number` as a 0-d array on the CPU, of the dtype that an op on `beside` computes in."""
    dtype, is_float = _computed_dtype(beside.dtype, true_division)
    return np.array(number, dtype) if is_float else _number_of(number, dtype)


def _number_of(number: float, dtype: np.dtype[Any]) -> Array:
    if isinstance(number, float) and dtype.kind in "iu":
        raise TypeError(f"the float {number!r} cannot be combined with an array of dtype {dtype}")
    return np.array(number, dtype)


@functools.lru_cache(maxsize=64)
def _computed_dtype(dtype: object, true_division: bool) -> tuple[np.dtype[Any], bool]:
    """And whether it is a float."""
    name = "float64" if true_division and is_integer(dtype) else native_dtype(dtype).name
    return np.dtype(np.float32 if name.endswith("float16") else name), "float" in name


@functools.lru_cache(maxsize=64)
def is_integer(dtype: object) -> bool:
    """For a NumPy or PyTorch dtype that the library computes on."""
    return "int" in native_dtype(dtype).name


def require_same_dtype(a: Array, a_name: str, b: Array, b_name: str) -> None:
    """The library checks this too, but would take a float32 array of one element for a number."""
    if a.dtype is not b.dtype and native_dtype(a.dtype) != native_dtype(b.dtype):
        left, right = dtype_name(a.dtype), dtype_name(b.dtype)
        raise TypeError(f"{a_name} has dtype {left} but {b_name} has dtype {right}")


def has_dlpack_type(dtype: np.dtype[Any]) -> bool:
    """Whether the library can be told of it: a bool or a number, in native byte order."""
    standard = dtype.char in "?bBhHiIlLqQefdFD" and dtype.type.__module__ == "numpy"
    return (standard and dtype.isnative) or is_bfloat16(dtype)


@functools.lru_cache(maxsize=64)
def dtype_name(dtype: object) -> str:
    """NumPy's name for a NumPy or PyTorch dtype."""
    return str(dtype).removeprefix("torch.")


@functools.lru_cache(maxsize=64)
def native_dtype(dtype: object) -> native.DType:
    """The library's form of a NumPy or PyTorch dtype that it computes on."""
    try:
        return native.dtype_named(dtype_name(dtype))
    except native.DTypeError as error:
        raise TypeError(str(error)) from None
