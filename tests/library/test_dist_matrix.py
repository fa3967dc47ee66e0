"""Grids, layouts and redistribution."""

import itertools

import ml_dtypes
import numpy as np
import pytest
from ranks import assert_faults, on, run_group

import ringops
from ringops import DistMatrix, Grid

LAYOUTS = ["star_vc", "mc_mr", "vc_star", "star_star"]


def numbered(shape, dtype=np.float64):
    return np.arange(np.prod(shape)).reshape(shape).astype(dtype)


def expected_block(whole, grid, layout):
    rank, size = grid.group.rank, grid.group.size
    return {
        "star_vc": whole[:, rank::size],
        "mc_mr": whole[grid.row :: grid.height, grid.col :: grid.width],
        "vc_star": whole[rank::size],
        "star_star": whole,
    }[layout]


def test_five_by_seven_on_six_ranks():
    whole = 10 * np.arange(5)[:, None] + np.arange(7)

    def body(group):
        grid = Grid(group)
        start = DistMatrix.from_global(grid, whole, "star_vc")
        dealt = start.redistribute("mc_mr")
        rows = dealt.redistribute("vc_star").local
        assert (grid.height, grid.width, dealt.owner(3, 5)) == (2, 3, 5)
        buffer = np.frombuffer(dealt.local.T, whole.dtype).tolist()
        return (
            (grid.row, grid.col),
            buffer,
            start.local[0].tolist(),
            rows.shape,
            rows[:, 0].tolist(),
        )

    assert on(6, body) == [
        ((0, 0), [0, 20, 40, 3, 23, 43, 6, 26, 46], [0, 6], (1, 7), [0]),
        ((1, 0), [10, 30, 13, 33, 16, 36], [1], (1, 7), [10]),
        ((0, 1), [1, 21, 41, 4, 24, 44], [2], (1, 7), [20]),
        ((1, 1), [11, 31, 14, 34], [3], (1, 7), [30]),
        ((0, 2), [2, 22, 42, 5, 25, 45], [4], (1, 7), [40]),
        ((1, 2), [12, 32, 15, 35], [5], (0, 7), []),
    ]


@pytest.mark.parametrize(
    ("size", "shape"), [(1, (1, 1)), (2, (1, 2)), (3, (1, 3)), (5, (5, 1)), (8, (2, 4))]
)
def test_default_grid(size, shape):
    assert set(on(size, lambda group: (Grid(group).height, Grid(group).width))) == {shape}


@pytest.mark.parametrize(("size", "transport"), [(1, "auto"), (2, "shm"), (4, "tcp"), (6, "shm")])
def test_every_pair_of_layouts_round_trips(size, transport):
    def body(group):
        grids = [Grid(group), Grid(group, size)]
        shapes = [(5, 7), (1, 9), (13, 2), (1, 1), (0, 3), (4, 0), (301, 257)]
        for shape, first, second, grid in itertools.product(shapes, LAYOUTS, LAYOUTS, grids):
            whole = numbered(shape)
            start = DistMatrix.from_global(grids[0], whole, first)
            moved = start.redistribute(second, grid=grid)
            assert (moved.layout, moved.shape, moved.grid) == (second, shape, grid)
            assert moved.local.flags.f_contiguous and not np.shares_memory(moved.local, start.local)
            np.testing.assert_array_equal(
                moved.local, expected_block(whole, grid, second), strict=True
            )
            np.testing.assert_array_equal(
                moved.redistribute(first, grid=grids[0]).local, start.local
            )

    on(size, body, transport)


def test_owners_and_dtypes():
    def body(group):
        grid = Grid(group, 3)
        for layout in LAYOUTS:
            matrix = DistMatrix.from_global(grid, numbered((7, 8)), layout)
            owned = [8 * i + j for i, j in np.ndindex(7, 8) if matrix.owner(i, j) == group.rank]
            held = [] if layout == "star_star" and group.rank else sorted(matrix.local.flat)
            assert owned == held
        for dtype in (bool, np.uint16, np.int8, ml_dtypes.bfloat16, np.complex128):
            whole = numbered((9, 5), dtype)
            matrix = DistMatrix.from_global(grid, whole, "mc_mr").redistribute("vc_star")
            np.testing.assert_array_equal(matrix.to_global(), whole, strict=True)

    on(6, body)


