"""The registry, and operators on local arrays."""

import weakref

import ml_dtypes
import numpy as np
import pytest
from layouts import ALL_DTYPES, HALVES, INTEGERS, assert_same, is_integer
from ranks import on

import ringops
import ringops_native as native
from ringops import DistMatrix, Grid, create_operator

MODES = ["sum", "sum_sqr", "product", "min", "max", "mean"]


def finite_differences(op, inputs, output_grad):
    """The gradient of sum(output * output_grad) with respect to each input."""
    gradients = [np.zeros_like(each) for each in inputs]
    for gradient, x in zip(gradients, inputs, strict=True):
        for index in np.ndindex(x.shape):
            for direction in (1, 1j) if np.iscomplexobj(x) else (1,):
                losses, start = [], x[index]
                for step in (1e-6, -1e-6):
                    x[index] = start + step * direction
                    losses.append(np.sum(op.forward(inputs)[0] * output_grad))
                x[index] = start
                gradient[index] += direction * (losses[0] - losses[1]) / 2e-6
    return gradients


@pytest.mark.parametrize(
    ("name", "params", "shapes", "dtype"),
    [
        *((name, {}, [(2, 1, 3), (4, 1)], "float64") for name in ("Add", "Sub", "Mul", "Div")),
        *(
            ("Reduce", {"mode": mode, "axis": axis}, [(2, 3, 4)], "float64")
            for mode in MODES
            for axis in (None, -2, (0, 2))
        ),
        ("Reduce", {"mode": "max", "axis": 0, "keepdims": True}, [(3, 2)], "float64"),
        ("Abs", {}, [(3, 4)], "float64"),
        ("Abs", {}, [(3, 4)], "complex128"),
    ],
)
def test_gradients_agree_with_finite_differences(name, params, shapes, dtype):
    random, op = np.random.default_rng(1), create_operator(name, dtype, **params)
    inputs = [(random.uniform(0.5, 2, s) * random.choice([-1, 1], s)).astype(dtype) for s in shapes]
    if dtype == "complex128":
        inputs[0].imag = random.normal(size=shapes[0])
    output_grad = np.asarray(random.normal(size=op.forward(inputs)[0].shape))
    expected = finite_differences(op, inputs, output_grad)
    for ours, theirs in zip(op.backward(inputs, [output_grad]), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-6, strict=True)


def test_edges_agree_with_pytorch(require):
    torch = require.module("torch")
    x = torch.tensor([[0.0, 2, 3], [0, 0, 5], [4, -4, 4], [1, torch.inf, -0.0]], requires_grad=True)
    z = torch.tensor([0, 3 + 4j, -1e30 + 1e30j, 1e-30j], requires_grad=True)
    cases = [
        (
            create_operator("Reduce", torch.float32, mode="product", axis=1),
            x[:3],
            lambda t: t.prod(1),
        ),
        (create_operator("Reduce", "float32", mode="max", axis=1), x, lambda t: t.amax(1)),
        (create_operator("Reduce", "float32", mode="min"), x, torch.amin),
        (create_operator("Abs", "float32"), x, torch.abs),
        (create_operator("Abs", "complex64"), z, torch.abs),
    ]
    for op, value, function in cases:
        expected = function(value)
        output_grad = torch.full_like(expected, 3)
        torch.testing.assert_close(op.forward([value])[0], expected)
        (gradient,) = torch.autograd.grad(expected, value, output_grad)
        torch.testing.assert_close(op.backward([value.detach()], [output_grad])[0], gradient)


@pytest.mark.parametrize("dtype", ALL_DTYPES, ids=str)
def test_every_dtype(dtype):
    x = np.array([[3, 1, 3], [0, 2, 1]]).astype(dtype)[:, ::-1]
    gradients = {
        "sum": [[2, 2, 2], [2, 2, 2]],
        "sum_sqr": [[12, 4, 12], [4, 8, 0]],
        "product": [[6, 18, 6], [0, 0, 4]],
        "min": [[0, 2, 0], [0, 0, 2]],
        "max": [[1, 0, 1], [0, 2, 0]],
        "mean": np.full((2, 3), 2 / 3),
    }
    for mode, expected in gradients.items():
        for data_type in ("default", "same"):
            op = create_operator("Reduce", dtype, mode=mode, axis=1, data_type=data_type)
            y = ringops.reduce(x, mode, 1, data_type=data_type)
            assert_same(op.forward([x])[0], y)
            assert op.traits.output_dtype == y.dtype
            if is_integer(dtype) == is_integer(y.dtype):
                (gradient,) = op.backward([x], [np.full(2, 2).astype(y.dtype)])
                assert_same(gradient, np.array(expected).astype(dtype))
    signed, op = np.array([-3, 0, 2]).astype(dtype), create_operator("Abs", dtype)
    np.testing.assert_array_equal(op.forward([signed])[0], np.abs(signed), strict=True)
    (gradient,) = op.backward([signed], [np.ones(3, dtype)])
    np.testing.assert_array_equal(gradient, np.sign(signed), strict=True)
    np.testing.assert_array_equal(create_operator("Mul", dtype).forward([x, 2])[0], x + x)


