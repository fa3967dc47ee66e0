"""The calls that ops.py times, each with the fastest forms of it in NumPy and PyTorch."""

import math
import string
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import ml_dtypes
import numpy as np
import torch
from numpy.typing import NDArray

import ringops

Array = NDArray[Any]
Shape = tuple[int, ...]
Call = Callable[[], Any]

M = 1 << 20
OPS = ("add", "sub", "mul", "div")
MODES = ("sum", "max", "mean", "sum_sqr", "min", "product")
# float32 is drawn as often as it is used, and not as one of nine.
RANDOM_DTYPES = (
    *["float32"] * 6,
    *["float16", "bfloat16", "float64"] * 2,
    *["int8", "uint8", "int16", "int32", "int64"],
)

BROADCASTS: list[tuple[Shape, Shape]] = [
    ((16 * M,), (16 * M,)),
    ((4096, 4096), (4096,)),
    ((4096, 4096), (4096, 1)),
    ((M, 3), (3,)),
    ((32, 64, 56, 56), (64, 1, 1)),
]

# Each is reduced along its middle axis.
REDUCTIONS: list[Shape] = [
    (1, 16 * M, 1),
    (1, 12_000_000, 1),
    (4096, 4096, 1),
    (1, 4096, 4096),
    (4 * M, 4, 1),
    (1, 4 * M, 4),
    (64, 512, 512),
]


@dataclass
class Case:
    """Every call returns its results. `expected` makes them in float64, or is None for integers."""

    shapes: str
    name: str
    dtype: str
    ours: Call
    numpy: list[Call]
    torch: list[Call]
    expected: Call | None
    read: list[Array]
    written: list[Array] = field(default_factory=list)
    inner_axis: int = 0
    plain: bool = True
    """Whether it writes into an existing output, and all of its arrays are contiguous."""


@cache
def _values(dtype: str) -> Array:
    """Near 1 and never 0, so that products and quotients stay ordinary numbers."""
    random = np.random.default_rng(0)
    if "int" in dtype:
        return random.integers(1, 100, M + 1).astype(dtype)
    return np.exp(random.normal(0, 0.01, M + 1)).astype(getattr(ml_dtypes, dtype, dtype))


def make(shape: Shape, dtype: str, layout: str = "") -> Array:
    if layout == "transposed":
        return make(shape[::-1], dtype).T
    if layout == "gapped" and shape:
        return make((*shape[:-1], 2 * shape[-1]), dtype)[..., ::2]
    array = np.empty(shape, _values(dtype).dtype)
    flat = array.reshape(-1)
    for start in range(0, flat.size, M):
        flat[start : start + M] = _values(dtype)[len(shape) % 2 :][: min(M, flat.size - start)]
    return array


def tensor(array: Array | None) -> Any:
    if array is not None and array.dtype.name == "bfloat16":
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return None if array is None else torch.from_numpy(array)


def _functions(op: str, rounding: str | None = None) -> tuple[Any, Any]:
    """NumPy has no quotient that truncates, but for positive integers flooring is the same."""
    if rounding:
        return np.floor_divide, partial(torch.div, rounding_mode=rounding)
    return getattr(
        np, {"sub": "subtract", "mul": "multiply", "div": "divide"}.get(op, op)
    ), getattr(torch, op)


def _given(out: Any) -> dict[str, Any]:
    """Nobody writes `out=None`, and a keyword costs `partial` more than it costs a plain call."""
    return {} if out is None else {"out": out}


def forward(op: str, a: Array, b: Array, into: bool = True, **rounding: str) -> Case:
    """PyTorch's own quotient of integers is float32, so without `out` it writes half as much."""
    shape, dtype = np.broadcast_shapes(a.shape, b.shape), a.dtype.name
    widens = op == "div" and "int" in dtype and not rounding
    out = make(shape, "float64" if widens else dtype) if into else None
    in_numpy, in_torch = _functions(op, **rounding)
    return Case(
        f"{a.shape}, {b.shape}",
        op,
        dtype,
        partial(getattr(ringops, op), a, b, **_given(out), **rounding),
        [partial(in_numpy, a, b, **_given(out))],
        [partial(in_torch, tensor(a), tensor(b), **_given(tensor(out)))],
        None if "int" in dtype and not widens else partial(in_numpy, a, b, dtype=np.float64),
        [a, b],
        [] if out is None else [out],
        shape[-1],
        into and a.flags.c_contiguous and b.flags.c_contiguous,
    )