def test_tensors(require):
    torch, grid = require.module("torch"), Grid(ringops.init())
    for tensor in (-torch.ones(2, 3, dtype=torch.bfloat16), torch.full((2, 3), 1j).conj().imag):
        assert DistMatrix.from_global(grid, tensor, "mc_mr").local.tolist() == [[-1] * 3] * 2
    assert grid == Grid(grid.group) != Grid(ringops.init())


def test_who_owns_the_memory():
    grid, block = Grid(ringops.init()), np.zeros((2, 3), order="F")
    shared = DistMatrix.from_local(grid, block, (2, 3), "mc_mr")
    copied = DistMatrix.from_global(grid, block, "mc_mr")
    shared.local += 1
    shared.local[0, 0] = 5
    assert (block.sum(), shared.to_global().sum(), copied.to_global().sum()) == (10, 10, 0)
    assert DistMatrix.from_local(grid, numbered((2, 3)), (2, 3), "star_vc").local.flags.f_contiguous
    assert DistMatrix.zeros(grid, (2, 2), "bfloat16", "vc_star").dtype == ml_dtypes.bfloat16


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda g: Grid(g.group, 2), ValueError, "height is 2; expected a divisor"),
        (lambda g: Grid(g.group, 0), ValueError, "height is 0"),
        (lambda g: DistMatrix.zeros(g, (2, 2), "f4", "rows"), ValueError, "'rows'.*star_vc, mc_mr"),
        (lambda g: DistMatrix.zeros(g, (2, -1), "f4", "mc_mr"), ValueError, r"\(2, -1\)"),
        (lambda g: DistMatrix.zeros(g, (2, 2), object, "mc_mr"), TypeError, "dtype object"),
        (lambda g: DistMatrix.from_global(g, np.ones(3), "mc_mr"), ValueError, r"\(n, 1\)"),
        (lambda g: DistMatrix.from_global(g, np.ones((1, 1), ">f4"), "mc_mr"), TypeError, "order"),
        (lambda g: DistMatrix.from_local(g, np.ones((2, 2)), (2, 3), "mc_mr"), ValueError, "holds"),
        (lambda g: DistMatrix.zeros(g, (2, 2), "f4", "mc_mr").owner(2, 0), IndexError, "outside"),
        (lambda g: DistMatrix.zeros(g.group, (2, 2), "f4", "mc_mr"), TypeError, "ringops.Grid"),
    ],
)
def test_rejected(call, error, message):
    with pytest.raises(error, match=message):
        call(Grid(ringops.init()))


def test_ranks_that_ask_for_different_layouts_are_told(tmp_path):
    def body(group):
        matrix = DistMatrix.zeros(Grid(group), (8, 8), "f4", "star_vc")
        matrix.redistribute("mc_mr" if group.rank == 2 else "vc_star")

    assert_faults(
        run_group(tmp_path, 4, body), ringops.MismatchError, [2], "to mc_mr on a 2 x 2 grid"
    )


@pytest.mark.parametrize(
    "call",
    [
        np.sum,
        np.asarray,
        np.sqrt,
        np.shape,
        bool,
        lambda m: m == m.redistribute("star_vc"),
        lambda m: m != 1,
        lambda m: np.ones((2, 2)) + m,
        lambda m: np.ones((2, 2)) == m,
        lambda m: np.array_equal(m, m),
        lambda m: np.array([m, m]),
    ],
)
def test_a_matrix_does_not_pass_for_an_array(call):
    matrix = DistMatrix.from_global(Grid(ringops.init()), np.ones((2, 2)), "mc_mr")
    with pytest.raises(TypeError, match=r"a DistMatrix cannot be .* \.to_global\(\)"):
        call(matrix)
    assert {matrix: 1}[matrix] == 1