@pytest.mark.parametrize(
    ("dtype", "value"), [("float16", 300), ("float16", 1e-4), ("float32", 1e30), ("float32", 1e-30)]
)
def test_the_gradient_of_a_product_that_is_out_of_range(dtype, value):
    x, op = np.array([value, -value], dtype), create_operator("Reduce", dtype, mode="product")
    assert_same(op.backward([x], [1])[0], x[::-1])


@pytest.mark.parametrize("dtype", INTEGERS)
@pytest.mark.parametrize("data_type", ["default", "same"])
def test_the_gradient_of_a_product_that_wraps(dtype, data_type):
    x = np.random.default_rng(0).integers(-(2**63), 2**63, (40, 3)).astype(dtype)
    x[0, 0] = x[1, 0] = x[1, 1] = 0
    op = create_operator("Reduce", dtype, mode="product", axis=1, data_type=data_type)
    (gradient,) = op.backward([x], [np.full(40, 3, op.traits.output_dtype)])
    assert_same(gradient, 3 * np.roll(x, 1, 1) * np.roll(x, 2, 1))


@pytest.mark.parametrize("dtype", INTEGERS)
@pytest.mark.parametrize("rounding", [None, "trunc", "floor"])
def test_div_of_integers_is_the_ops(dtype, rounding):
    x, op = np.array([-7, 7]).astype(dtype), create_operator("Div", dtype, rounding=rounding)
    for inputs in ([x, 2], [9, x], [x, x[::-1]]):
        assert_same(op.forward(inputs)[0], ringops.div(*inputs, rounding=rounding))
    assert op.traits.output_dtype == (dtype if rounding else np.float64)


@pytest.mark.parametrize("dtype", HALVES)
@pytest.mark.parametrize("name", ["Add", "Sub", "Mul", "Div"])
def test_a_number_beside_16_bit_floats_stays_float32(name, dtype):
    x, op = np.array([1e-3, 3, 0.7]).astype(dtype), create_operator(name, dtype)
    dc = x[::-1] / dtype(1000)
    for inputs in ([x, 65536.0], [0.9, x], [x[0, ...], 0.9]):
        assert_same(op.forward(inputs)[0], getattr(ringops, name.lower())(*inputs))
        seed = dc if np.ndim(inputs[0]) + np.ndim(inputs[1]) else dc[0, ...]
        expected = getattr(ringops, f"{name.lower()}_backward")(seed, *inputs)
        for ours, right in zip(op.backward(inputs, [seed]), expected, strict=True):
            assert_same(ours.astype(dtype), right)


def test_abs_of_a_large_strided_array():
    x = np.random.default_rng(2).normal(size=(700, 5, 300)).transpose(2, 0, 1)[::-1, :, 1:4]
    np.testing.assert_array_equal(create_operator("Abs", x.dtype).forward([x])[0], np.abs(x))


def test_traits_come_from_the_bindings():
    traits = create_operator("Abs", np.complex64).traits
    assert (traits.input_dtype, traits.output_dtype, traits.device) == (
        "complex64",
        np.float32,
        "cpu",
    )
    assert create_operator("Add", "bfloat16").traits.output_dtype == ml_dtypes.bfloat16
    (gradient,) = create_operator("Abs", "c8").backward([np.complex64(3 + 4j)], [5.0])
    assert gradient == pytest.approx(3 + 4j)
    assert native.OperatorTraitsComplex64.base_type is native.OperatorComplex64


