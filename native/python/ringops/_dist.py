"""Process grids, and matrices that are dealt out over them."""

import functools
import operator
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike, NDArray

import ringops_native as native
from ringops._arrays import Array, adopt, has_dlpack_type
from ringops._devices import device_of
from ringops._errors import reraise
from ringops._group import Group
from ringops._tensors import require_unrecorded

_layout_named = functools.cache(native.layout_named)


@dataclass(frozen=True, eq=False)
class Placement:
    """Where a matrix of one shape lies, and which part of it this rank holds."""

    distribution: native.Distribution
    layout: str
    shape: tuple[int, int]
    local_shape: tuple[int, int]
    held: tuple[slice, slice]


class Grid:
    """The ranks of a group in column-major order: rank q is at row q % height, column q // height.

    `height` divides the group's size. By default it is the first divisor at or above the size's
    square root, rounded down: 6 ranks make a 2 x 3 grid.
    """

    def __init__(self, group: Group, height: int | None = None) -> None:
        if not isinstance(group, Group):
            raise TypeError(f"group must be a ringops.Group, not {type(group).__name__}")
        self._group = group
        self._native = native.Grid(group._context, height)
        self._placement = functools.lru_cache(256)(functools.partial(_place, self._native))

    @property
    def group(self) -> Group:
        return self._group

    @property
    def height(self) -> int:
        return self._native.height()

    @property
    def width(self) -> int:
        return self._native.width()

    @property
    def row(self) -> int:
        """This rank's row, from 0."""
        return self._native.row()

    @property
    def col(self) -> int:
        """This rank's column, from 0."""
        return self._native.col()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Grid) and self._native == other._native

    def __hash__(self) -> int:
        return hash((self._group, self.height))

    def __repr__(self) -> str:
        return f"<ringops.Grid {self.height} x {self.width}, at ({self.row}, {self.col})>"


def _place(grid: native.Grid, layout: str, shape: tuple[int, int]) -> Placement:
    distribution = native.Distribution(grid, _layout_named(layout), *shape)
    rows, columns = distribution.held(0), distribution.held(1)
    held = slice(rows.first, None, rows.step), slice(columns.first, None, columns.step)
    return Placement(distribution, layout, shape, (rows.count, columns.count), held)


class DistMatrix:
    """A matrix of which each rank of a grid holds a block, on the CPU.

    | `layout` | Element (i, j) is on |
    |---|---|
    | "star_vc" | rank j % size: data parallel, when a sample is a column |
    | "mc_mr" | the rank at (i % height, j % width) of the grid: model parallel |
    | "vc_star" | rank i % size |
    | "star_star" | every rank |

    Make one with `from_global`, `from_local` or `zeros`, none of which communicates.
    """

    __slots__ = ("_grid", "_local", "_placement")
    _grid: Grid
    _local: NDArray[Any]
    _placement: Placement

    def __init__(self, *_: object) -> None:
        raise TypeError("use DistMatrix.from_global, DistMatrix.from_local or DistMatrix.zeros")

    @classmethod
    def from_global(cls, grid: Grid, array: Array, layout: str) -> "DistMatrix":
        """Copies this rank's part of `array`, which is the same on every rank."""
        whole = _as_numpy(array, "array")
        placement = _checked_placement(grid, layout, whole.shape)
        return matrix_of(grid, placement, np.array(whole[placement.held], order="F"))

    @classmethod
    def from_local(
        cls, grid: Grid, block: Array, shape: Sequence[int], layout: str
    ) -> "DistMatrix":
        """Takes this rank's part of a matrix of `shape`. A writable column-major one is shared."""
        local, placement = _as_numpy(block, "block"), _checked_placement(grid, layout, shape)
        if local.shape != placement.local_shape:
            raise ValueError(
                f"block has shape {local.shape}, but of a {placement.shape} matrix in {layout} "
                f"rank {grid.group.rank} holds {placement.local_shape}"
            )
        return matrix_of(grid, placement, np.require(local, requirements=["F", "W", "A"]))

    @classmethod
    def zeros(cls, grid: Grid, shape: Sequence[int], dtype: DTypeLike, layout: str) -> "DistMatrix":
        placement = _checked_placement(grid, layout, shape)
        local = np.zeros(placement.local_shape, numpy_dtype(dtype), order="F")
        return matrix_of(grid, placement, _as_numpy(local, "a matrix"))

    @property
    def grid(self) -> Grid:
        return self._grid

    @property
    def local(self) -> NDArray[Any]:
        """A column-major view of this rank's block. Writing to it changes the matrix."""
        return self._local.view()

    @local.setter
    def local(self, block: Array) -> None:
        """Copies `block` in, so that `m.local -= step` works."""
        np.copyto(self._local, block)

    @property
    def shape(self) -> tuple[int, int]:
        """That of the whole matrix."""
        return self._placement.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._local.dtype

    @property
    def layout(self) -> str:
        return self._placement.layout

    def owner(self, i: int, j: int) -> int:
        """The rank that holds element (i, j); in "star_star", rank 0."""
        return self._placement.distribution.owner(i, j)

    def redistribute(self, layout: str, *, grid: Grid | None = None) -> "DistMatrix":
        """Returns a copy in `layout`, and on another grid of the same group if one is given.

        Every rank makes the call, unless the matrix is in "star_star" or stays as it is.
        """
        grid = self._grid if grid is None else grid
        result = empty_matrix(grid, _checked_placement(grid, layout, self.shape), self.dtype)
        source, target = self._placement.distribution, result._placement.distribution
        try:
            native.redistribute(source, self._local, target, result._local)
        except (native.CollectiveError, native.DTypeError) as error:
            reraise(error)
        return result

    def to_global(self) -> NDArray[Any]:
        """Returns the whole matrix on every rank, as `redistribute("star_star")` would hold it."""
        return self.redistribute("star_star")._local

    # NumPy would take a matrix for one opaque element, and Python would compare identities.
    def __array__(self, dtype: object = None, copy: object = None) -> NoReturn:
        _refuse_as_array("a NumPy array")

    def __array_ufunc__(self, ufunc: Any, *_: object, **__: object) -> NoReturn:
        _refuse_as_array(f"an operand of {ufunc.__name__}")

    def __array_function__(self, function: Any, *_: object) -> NoReturn:
        _refuse_as_array(f"an argument of {function.__name__}")

    def __eq__(self, other: object) -> bool:
        if other is None or isinstance(other, str):
            return False
        _refuse_as_array("compared")

    def __bool__(self) -> NoReturn:
        _refuse_as_array("true or false")

    __hash__ = object.__hash__

    def __repr__(self) -> str:
        grid = f"{self._grid.height} x {self._grid.width}"
        return f"<ringops.DistMatrix {self.shape} {self.dtype}, {self.layout} on a {grid} grid>"


