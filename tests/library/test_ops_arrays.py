"""Kinds of array, and the kinds and layouts of results."""

import array
import itertools
import tracemalloc

import numpy as np
import pytest
from layouts import assert_same, draws

import ringops

NAMES = ["add", "sub", "mul", "div"]
TORCH_DTYPES = [
    "float16",
    "bfloat16",
    "float32",
    "float64",
    "int8",
    "uint8",
    "int16",
    "int32",
    "int64",
]


@pytest.fixture
def torch(require):
    module = require.module("torch")
    module.manual_seed(0)
    return module


class OnlyDLPack:
    def __init__(self, values):
        self.__dlpack__ = values.__dlpack__
        self.__dlpack_device__ = values.__dlpack_device__


class OnlyOldDLPack(OnlyDLPack):
    def __init__(self, values):
        super().__init__(values)
        self.__dlpack__ = lambda stream=None: values.__dlpack__()


def test_buffers_and_dlpack_arrays_are_used_in_place():
    buffer = array.array("f", [1, 2, 3])
    assert_same(ringops.add(buffer, OnlyDLPack(np.ones(3, np.float32))), np.float32([2, 3, 4]))
    assert ringops.add(buffer, 0.5, out=buffer) is buffer
    assert buffer.tolist() == [1.5, 2.5, 3.5]


@pytest.mark.parametrize("kind", [OnlyDLPack, OnlyOldDLPack])
@pytest.mark.parametrize("name", TORCH_DTYPES)
def test_dlpack_arrays_of_every_dtype_are_read_and_written(require, torch, kind, name):
    require.module("ml_dtypes")
    x = torch.arange(12).to(getattr(torch, name)).reshape(3, 4)
    for view in (x.T[1:], x[1, 2], x[:0]):
        result = ringops.add(kind(view), 1)
        assert (result.dtype.name, result.tolist()) == (name, (view + 1).tolist())
        ringops.add(kind(view), 1, out=kind(view))
        assert view.tolist() == result.tolist()


def test_a_read_only_dlpack_array_stays_so():
    x = OnlyDLPack(np.broadcast_to(np.arange(3.0)[::-1], (1, 3)))
    assert ringops.add(x, x).tolist() == [[4, 2, 0]]
    with pytest.raises(ValueError, match="read-only"):
        ringops.add(x, x, out=x)


def test_numpy_scalars_are_arrays_of_no_dimensions():
    for kind in (np.float32, np.float64, np.int8):
        for a, b in ((kind(5), 2), (5, kind(2)), (kind(5), kind(2))):
            assert_same(ringops.sub(a, b), kind(3))


def test_inputs_whose_elements_share_memory():
    for draw in draws(40):
        x = draw.random.integers(-9, 9, draw.one_of(40, 3000)).astype(draw.one_of("f4", "i2"))
        windows = np.lib.stride_tricks.sliding_window_view(x, draw.one_of(2, 5, 33))
        x = np.broadcast_to(windows, (draw.one_of(1, 3, 20), *windows.shape))
        x, axis = x.transpose(draw.random.permutation(3)), draw.axis(x.shape)
        assert_same(ringops.reduce(x, "sum", axis), x.sum(axis))
        assert_same(ringops.sub(x, x[::-1]), x - x[::-1])
        assert_same(ringops.mul_backward(x, x, x[0])[1], (x * x).sum(0, x.dtype))


def test_gradients_in_blocks_of_one_array_are_refused_only_if_they_overlap():
    whole, dc = np.zeros((3, 4, 7), np.float32), np.ones((3, 2, 3), np.float32)
    blocks = [whole[:, i : i + 2, j : j + 3] for i in range(3) for j in range(5)]
    for da, db in itertools.product(blocks, [block[::-1, :, ::-1] for block in blocks]):
        if np.shares_memory(da, db):
            with pytest.raises(ValueError, match="da may overlap db"):
                ringops.sub_backward(dc, dc, dc, out=(da, db))
        else:
            ringops.sub_backward(dc, dc, dc, out=(da, db))
            assert np.all(da == 1) and np.all(db == -1)


def test_the_most_dimensions():
    x = np.zeros((2,) * 12 + (1,) * 52, [("tag", np.uint8), ("x", np.int32)])["x"].T
    x[...] = np.arange(x.size).reshape(x.shape)
    odd = tuple(range(1, 64, 2))
    sums = x.sum(odd, np.int32, keepdims=True)
    assert_same(ringops.reduce(x, "sum", odd, keepdims=True, data_type="same"), sums)
    assert_same(ringops.add(x, sums), x + sums)
    assert_same(ringops.add_backward(x, x, sums)[1], sums)


