"""The ops under PyTorch's autograd, tracers and compiler: right, or refused."""

import functools
import subprocess
import sys

import numpy as np
import pytest
from layouts import MODES, draws

import ringops

NAMES = ["add", "sub", "mul", "div"]
SHAPES = [((2, 3), (2, 3)), ((2, 3), (3,)), ((2, 1), (1, 3)), ((), (2,)), ((0, 2), (2,))]


@pytest.fixture
def torch(require):
    module = require.module("torch")
    module.manual_seed(0)
    ringops.add(module.ones(1), 1)  # From here on, a tensor is taken for a plain one.
    return module


def leaf(torch, shape, dtype=None):
    return (torch.rand(shape, dtype=dtype or torch.float64) + 0.5).requires_grad_()


def test_a_loss_has_the_gradient_of_every_term(torch):
    w = torch.nn.Parameter(torch.tensor([1.0, 2.0]))
    (w.sum() + ringops.reduce(ringops.add(w, np.float32([3, 4])), "sum_sqr")).backward()
    assert w.grad.tolist() == [9, 13]


@pytest.mark.parametrize("name", NAMES)
def test_first_and_second_derivatives_of_arithmetic(torch, name):
    op, backward = getattr(ringops, name), getattr(ringops, f"{name}_backward")
    for left, right in SHAPES:
        a, b = leaf(torch, left), leaf(torch, right)
        dc = leaf(torch, np.broadcast_shapes(left, right))
        for function, inputs in [
            (op, (a, b)),
            (op, (a, b.detach())),
            (op, (a.detach(), b)),
            (op, (a, 1.5)),
            (op, (3, b)),
            (lambda x, op=op: op(x, x), (a,)),
        ]:
            assert torch.autograd.gradcheck(function, inputs, fast_mode=True)
            assert torch.autograd.gradgradcheck(function, inputs, fast_mode=True)
        assert torch.autograd.gradcheck(backward, (dc, a, b), fast_mode=True)


@pytest.mark.parametrize("mode", MODES)
def test_first_and_second_derivatives_of_reductions(torch, mode):
    for axis, keepdims in [(None, False), (-2, True), ((2, 0), False), ((), False)]:
        x = leaf(torch, (2, 3, 2))
        x.data[0, 1, 1] = 0
        function = functools.partial(ringops.reduce, mode=mode, axis=axis, keepdims=keepdims)
        assert torch.autograd.gradcheck(function, (x,), fast_mode=True)
        assert torch.autograd.gradgradcheck(function, (x,), fast_mode=True)
    assert torch.autograd.gradcheck(lambda x: ringops.reduce(x, mode), (leaf(torch, ()),))


@pytest.mark.parametrize("name", ["float16", "bfloat16", "float32"])
@pytest.mark.parametrize("data_type", ["default", "float_o32xc32", "float_o16xc32"])
def test_gradients_of_reductions_in_every_type(torch, name, data_type):
    """With ties, zeros, and more ties than 16 bits can count."""
    rivals = {
        "sum": lambda x: x.sum(1),
        "sum_sqr": lambda x: x.square().sum(1),
        "product": lambda x: x.prod(1),
        "min": lambda x: x.amin(1),
        "max": lambda x: x.amax(1),
        "mean": lambda x: x.mean(1),
    }
    values = torch.ones(3, 3001)
    values[0, :3], values[1, :2] = torch.tensor([0, 2.2, 3]), 0
    for mode, rival in rivals.items():
        x = values.to(getattr(torch, name), copy=True).requires_grad_()
        exact = x.detach().double().requires_grad_()
        y = ringops.reduce(x, mode, 1, data_type=data_type)
        y.backward(torch.full_like(y, 3))
        rival(exact).backward(torch.full((3,), 3.0).double())
        torch.testing.assert_close(x.grad, exact.grad.to(x.dtype))