def _refuse_as_array(use: str) -> NoReturn:
    raise TypeError(
        f"a DistMatrix cannot be {use}, since no rank need hold all of it; "
        "use its .local block, its .to_global() copy, or an operator"
    )


def matrix_of(grid: Grid, placement: Placement, local: NDArray[Any]) -> DistMatrix:
    matrix = DistMatrix.__new__(DistMatrix)
    matrix._grid, matrix._placement, matrix._local = grid, placement, local
    return matrix


def empty_matrix(grid: Grid, placement: Placement, dtype: np.dtype[Any]) -> DistMatrix:
    return matrix_of(grid, placement, np.empty(placement.local_shape, dtype, "F"))


def numpy_dtype(dtype: DTypeLike) -> np.dtype[Any]:
    """Also for a PyTorch dtype, and for "bfloat16" before ml_dtypes is imported."""
    if str(dtype).startswith("torch."):
        dtype = str(dtype).removeprefix("torch.")
    if isinstance(dtype, str) and dtype == "bfloat16":
        import ml_dtypes  # noqa: F401
    return np.dtype(dtype)


def _checked_placement(grid: Grid, layout: str, shape: Sequence[int]) -> Placement:
    if not isinstance(grid, Grid):
        raise TypeError(f"grid must be a ringops.Grid, not {type(grid).__name__}")
    extents = tuple(map(operator.index, shape))
    if len(extents) != 2:
        raise ValueError(f"a matrix has 2 axes, not shape {extents}; a vector is (n, 1) or (1, n)")
    return grid._placement(layout, extents)


def _tensor_as_numpy(tensor: Array) -> Any:
    plain, torch = tensor.resolve_conj().resolve_neg(), sys.modules["torch"]
    if plain.dtype is torch.bfloat16:
        return plain.view(torch.int16).numpy().view(numpy_dtype("bfloat16"))
    return plain.numpy()


def _as_numpy(array: Array, name: str) -> NDArray[Any]:
    require_unrecorded(array, "a distributed matrix")
    adopted = adopt(array, name)
    if device_of(adopted) is not None:
        raise ValueError(f"{name} is on a CUDA device; distributed matrices live on the CPU")
    result = adopted if type(adopted) is np.ndarray else _tensor_as_numpy(adopted)
    dtype = result.dtype
    if not has_dlpack_type(dtype):
        raise TypeError(f"{name} has dtype {dtype}; expected numbers, in this machine's byte order")
    return result