@pytest.mark.parametrize("name", ["float32", "int16", "bfloat16"])
def test_fields_of_packed_records_are_used_in_place(require, name):
    dtype = require.module("ml_dtypes").bfloat16 if name == "bfloat16" else name
    records = np.zeros((1000, 200), [("tag", np.uint8), ("x", dtype), ("y", dtype)])
    records["x"] = np.arange(200)
    tracemalloc.start()
    ringops.add(records["x"], 1, out=records["y"])
    largest = ringops.reduce(records["y"], "max", 0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < records["x"].nbytes // 4
    assert records[-1].tolist() == [(0, i, i + 1) for i in range(200)]
    assert largest.tolist() == list(range(1, 201))


def test_results_are_laid_out_like_the_inputs():
    c = np.ones((4, 5, 6), np.float32)
    f, channels_last = np.asfortranarray(c), np.ones((4, 6, 5), np.float32).swapaxes(1, 2)
    for x in (c, f, channels_last):
        assert ringops.add(x, c[0]).strides == ringops.add(c[0], x).strides == x.strides
        assert ringops.add(np.broadcast_to(c[0, 0], c.shape), x).strides == x.strides
        assert ringops.mul_backward(c, x, c[0])[0].strides == x.strides
        assert ringops.add_backward(x, x.shape, ())[0].strides == x.strides
        for axis in range(3):
            assert ringops.reduce(x, "sum", axis).strides == x.sum(axis).strides


@pytest.mark.parametrize("name", TORCH_DTYPES)
def test_tensors_give_tensors(torch, name):
    x = torch.arange(24).to(getattr(torch, name)).reshape(2, 3, 4).transpose(0, 2)
    for actual, expected in [
        (ringops.add(x, x[0]), x + x[0]),
        (ringops.sub(x[:, :1], x[0]), x[:, :1] - x[0]),
        (ringops.mul(2, x), x * 2),
        (ringops.reduce(x, "max", (0, 2)), x.amax((0, 2))),
        (ringops.reduce(x[:0], "sum", 0), x[:0].sum(0)),
        (ringops.add_backward(x, x, 0)[0], x),
    ]:
        torch.testing.assert_close(actual, expected, rtol=0, atol=0)

    out = torch.zeros_like(x)
    assert ringops.add(x, x, out=out) is out
    assert torch.equal(out, 2 * x)


def test_a_tensor_with_a_numpy_array_gives_a_tensor(torch):
    x = torch.ones(2, 3, dtype=torch.float16)
    torch.testing.assert_close(ringops.add(x.numpy(), x[0]), 2 * x)
    torch.testing.assert_close(ringops.reduce(x, "sum", data_type="float_o32xc32"), x.float().sum())


@pytest.mark.parametrize("name", NAMES)
def test_gradients_agree_with_autograd(torch, name):
    for draw in draws(25, name):
        a, b = (torch.rand(shape, dtype=torch.float64) + 0.5 for shape in draw.operand_shapes())
        c = getattr(torch, name)(a.requires_grad_(), b.requires_grad_())
        dc = torch.randn_like(c)
        torch.testing.assert_close(getattr(ringops, name)(a, b), c)
        gradients = getattr(ringops, f"{name}_backward")(dc, a, b)
        torch.testing.assert_close(gradients, torch.autograd.grad(c, (a, b), dc))


@pytest.mark.parametrize("name", NAMES)
def test_gradients_of_nan_infinities_and_zeros_agree_with_autograd(torch, name):
    odd = torch.tensor([torch.nan, torch.inf, -torch.inf, 0.0, -0.0, 2.0])
    dc, a, b = (x.clone() for x in torch.meshgrid(odd, odd, odd, indexing="ij"))
    c = getattr(torch, name)(a.requires_grad_(), b.requires_grad_())
    gradients = getattr(ringops, f"{name}_backward")(dc, a, b)
    torch.testing.assert_close(gradients, torch.autograd.grad(c, (a, b), dc), equal_nan=True)


def test_a_lazily_negated_tensor_is_not_misread(torch):
    x = torch.tensor([1 + 2j]).conj().imag
    for call in (lambda: ringops.reduce(x, "sum"), lambda: ringops.add(x, x, out=torch.ones(1))):
        with pytest.raises(ValueError, match="resolve_neg"):
            call()


def test_tensors_with_no_plain_memory_are_refused(torch):
    class Wrapper(torch.Tensor):
        @classmethod
        def __torch_dispatch__(cls, *arguments, **options):
            raise NotImplementedError

    x = torch.ones(2, 3)
    ringops.add(x, x)  # From here on, a tensor is taken for a plain one.
    for kind, odd in {
        "one of layout torch.sparse_coo": x.to_sparse(),
        "one on meta": x.to("meta"),
        "a Wrapper": torch.Tensor._make_wrapper_subclass(Wrapper, (2, 3)),
    }.items():
        for arguments in ((odd, odd, None), (x, odd, None), (x, x, odd)):
            with pytest.raises(TypeError, match=f"must be a plain dense tensor .*, not {kind}"):
                ringops.add(*arguments[:2], out=arguments[2])
        with pytest.raises(TypeError, match=kind):
            ringops.reduce(odd, "sum")


def test_a_masked_array_is_not_misread():
    x = np.ma.array([1.0, 2.0], mask=[True, False])
    for call in (lambda: ringops.reduce(x, "sum"), lambda: ringops.add(x.data, 1, out=x)):
        with pytest.raises(TypeError, match="masked"):
            call()


def test_an_array_of_more_than_two_billion_elements():
    x = np.zeros((1 << 31) + 12, np.int8)  # Its pages take no memory until they are written.
    x[[5, -1]] = -3, 7
    assert [ringops.reduce(x, mode) for mode in ("sum", "min", "max")] == [4, -3, 7]
    assert ringops.reduce(x.reshape(-1, 4), "sum", 0).tolist() == [0, -3, 0, 7]
    corners = x[:: (1 << 31) + 11]
    assert ringops.add(corners, corners).tolist() == [0, 14]


@pytest.mark.slow
def test_writing_more_than_two_billion_elements():
    x = np.zeros(((1 << 29) + 3, 4), np.int8)
    x[-1] = 10
    ringops.add(x, np.int8([1, 2, 3, 4]), out=x)
    assert (x[0].tolist(), x[-1].tolist()) == ([1, 2, 3, 4], [11, 12, 13, 14])
    da, db = ringops.sub_backward(x, x, (4,))
    assert (da[-1].tolist(), db.tolist()) == ([11, 12, 13, 14], [-13, -16, -19, -22])