def _gradients(library: Any, op: str, divide: Any, dc: Any, a: Any, b: Any, out: Any) -> Call:
    """A gradient of the full shape is written straight to its output."""
    multiply, negative = library.multiply, library.negative
    copy = np.positive if library is np else partial(torch.mul, other=1)
    terms: Any = {
        "add": [partial(copy, dc)] * 2,
        "sub": [partial(copy, dc), partial(negative, dc)],
        "mul": [partial(multiply, dc, b), partial(multiply, dc, a)],
        "div": [
            partial(divide, dc, b),
            lambda out: divide(multiply(dc, divide(a, b)), negative(b), out=out),
        ],
    }[op]

    def gradient(term: Any, operand: Any, to: Any, negated: bool) -> Call:
        if operand.shape == dc.shape:
            return (lambda: dc) if to is dc else partial(term, out=to)
        padded = (1,) * (dc.ndim - operand.ndim) + tuple(operand.shape)
        axes = tuple(axis for axis in range(dc.ndim) if padded[axis] != dc.shape[axis])
        to = None if to is None else to.reshape(padded)
        total = partial(library.sum, axis=axes, keepdims=True, dtype=dc.dtype, out=to)
        if op in ("mul", "div"):
            return lambda: total(term(out=None))
        return (lambda: negative(total(dc), out=to)) if negated else partial(total, dc)

    first, second = gradient(terms[0], a, out[0], False), gradient(terms[1], b, out[1], op == "sub")
    return lambda: (first(), second())


def backward(op: str, a: Array, b: Array, into: bool = True, da_is_dc: bool = False) -> Case:
    shape, dtype = np.broadcast_shapes(a.shape, b.shape), a.dtype.name
    dc = make(shape, dtype)
    out: Any = (None, None)
    if into:
        out = dc if da_is_dc else make(a.shape, dtype), make(b.shape, dtype)
    rounding = {"rounding": "trunc"} if op == "div" and "int" in dtype else {}
    in_numpy, in_torch = _functions("div", **rounding)
    wrapped = tensor(dc)
    torch_out = [wrapped if array is dc else tensor(array) for array in out]

    def expected() -> Any:
        wide = [array.astype(np.float64) for array in (dc, a, b)]
        return _gradients(np, op, in_numpy, *wide, (None, None))()  # type: ignore[call-arg]

    return Case(
        f"{a.shape}, {b.shape}",
        f"{op} backward",
        dtype,
        partial(
            getattr(ringops, f"{op}_backward"),
            dc,
            a,
            b,
            **_given(out if into else None),
            **rounding,
        ),
        [_gradients(np, op, in_numpy, dc, a, b, out)],
        [_gradients(torch, op, in_torch, wrapped, tensor(a), tensor(b), torch_out)],
        None if "int" in dtype else expected,
        [dc, a, b] if op in ("mul", "div") else [dc],
        [array for array in out if array is not None and array is not dc],
        shape[-1],
        into and a.flags.c_contiguous and b.flags.c_contiguous,
    )


def _result_dtype(mode: str, dtype: str) -> str:
    if "int" not in dtype or mode in ("min", "max"):
        return dtype
    return "float64" if mode == "mean" else "int64"


def _numpy_reduce(x: Array, mode: str, axes: Shape, out: Array | None) -> Call:
    if mode == "mean":
        return partial(x.mean, axes, out=out)
    dtype = _result_dtype(mode, x.dtype.name)
    if mode == "sum_sqr" and x.dtype.name == "bfloat16":
        return lambda: np.add.reduce(x * x, axes, out=out)
    if mode == "sum_sqr":
        letters = string.ascii_letters[: x.ndim]
        kept = "".join(letter for axis, letter in enumerate(letters) if axis not in axes)
        return partial(np.einsum, f"{letters},{letters}->{kept}", x, x, out=out, dtype=dtype)
    ufunc = {"sum": np.add, "product": np.multiply, "min": np.minimum, "max": np.maximum}[mode]
    return partial(ufunc.reduce, x, axes, np.dtype(dtype).type, out)


def _torch_reduce(x: Any, mode: str, axes: Shape, out: Any) -> list[Call]:
    if mode in ("min", "max"):
        return [partial(getattr(torch, f"a{mode}"), x, axes, out=out)]
    dtype = getattr(torch, _result_dtype(mode, str(x.dtype).removeprefix("torch.")))
    if mode == "mean":
        return [partial(torch.mean, x, axes, dtype=dtype, out=out)]
    total = partial(torch.sum, dim=axes, dtype=dtype, out=out)
    if mode == "sum":
        return [partial(total, x)]
    if mode == "sum_sqr":
        by_norm = [lambda: torch.linalg.vector_norm(x, dim=axes, out=out).square_()]
        return [lambda: total(x.to(dtype).square()), *(by_norm if x.is_floating_point() else [])]

    def product() -> Any:
        result = x
        for axis in reversed(axes):
            result = result.prod(axis, dtype=dtype)
        return result

    return [product]