ONES = np.ones(3, np.float32)
INTS = np.ones(3, np.int64)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: create_operator("Ad", "f4"), ValueError, "no operator 'Ad'.*'Abs', 'Add'"),
        (lambda: create_operator("Add", "f4", engine="x"), ValueError, "engine 'x'.*'default'"),
        (lambda: create_operator("Allgather", "f4", engine="rng"), ValueError, "'rng'.*'ring'"),
        (lambda: create_operator("Add", "f4", device="tpu"), ValueError, "'tpu'.*cpu, cuda"),
        (lambda: create_operator("Reduce", "c8"), TypeError, "dtype 'complex64'.*'float32'"),
        (lambda: create_operator("Add", "flaot"), TypeError, "dtype 'flaot'.*'float32'"),
        (lambda: create_operator("Add", "f4", axis=1), ValueError, "no parameter 'axis'"),
        (lambda: create_operator("Reduce", "f4", mode="all"), ValueError, "'all'.*sum_sqr"),
        (lambda: create_operator("Reduce", "f4", axis="x"), ValueError, "'axis' is a string"),
        (lambda: create_operator("Allreduce", "f4"), ValueError, "'group' is missing"),
        (lambda: create_operator("Add", "f8").forward([ONES, ONES]), TypeError, "float32.*float64"),
        (lambda: create_operator("Add", "f4").forward([ONES]), ValueError, "1 inputs; expected 2"),
        (lambda: create_operator("Abs", "f4").forward([np.array(["a"])]), TypeError, "<U1"),
        (lambda: create_operator("Abs", "f4").forward(ONES), TypeError, "must be a list"),
        (lambda: create_operator("Abs", "f4").backward([ONES], [ONES[:2]]), ValueError, r"\(2,\)"),
        (lambda: create_operator("Reduce", "f4", axis=1).forward([ONES]), ValueError, "axis 1"),
        (
            lambda: create_operator("Div", "i8", rounding="floor").forward([np.ones(2, int), 0]),
            ZeroDivisionError,
            "zero",
        ),
        (lambda: create_operator("Div", "f4", rounding="floor"), TypeError, "is for integers"),
        (lambda: create_operator("Div", "i4", rounding="up"), ValueError, "'up'.*trunc, floor"),
        (lambda: create_operator("Div", "i8").backward([INTS, 2], [INTS / 2]), TypeError, "trunc"),
        (
            lambda: create_operator("Reduce", "i8", mode="mean").backward([INTS], [1.0]),
            TypeError,
            "only with data_type 'same'",
        ),
        (lambda: create_operator("Add", "f2").forward([ONES, ONES]), TypeError, "float32.*float16"),
        (lambda: ringops.register_operator("Add", dict), ValueError, "already registered"),
    ],
)
def test_rejected(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize("engine", [None, "ring"])
def test_collectives(engine):
    def body(group):
        gather = create_operator("Allgather", "float32", engine=engine, group=group)
        for dtype in ("float32", "int64", "float16"):
            inputs = [np.array([1, 2], dtype) + 4 * group.rank + 2 * k for k in range(2)]
            (gathered,) = gather.forward(inputs)
            np.testing.assert_array_equal(
                gathered, np.arange(1, 13, dtype=dtype).reshape(3, 2, 2), strict=True
            )
            np.testing.assert_array_equal(gather.backward(inputs, [gathered]), 3 * np.array(inputs))
        with pytest.raises(TypeError, match="complex64"):
            gather.forward([np.ones(2, np.complex64)])
        mean = create_operator("Allreduce", "float32", engine=engine, group=group, op="mean")
        own = [ONES * group.rank, np.float32([[3 * group.rank]])]
        assert [each.tolist() for each in mean.forward(own)] == [[1, 1, 1], [[3]]]
        assert [each.tolist() for each in mean.backward(own, own)] == [[1, 1, 1], [[3]]]
        assert own[1] == 3 * group.rank

    on(3, body)


def test_an_operator_written_in_python():
    class Scale:
        elementwise = True

        def __init__(self, dtype, factor):
            self.factor = dtype.type(factor)

        def forward(self, inputs):
            return [inputs[0] * self.factor]

        def backward(self, inputs, output_grads):
            return [output_grads[0] * self.factor]

    class Whole(ringops.Operator):
        output_dtype = "int64"

        def forward(self, inputs):
            return [np.array(inputs[0].shape)]

    ringops.register_operator("Scale", Scale)
    ringops.register_operator("Scale", lambda dtype: Whole(), engine="shape")
    op, other = (
        create_operator("Scale", "f4", factor=2),
        create_operator("Scale", "f4", engine="shape"),
    )
    assert op.forward([ONES])[0].tolist() == [2, 2, 2] and op.factor == 2
    assert (op.traits.input_dtype, other.traits.output_dtype) == ("float32", "int64")
    with pytest.raises(ValueError, match=r"Scale has no engine 'fast'.*'default', 'shape'"):
        create_operator("Scale", "f4", engine="fast")
    with pytest.raises(TypeError, match="flaot"):
        create_operator("Scale", "flaot", factor=2)

    def body(group):
        x = DistMatrix.from_global(Grid(group), np.ones((3, 5), np.float32), "star_vc")
        assert op.backward([x], op.forward([x]))[0].to_global().tolist() == [[4] * 5] * 3
        assert other.forward([x])[0].tolist() == [3, 5]
        with pytest.raises(ValueError, match=r'output_grads\[0\].redistribute\("star_vc"'):
            op.backward([x], [x.redistribute("vc_star")])

    on(2, body)


def test_a_pass_keeps_none_of_its_arrays():
    op, x, seed = create_operator("Mul", "float32"), np.ones(9, "f4"), np.ones(9, "f4")
    arrays = [x, seed, *op.forward([x, x]), *op.backward([x, x], [seed])]
    references = [weakref.ref(each) for each in arrays]
    del x, seed, arrays
    assert [each() for each in references] == [None] * 5