def test_gradients_of_any_shapes_agree_with_pytorchs(torch):
    for draw in draws(20, "autograd"):
        name, (left, right) = draw.one_of(*NAMES), draw.operand_shapes()
        a, b = leaf(torch, left), leaf(torch, right)
        ours, theirs = getattr(ringops, name)(a, b), getattr(torch, name)(a, b)
        dc = torch.randn_like(theirs)
        expected = torch.autograd.grad(theirs, (a, b), dc)
        torch.testing.assert_close(torch.autograd.grad(ours, (a, b), dc), expected)


def test_a_scaled_half_precision_loss(torch):
    w = torch.tensor([1e-3, 0], dtype=torch.float16, requires_grad=True)
    ringops.mul(w, 65536.0).backward(torch.tensor([0.5, 0], dtype=torch.float16))
    assert w.grad.tolist() == [32768, 0]


def test_an_operand_that_no_gradient_needs_may_change(torch):
    w = leaf(torch, 3)
    h = w + 0
    y = ringops.mul(h, 2)
    h += 1
    y.sum().backward()
    assert w.grad.tolist() == [2, 2, 2]


@pytest.mark.parametrize(
    "write",
    [
        lambda x: ringops.add(x, x, out=x),
        lambda x: ringops.add(x.numpy(), 1, out=x[:]),
        lambda x: ringops.reduce(x + 0, "sum", (), out=x),
        lambda x: ringops.reduce(np.ones(3), "sum", (), out=x, workspace=bytearray(8)),
        lambda x: ringops.mul_backward(x + 0, x + 0, x + 0, out=(x + 0, x)),
    ],
)
def test_writing_to_a_saved_tensor_is_noticed(torch, write):
    x = torch.ones(3, dtype=torch.float64)
    loss = (leaf(torch, 3) * x).sum()
    write(x)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.parametrize("trained", [True, False])
def test_a_parameter_is_updated_in_place(torch, trained):
    w = torch.nn.Parameter(torch.tensor([1.0, 2.0]), requires_grad=trained)
    with torch.no_grad():
        assert ringops.sub(w, ringops.mul(w, 0.5), out=w) is w
        assert ringops.reduce(w, "sum").item() == 1.5
    assert (w.tolist(), w._version, w.requires_grad) == ([0.5, 1], 1, trained)


def test_out_is_refused_only_while_grad_is_on(torch):
    w, x = torch.ones(3, requires_grad=True), torch.zeros(3)
    for call in [
        lambda: ringops.add(w, x, out=x),
        lambda: ringops.add(x, 5, out=w),
        lambda: ringops.reduce(w, "sum", (), out=x),
        lambda: ringops.mul_backward(x, w, x, out=(x.clone(), x.clone())),
    ]:
        with pytest.raises(RuntimeError, match="autograd cannot record a call with out="):
            call()
    assert (w.tolist(), x.tolist()) == ([1, 1, 1], [0, 0, 0])
    with torch.no_grad():
        assert ringops.sub(w, 0.5, out=w) is w
        assert not ringops.mul(w, w).requires_grad
    with torch.inference_mode():
        y = torch.ones(3)
        assert ringops.add(y, w, out=y).tolist() == [1.5] * 3


def test_operators_are_recorded_or_refuse(torch):
    a, b = leaf(torch, (2, 3)), leaf(torch, 3)
    mul, largest = (ringops.create_operator(n, "f8", **p) for n, p in OPERATORS)
    assert torch.autograd.gradcheck(lambda *x: largest.forward(mul.forward(x))[0], (a, b))
    assert torch.autograd.gradcheck(lambda x: mul.forward([2.5, x])[0], (a,))
    with pytest.raises(RuntimeError, match="autograd cannot record"):
        mul.backward([a, b], [a.detach()])

    group = ringops.init()
    matrix = ringops.DistMatrix.from_global(grid := ringops.Grid(group), a.detach(), "mc_mr")
    for call in [
        lambda: mul.forward([matrix, b]),
        lambda: ringops.DistMatrix.from_global(grid, a, "mc_mr"),
        lambda: ringops.create_operator("Allreduce", "f8", group=group).forward([a]),
    ]:
        with pytest.raises(RuntimeError, match="autograd cannot record"):
            call()


