"""Operators on distributed matrices agree with the same operators on one process."""

import itertools
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from layouts import ALL_DTYPES, HALVES, assert_same, is_integer
from ranks import assert_faults, on, run_group
from test_dist_matrix import LAYOUTS, expected_block
from test_operators import MODES

import ringops
from ringops import DistMatrix, Grid, create_operator

ROOT = Path(__file__).parent.parent.parent


def assert_holds(result, whole):
    """Checks this rank's own block, so that every copy of a replicated result is checked."""
    if isinstance(result, DistMatrix):
        assert result.shape == whole.shape
        result, whole = result.local, expected_block(whole, result.grid, result.layout)
    assert result.dtype == whole.dtype
    np.testing.assert_allclose(
        result.astype(complex), whole.astype(complex), rtol=1e-12, strict=True
    )


def check(op, grid, wholes, layouts):
    """A layout of None passes the plain array."""
    inputs = [
        DistMatrix.from_global(grid, whole, layout) if layout else whole
        for whole, layout in zip(wholes, layouts, strict=True)
    ]
    (expected,), (output,) = op.forward(wholes), op.forward(inputs)
    assert_holds(output, expected)
    whole_grad = (1 + np.arange(expected.size) % 3).reshape(expected.shape).astype(expected.dtype)
    gradients = op.backward(inputs, [DistMatrix.from_global(grid, whole_grad, output.layout)])
    for gradient, whole, layout in zip(
        gradients, op.backward(wholes, [whole_grad]), layouts, strict=True
    ):
        assert getattr(gradient, "layout", None) == layout
        assert_holds(gradient, whole)


@pytest.mark.parametrize(("size", "height"), [(1, 1), (2, 2), (4, 2), (6, 2)])
def test_arithmetic(size, height):
    def body(group):
        grid, random = Grid(group, height), np.random.default_rng(3)
        ops = itertools.cycle(
            create_operator(name, "f8") for name in ("Add", "Sub", "Mul", "Div", "Div")
        )
        for layout, (m, n) in itertools.product(LAYOUTS, [(5, 7), (1, 2), (3, 1), (0, 4)]):
            shapes = [(m, n), (m, 1), (1, n), (1, 1)]
            for first, second in itertools.product(shapes, shapes):
                wholes = [random.uniform(1, 2, first), random.uniform(1, 2, second)]
                for other in [layout, *["star_star", None] * (1 in second)]:
                    check(next(ops), grid, wholes, [layout, other])
                    check(next(ops), grid, wholes[::-1], [other, layout])
            check(next(ops), grid, [np.ones((m, n)), np.arange(1.0, n + 1)], [layout, None])
            check(create_operator("Abs", "c16"), grid, [random.normal(size=(m, n)) + 1j], [layout])

    on(size, body)


@pytest.mark.parametrize(("size", "height"), [(1, 1), (4, 2), (6, 3)])
def test_reduce(size, height):
    def body(group):
        grid, random = Grid(group, height), np.random.default_rng(4)
        for mode, axis, layout in itertools.product(MODES, (0, -1, None), LAYOUTS):
            op = create_operator("Reduce", "f8", mode=mode, axis=axis, keepdims=True)
            for shape in [(5, 7), (1, 2), (2, 1)]:
                check(op, grid, [random.integers(-3, 4, shape) / 2], [layout])

    on(size, body)


def test_reduce_in_every_dtype_and_over_nothing():
    def body(group):
        grid = Grid(group)
        for dtype, mode, axis in itertools.product(ALL_DTYPES, MODES, (0, 1)):
            for data_type in ["same", *["default"] * (is_integer(dtype) and mode != "mean")]:
                options = {"mode": mode, "axis": axis, "keepdims": True, "data_type": data_type}
                op = create_operator("Reduce", dtype, **options)
                check(op, grid, [np.array([[1, 2, 4, 1]]).astype(dtype)], ["mc_mr"])
        large = DistMatrix.from_global(grid, 17 * 10**17 + np.arange(6).reshape(2, 3), "mc_mr")
        (mean,) = create_operator("Reduce", "i8", mode="mean", data_type="same").forward([large])
        assert_same(mean.to_global(), [[17 * 10**17 + 2]])
        (quotient,) = create_operator("Div", "i8").forward([large, 2])
        assert_same(quotient.to_global(), np.full((2, 3), 8.5e17))
        for whole, mode, expected in [
            (np.full((4, 6), 100, np.int8), "mean", 100),
            (np.full((100, 100), 200, np.uint8), "sum", 2_000_000),
            (np.array([[1, 1, 1, 0]]), "mean", 0.75),
            (np.full((2, 3), 17 * 10**17), "mean", 1.7e18),
            (np.full((4, 6), 60000, np.float16), "mean", 60000),
            (np.float32([[1, np.nan, 3]]), "max", np.nan),
            (np.ones((0, 3)), "product", 1),
        ]:
            matrix = DistMatrix.from_global(grid, whole, "mc_mr")
            (result,) = create_operator("Reduce", whole.dtype, mode=mode).forward([matrix])
            np.testing.assert_array_equal(result.to_global(), [[expected]])
        with pytest.raises(ValueError, match="which is empty"):
            create_operator("Reduce", "f8", mode="min", axis=0).forward([matrix])

    on(4, body)


