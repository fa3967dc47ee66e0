"""PyTorch's tensors in a group's own calls, beside autograd and the compilers."""

import pytest
from ranks import on

import ringops


@pytest.fixture
def torch(require):
    return require.module("torch")


READS = [
    lambda g, x: g.allgather(x),
    lambda g, x: g.allgather([x.detach(), x]),
    lambda g, x: g.reduce_scatter(x),
    lambda g, x: g.broadcast(x),
    lambda g, x: g.gather(x),
    lambda g, x: g.scatter(x),
    lambda g, x: g.alltoall(x),
    lambda g, x: g.allgatherv(x),
    lambda g, x: g.alltoallv([x]),
    lambda g, x: g.send(x, 0, tag=1),
]
WRITES = [
    lambda g, x: g.allreduce(x),
    lambda g, x: g.reduce(x),
    lambda g, x: g.allgather(x.new_ones(2), out=x),
    lambda g, x: g.reduce_scatter(x.new_ones(1, 2), out=x),
    lambda g, x: g.gather(x.new_ones(2), out=x),
    lambda g, x: g.scatter(x.new_ones(1, 1, 2), out=x),
    lambda g, x: g.alltoall(x.new_ones(1, 2), out=x),
    lambda g, x: g.send(x.new_ones(1, 2), 0) or g.recv(x, 0),
]


@pytest.mark.parametrize("call", READS + WRITES)
def test_a_tensor_that_requires_grad_is_refused_while_grad_is_on(torch, call):
    group, x = ringops.init(), torch.ones(1, 2, requires_grad=True)
    with pytest.raises(RuntimeError, match="requires grad"):
        call(group, x)
    with torch.no_grad():
        call(group, x)
    assert (x._version > 0) == (call in WRITES)


def test_backward_notices_a_saved_tensor_that_was_overwritten(torch):
    def body(group):
        saved = torch.ones(2)
        loss = (torch.ones(2, requires_grad=True) * saved).sum()
        group.broadcast(saved)
        if group.rank == 0:
            return loss.backward()
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()
        with torch.inference_mode():
            ringops.init().allreduce(torch.ones(2))

    on(2, body)


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_a_trace_is_refused(torch):
    group = ringops.init()
    with pytest.raises(RuntimeError, match="cannot record a collective"):
        torch.jit.trace(lambda x: group.allgather(x), torch.ones(2))


@pytest.mark.slow
def test_a_compiled_function_is_right(torch):
    def body(group):
        def step(x):
            x = x * 2
            group.allreduce(x)
            return group.allgather(x + group.rank) + 1

        compiled = torch.compile(step, backend="aot_eager")
        return [compiled(torch.full((1,), value)).tolist() for value in (1.0, 2.0)]

    assert on(2, body) == [[[[5], [6]], [[9], [10]]]] * 2
