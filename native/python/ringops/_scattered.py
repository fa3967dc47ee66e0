"""Telling the other ranks what kind of array a scatter gives them."""

import ast
import functools
import importlib
import sys
from typing import Any

import numpy as np

from ringops._arrays import Array, Shape, dtype_name


def describe_row(x: Array, size: int) -> str:
    """What each rank's part of the root's `x` is like."""
    if x.ndim == 0 or x.shape[0] != size:
        raise ValueError(
            f"x has shape {tuple(x.shape)}; expected a first axis of {size}, the number of ranks"
        )
    return _describe(tuple(x.shape[1:]), x.dtype)


def empty_row(description: str) -> Array:
    """A tensor if the root has one and this process uses PyTorch, and otherwise a NumPy array."""
    shape, tensor, dtype = _parse(description)
    if tensor and (torch := sys.modules.get("torch")):
        return torch.empty(shape, dtype=getattr(torch, dtype))
    return np.empty(shape, _numpy_dtype(description))


def require_row_shape(out: Array, description: str) -> None:
    if tuple(out.shape) != (shape := _parse(description)[0]):
        raise ValueError(f"out has shape {tuple(out.shape)}; expected {shape}")


@functools.lru_cache(maxsize=64)
def _describe(shape: Shape, dtype: Any) -> str:
    if isinstance(dtype, np.dtype) and dtype.type.__module__ != "ml_dtypes":
        return repr((shape, False, np.lib.format.dtype_to_descr(dtype)))
    return repr((shape, not isinstance(dtype, np.dtype), dtype_name(dtype)))


@functools.lru_cache(maxsize=64)
def _parse(description: str) -> tuple[Shape, bool, Any]:
    shape, tensor, dtype = ast.literal_eval(description)
    return shape, tensor, dtype


@functools.lru_cache(maxsize=64)
def _numpy_dtype(description: str) -> Any:
    dtype = _parse(description)[2]
    try:
        return np.lib.format.descr_to_dtype(dtype)
    except TypeError:
        return np.dtype(getattr(importlib.import_module("ml_dtypes"), dtype))