def test_gradients_of_16_bit_floats_are_rounded_once():
    cancelling = {"float16": ([6e4, -6e4, 6e4, -6e4], 0), "bfloat16": ([1000, -1000, 1, 1], 2)}

    def body(group):
        for dtype, height, layout in itertools.product(HALVES, (1, 2), LAYOUTS):
            grid, (values, total) = Grid(group, height), cancelling[np.dtype(dtype).name]
            for shape in (1, 4), (4, 1):
                dc = DistMatrix.from_global(grid, np.reshape(values, shape).astype(dtype), layout)
                _, bias = create_operator("Add", dtype).backward([dc, np.ones(1, dtype)], [dc])
                assert bias.tolist() == [total]
            # Every sum of these is exact in float32, and many are not in 16 bits.
            whole = (np.arange(3 * 41).reshape(3, 41) % 13 * 16 + 1).astype(dtype)
            for name, shape in itertools.product(("Sub", "Mul", "Div"), [(3, 1), (1, 41), (1, 1)]):
                op, vector = create_operator(name, dtype), np.full(shape, 2, dtype)
                check(op, grid, [whole, vector], [layout, None])
                check(op, grid, [whole[:2, :2], vector[:2, :2]], [layout, layout])
            x = DistMatrix.from_global(grid, whole, layout)
            scaled = create_operator("Mul", dtype).forward([x, 0.9])[0]
            assert_same(scaled.to_global(), ringops.mul(whole, 0.9))

    on(2, body)


def test_an_elementwise_operator_does_not_communicate():
    def body(group):
        x = DistMatrix.from_global(Grid(group), np.ones((4, 4)), "mc_mr")
        # The other ranks do not make the call, and would be waited for if they were needed.
        if group.rank == 3:
            add = create_operator("Add", "f8")
            assert add.forward([x, x])[0].local.sum() == add.forward([x, np.ones(4)])[0].local.sum()
        group.barrier()

    on(4, body)


def test_a_fault_in_one_column_is_named_to_all(tmp_path):
    def body(group):
        x = DistMatrix.from_global(Grid(group), np.ones((4, 4)), "mc_mr")
        op = create_operator("Reduce", "f8", axis=0)
        op.forward([x])
        group.close() if group.rank == 3 else op.forward([x])

    assert_faults(run_group(tmp_path, 4, body, silent=[3]), ringops.PeerLostError, [3], "rank 3")


def test_ranks_that_reduce_differently_are_told(tmp_path):
    def body(group):
        x = DistMatrix.from_global(Grid(group), np.ones((4, 4)), "mc_mr")
        create_operator("Reduce", "f8", mode="mean" if group.rank == 1 else "sum").forward([x])

    assert_faults(run_group(tmp_path, 4, body), ringops.MismatchError, [1], "take the mean")


def test_one_rank_rejects_its_input_to_a_collective(tmp_path):
    def body(group):
        op = create_operator("Allreduce", "f8", group=group)
        op.forward([np.ones(2, "f4" if group.rank == 1 else "f8")])

    outcomes = run_group(tmp_path, 3, body)
    assert type(outcomes.pop(1)) is TypeError
    assert_faults(outcomes, ringops.PeerLostError, [1], "float32")


def test_a_refusal_names_the_call_that_mends_it():
    def body(group):
        grid, add, whole = Grid(group), create_operator("Add", "f8"), np.ones((4, 6))
        x = DistMatrix.from_global(grid, whole, "mc_mr")
        strangers = [
            x.redistribute("star_vc"),
            x.redistribute("star_star"),
            DistMatrix.from_global(grid, whole[:1], "vc_star"),
            x.redistribute("mc_mr", grid=Grid(group, 4)),
            DistMatrix.from_global(Grid(group.split(0)), whole, "mc_mr"),
            whole,
        ]
        for stranger in strangers:
            with pytest.raises(ValueError, match=": call ") as refusal:
                add.forward(inputs := [x, stranger])
            remedy = str(refusal.value).partition(": call ")[2]
            mended = eval(remedy, {"inputs": inputs, "DistMatrix": DistMatrix})
            assert add.forward([x, mended])[0].to_global().sum() == 48
        with pytest.raises(ValueError, match=r'output_grads\[0\].redistribute\("mc_mr"\)'):
            add.backward([x, x], strangers[:1])

    on(4, body)


def test_one_ranks_zero_divisor_does_not_leave_the_others_waiting(tmp_path):
    def body(group):
        grid, divisors = Grid(group), np.ones((2, 2), int)
        divisors[0, 0] = 0
        x, op = (
            DistMatrix.from_global(grid, divisors, "mc_mr"),
            create_operator("Div", int, rounding="trunc"),
        )
        op.backward([7, x], [x])

    outcomes = run_group(tmp_path, 4, body)
    assert type(outcomes.pop(0)) is ZeroDivisionError
    assert {type(each) for each in outcomes.values()} == {ringops.PeerLostError}


def test_the_example_reaches_the_same_parameters_three_ways():
    script = ROOT / "examples/fit_scale_shift.py"
    result = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=120)
    fits = [line.partition(":")[2].strip() for line in result.stdout.splitlines()]
    assert fits == ["scale [ 2.  -1.   0.5] shift [ 1.  4. -3.]"] * 3, result.stderr