def reduction(mode: str, x: Array, axes: Shape, into: bool = True) -> Case:
    dtype = x.dtype.name
    kept = tuple(extent for axis, extent in enumerate(x.shape) if axis not in axes)
    out = make(kept, _result_dtype(mode, dtype)) if into else None
    return Case(
        f"{x.shape} over {', '.join(map(str, axes))}",
        mode,
        dtype,
        partial(ringops.reduce, x, mode, axes, **_given(out)),
        [_numpy_reduce(x, mode, axes, out)],
        _torch_reduce(tensor(x), mode, axes, tensor(out)),
        None if "int" in dtype else lambda: _numpy_reduce(x.astype(np.float64), mode, axes, None)(),
        [x],
        [] if out is None else [out],
        next((extent for extent in reversed(x.shape) if extent > 1), 1),
        into and x.flags.c_contiguous,
    )


Maker = tuple[str, Callable[[], Case]]
"""A description, and how to make the case: all of them at once would not fit in memory."""


def _binary(
    build: Callable[..., Case], op: str, shapes: tuple[Shape, Shape], dtype: str, **options: Any
) -> Maker:
    layout = options.pop("layout", "")
    name = op if build is forward else f"{op} backward"
    return (
        f"{dtype} {name} {shapes[0]}, {shapes[1]} {layout}"
        + " floor" * ("rounding" in options)
        + " new" * (options.get("into") is False),
        lambda: build(op, make(shapes[0], dtype, layout), make(shapes[1], dtype), **options),
    )


def _reducing(
    mode: str, shape: Shape, axes: Shape, dtype: str, into: bool = True, layout: str = ""
) -> Maker:
    return (
        f"{dtype} {mode} {shape} over {axes} {layout}" + " new" * (not into),
        lambda: reduction(mode, make(shape, dtype, layout), axes, into),
    )


def fixed_cases() -> Iterator[Maker]:
    for dtype in ("float32", "float16"):
        for shapes in BROADCASTS:
            yield _binary(forward, "add", shapes, dtype)
            yield _binary(backward, "add", shapes, dtype, da_is_dc=True)
            yield _binary(backward, "mul", shapes, dtype)
        for shape in REDUCTIONS:
            yield from (_reducing(mode, shape, (1,), dtype) for mode in MODES[:4])
    for dtype in ("uint8", "int32"):
        for shape in REDUCTIONS:
            yield from (_reducing(mode, shape, (1,), dtype) for mode in ("sum", "mean"))


def _random_shape(random: np.random.Generator) -> Shape:
    """From a thousand elements to 16 million, evenly on a logarithmic scale."""
    logarithm = random.uniform(math.log(1e3), math.log(16e6))
    shares = random.dirichlet(np.ones(random.choice([1, 2, 2, 2, 3, 3, 4])))
    return tuple(max(2, round(math.exp(logarithm * share))) for share in shares)


def random_cases(count: int, seed: int) -> Iterator[Maker]:
    random = np.random.default_rng(seed)
    for index in range(count):
        shape, dtype = _random_shape(random), str(random.choice(RANDOM_DTYPES))
        into = bool(random.random() < 0.6)
        layout = str(random.choice(["", "transposed", "gapped"], p=[0.8, 0.1, 0.1]))
        if index % 5 < 2:
            length = random.choice([1, 1, int(random.integers(1, len(shape) + 1))])
            axes = tuple(sorted(map(int, random.permutation(len(shape))[:length])))
            yield _reducing(str(random.choice(MODES)), shape, axes, dtype, into, layout)
            continue
        stretched = random.choice(["", "b", "a"], len(shape), p=[0.45, 0.45, 0.1])
        a, b = (
            tuple(1 if s == o else n for n, s in zip(shape, stretched, strict=True)) for o in "ab"
        )
        build: Any = forward if index % 5 < 4 else backward
        op, options = str(random.choice(OPS)), {}
        if (op, build) == ("div", forward) and "int" in dtype and index % 2:
            options = {"rounding": "floor"}
        yield _binary(build, op, (a, b), dtype, into=into, layout=layout, **options)