OPERATORS = [("Mul", {}), ("Reduce", {"mode": "max", "axis": 1})]


def every_call(x):
    product = ringops.mul(ringops.add(x, 1), x * 2)
    total = ringops.mul_backward(product, x, x[0])[1] + ringops.sub_backward(x, x, x[0])[1]
    for mode in MODES:
        total = total + ringops.reduce(ringops.div(0.5, product), mode, 0)
    return total


def every_call_by_pytorch(x):
    product = (x + 1) * (x * 2)
    q = 0.5 / product
    reductions = q.sum(0) + q.square().sum(0) + q.prod(0) + q.amin(0) + q.amax(0) + q.mean(0)
    return (product * x).sum(0) - x.sum(0) + reductions


def writes(x):
    x = x + 0
    before, total = x + 1, x[0].int()
    ringops.mul(x, 3, out=x)
    ringops.reduce((x > 1).byte(), "sum", 0, out=total)
    return before + x + total


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
@pytest.mark.filterwarnings("ignore:Converting a tensor to a Python")
@pytest.mark.parametrize(
    "tool", ["jit", "make_fx", "aot_eager", pytest.param("inductor", marks=pytest.mark.slow)]
)
def test_traced_and_compiled_functions_are_right(torch, tool):
    from torch.fx.experimental.proxy_tensor import make_fx

    def convert(function):
        if tool == "jit":
            return torch.jit.trace(function, torch.ones(2, 3))
        if tool == "make_fx":
            return make_fx(function)(torch.ones(2, 3))
        return torch.compile(function, backend=tool, fullgraph=True)

    x = leaf(torch, (2, 3), torch.float32)
    ours, theirs = convert(every_call)(x), every_call_by_pytorch(x)
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(y.sum(), x) for y in (ours, theirs)))
    x = torch.rand(2, 3)
    torch.testing.assert_close(convert(writes)(x), 4 * x + 1 + (3 * x > 1).sum(0))


@pytest.mark.slow
def test_a_first_call_may_be_compiled_with_shapes_and_numbers_that_vary(torch):
    program = """
import torch, ringops
f = torch.compile(lambda x, s: ringops.reduce(ringops.mul(x.T, s), "mean", 1), fullgraph=True)
for n in (2, 3, 4):
    x = torch.rand(n, n + 3, requires_grad=True)
    f(x, n / 2).sum().backward()
    torch.testing.assert_close(x.grad, torch.full_like(x, 0.5))
    torch.testing.assert_close(f(x, n / 2), x.sum(0) / 2)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Dynamo")
def test_what_no_graph_can_hold_is_compiled_around(torch):
    magnitude = ringops.create_operator("Abs", "f4")

    @torch.compile(backend="aot_eager")
    def function(x, array):
        return magnitude.forward([-x])[0] + 1, ringops.add(array * 2, array) + 1

    for value in (1.0, 2.0):
        tensor, array = function(torch.full((2,), value), np.full(2, value))
        assert (tensor.tolist(), array.tolist()) == ([value + 1] * 2, [3 * value + 1] * 2)


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_what_cannot_follow_a_call_is_refused(torch):
    x, forward_ad = torch.ones(2, 3), torch.autograd.forward_ad

    def by_operator(x):
        return ringops.create_operator("Abs", "f4").forward([x])[0]

    for call in (by_operator, lambda x: ringops.add(x, x, out=np.ones((2, 3), "f4"))):
        with pytest.raises(RuntimeError, match="a trace cannot record"):
            torch.jit.trace(call, x)
    for call in (by_operator, every_call, writes):
        with forward_ad.dual_level(), pytest.raises(RuntimeError, match="no forward-mode"):
            call(forward_ad.make_dual(x, x))
        for transform in (torch.func.vmap, torch.func.functionalize, torch.func.jacrev):
            with pytest.raises(RuntimeError, match=r"torch\.func"):
                transform(call)(x)
