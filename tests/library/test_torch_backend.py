"""The `torch.distributed` backend, against Gloo."""

import importlib
import json
import runpy
import subprocess
import sys
import warnings
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest
from ranks import assert_faults, await_true, run_ranks

import ringops

EXAMPLE = Path(__file__).parents[2] / "examples" / "ddp" / "train.py"


@pytest.fixture
def job(require, tmp_path, monkeypatch):
    torch = require.module("torch")
    importlib.import_module("ringops.torch")
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")

    def run(backend, size, body):
        def member(rank):
            torch.set_num_threads(1)
            place = {"rank": rank, "world_size": size}
            torch.distributed.init_process_group(backend, f"file://{tmp_path}/{backend}", **place)
            return body(torch, torch.distributed, rank)

        return run_ranks({rank: lambda rank=rank: member(rank) for rank in range(size)})

    return run


def test_the_example_trains_to_the_same_losses_as_gloo(job):
    train = runpy.run_path(str(EXAMPLE))["train"]
    importlib.import_module("torch._dynamo")  # Once, instead of in each rank.
    ours, theirs = (job(backend, 2, lambda *_: train()) for backend in ("ringops", "gloo"))
    assert ours == theirs
    assert np.mean(ours[0][-3:]) < ours[0][0] / 2


def every_call(torch, dist, rank):
    def values(*shape):
        return torch.arange(np.prod(shape), dtype=torch.float32).reshape(shape) + 10 * rank + 1

    def blanks(*shape):
        return [torch.zeros(shape) for _ in range(3)]

    results = {}
    for name in ("SUM", "PRODUCT", "MIN", "MAX", "BAND", "BOR", "BXOR"):
        dist.all_reduce(x := values(5).long(), getattr(dist.ReduceOp, name))
        results[name] = x
    dist.all_reduce(x := values(5), dist.ReduceOp.AVG, async_op=True).wait()
    results["mean"] = x
    dist.all_reduce(x := values(3) > 22, dist.ReduceOp.MAX)
    results["any"] = x
    dist.broadcast(results.setdefault("broadcast", values(2, 2)), 1)
    dist.reduce(x := values(4), 2)
    results["reduce"] = x if rank == 2 else None
    dist.all_gather(results.setdefault("all_gather", blanks(2, 2)), values(2, 2))
    dist.all_gather_into_tensor(results.setdefault("into", torch.zeros(6, 2)), values(2, 2))
    dist.reduce_scatter_tensor(results.setdefault("shares", torch.zeros(2)), values(6))
    dist.reduce_scatter(results.setdefault("listed", torch.zeros(2)), list(values(3, 2)))
    dist.gather(values(2), results.setdefault("gather", blanks(2) if rank == 1 else None), 1)
    rows = list(values(3, 2)) if rank == 1 else None
    dist.scatter(results.setdefault("scatter", torch.zeros(2)), rows, 1)
    dist.all_to_all_single(results.setdefault("even", torch.zeros(6)), values(6))
    uneven = results["uneven"] = torch.zeros(3 * rank)
    dist.all_to_all_single(uneven, values(3), [rank] * 3, [0, 1, 2])
    ragged = [values(length) for length in (1, 2, 3)]
    dist.reduce_scatter(results.setdefault("ragged", torch.zeros(rank + 1)), ragged)
    dist.reduce_scatter_tensor(results.setdefault("complex", torch.zeros(2) * 1j), values(6) * 1j)
    results["coalesced"] = [[torch.zeros(2), torch.zeros(3)] for _ in range(3)]
    dist.all_gather_coalesced(results["coalesced"], [values(2), values(3)])
    dist.all_gather_object(results.setdefault("objects", [None] * 3), "x" * rank)

    first, second = torch.zeros(10**6), torch.zeros(10**6)
    requests = [dist.irecv(x, (rank - 1) % 3) for x in (first, second)]
    requests += [dist.isend(values(10**6) * k, (rank + 1) % 3) for k in (1, 2)]
    for request in reversed(requests):
        request.wait()
    results["received"] = [first[-2:], second[-2:]]

    pair = dist.new_group([0, 2])
    if rank != 1:
        dist.all_reduce(results.setdefault("pair", values(2)), group=pair)
    dist.barrier()
    dist.destroy_process_group()
    return {name: repr(result) for name, result in results.items()}


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_every_call_agrees_with_gloo(job):
    ours = job("ringops", 3, every_call)
    assert ours[0]["SUM"] == "tensor([33, 36, 39, 42, 45])"
    assert ours == job("gloo", 3, every_call)


def test_a_fault_is_raised_by_the_call(job):
    outcomes = job(
        "ringops", 3, lambda torch, dist, rank: dist.all_reduce(torch.ones(1 + rank // 2))
    )
    assert_faults(outcomes, ringops.MismatchError, [2], "ranks differ in count")


def test_a_rank_with_a_wrong_shape_tells_the_others(job):
    def body(torch, dist, rank):
        dist.all_gather_into_tensor(torch.zeros(4 + rank), torch.ones(2))

    outcomes = job("ringops", 2, body)
    assert type(outcomes.pop(1)) is RuntimeError
    assert_faults(outcomes, ringops.PeerLostError, [1], "gave up: RuntimeError")


def test_a_receive_can_be_polled(job):
    def body(torch, dist, rank):
        received = torch.zeros(2, 10**5)
        requests = [dist.irecv(row, 1 - rank, tag=7) for row in received]
        early = requests[0].is_completed()
        dist.barrier()
        for tag, value in ((8, 0), (7, 1), (7, 2)):
            dist.send(torch.full([10**5], float(value + 10 * rank)), 1 - rank, tag=tag)
        while not requests[1].is_completed():
            pass
        dist.barrier()
        if rank == 1:
            dist.destroy_process_group()
        else:
            with pytest.raises(ringops.PeerLostError):
                request = dist.irecv(torch.zeros(1), 1)
                while not request.is_completed():
                    pass
        return early, received[:, -1].tolist(), requests[0]._source_rank()

    assert job("ringops", 2, body) == {0: (False, [11, 12], 1), 1: (False, [1, 2], 0)}


def test_asynchronous_calls_do_not_wait_for_the_peer(job, tmp_path):
    def body(torch, dist, rank):
        other, late = dist.new_group(), tmp_path / "returned"
        xs, message = [torch.ones(2), torch.ones(2)], torch.full([10**6], 1.0 - rank)
        if rank == 1:
            await_true(late.exists)
        works = [
            dist.all_reduce(xs[i], group=[None, other][i], async_op=True) for i in (rank, 1 - rank)
        ]
        if rank == 0:
            sent = dist.isend(message, 1)
            with pytest.raises(RuntimeError, match="timed out"):
                works[0].wait(timedelta(milliseconds=5))
            assert not works[0].is_completed()
            late.touch()
        doubled = works[0].get_future().then(lambda future: 2 * future.value()[0])
        dist.barrier(other)
        assert sent.wait() if rank == 0 else dist.recv(message) == 0
        assert all(work.wait() and work.is_success() for work in works)
        return doubled.wait().tolist(), torch.cat(xs).tolist(), message[-1].item()

    assert list(job("ringops", 2, body).values()) == [([4, 4], [2] * 4, 1)] * 2


def test_what_gloo_lacks_and_the_forms_with_bare_tensors(job):
    def body(torch, dist, rank):
        world, x = dist.group.WORLD, torch.tensor([1.0 + rank])
        world.allreduce(x, dist.ReduceOp.MAX, timedelta(seconds=20)).wait()
        dist.all_reduce(x, dist._make_nccl_premul_sum(0.25))
        world.reduce(x, 1).wait()
        world.broadcast(x, root=1).wait()
        world.allgather(both := [torch.zeros(1), torch.zeros(1)], x + rank).wait()
        world.scatter(x, both[::-1] if rank == 0 else [], 0).wait()
        world.gather(both if rank == 0 else [], x, 0).wait()
        world.barrier(timedelta(seconds=20)).wait()
        sparse = torch.sparse_coo_tensor([[rank, 2]], [2.0, 2.0], (3,), check_invariants=True)
        dist.all_reduce(sparse, dist.ReduceOp.AVG)
        with torch.inference_mode():
            share = torch.zeros(1 + rank)
            dist.reduce_scatter(share, [torch.ones(1), torch.ones(2)], async_op=True).wait()
        with torch.autograd.profiler.profile() as profile:
            dist.all_reduce(torch.nn.Parameter(torch.ones(1)), async_op=True).get_future().wait()
            dist.barrier()
        assert {"ringops:all_reduce", "ringops:barrier"} <= {
            e.name for e in profile.function_events
        }
        return torch.cat([*both, sparse.to_dense(), share]).tolist()

    assert job("ringops", 2, body) == {0: [3, 2, 1, 1, 2, 2], 1: [2, 3, 1, 1, 2, 2, 2]}


def test_wrong_tensors_are_refused_and_the_group_goes_on(job):
    def body(torch, dist, rank):
        one, three, wide, tall = torch.ones(1), torch.zeros(3), torch.ones(2, 3), torch.ones(3, 2)
        for call in [
            lambda: dist.gather(one, [three, three], rank),
            lambda: dist.gather(wide, [tall, tall], rank),
            lambda: dist.scatter(three, [one, one], rank),
            lambda: dist.all_gather([three, three], one),
            lambda: dist.all_gather([tall, tall], wide),
            lambda: dist.all_gather_single(torch.zeros(3, 4), wide),
            lambda: dist.reduce_scatter(three, [one, torch.ones(2)]),
            lambda: dist.reduce_scatter_single(wide, torch.ones(6, 2)),
            lambda: dist.all_to_all([three, three], [one, one]),
            lambda: dist.all_reduce(one.long(), dist.ReduceOp.AVG, async_op=True),
            lambda: torch.jit.trace(lambda x: dist.all_reduce(x) or x, one),
        ]:
            with pytest.raises(
                (RuntimeError, TypeError, ValueError), match=r"expected|truncated|trace"
            ):
                call()
        dist.all_reduce(one)
        assert (one.item(), three.tolist()) == (2, [0, 0, 0])
        dist.all_reduce([wide, tall][rank])

    with warnings.catch_warnings(action="ignore"):
        assert_faults(job("ringops", 2, body), ringops.MismatchError, [0, 1], "differ in shape")


@pytest.mark.parametrize("of_the_call", [True, False])
def test_timeouts(job, of_the_call):
    def body(torch, dist, rank):
        short = timedelta(seconds=0.1)
        if rank == 0 and of_the_call:
            dist.barrier(timeout=short)
        elif rank == 0:
            dist.distributed_c10d._set_pg_timeout(short)
            dist.all_reduce(torch.ones(1), async_op=True).wait()

    outcomes = job("ringops", 2, body)
    assert_faults({0: outcomes[0]}, ringops.CollectiveTimeout, [1], "waited 0.1 s")


def test_a_device_id_is_accepted(job):
    def body(torch, dist, rank):
        group = dist.new_group(device_id=torch.device("cuda", rank))
        dist.all_reduce(x := torch.ones(1), group=group)
        return x.item()

    assert job("ringops", 2, body) == {0: 2, 1: 2}


def test_a_fault_reaches_a_backward_pass(job):
    def body(torch, dist, rank):
        model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(2, 2))
        return model(torch.ones(2)).sum().backward() if rank == 0 else dist.destroy_process_group()

    importlib.import_module("torch._dynamo")
    assert "rank 1 exited or closed the group" in str(job("ringops", 2, body)[0])


@pytest.mark.slow
def test_pytorchs_own_suite(require):
    require.module("torch"), require.module("expecttest")
    command = [sys.executable, Path(__file__).with_name("pytorch_suite.py"), "ringops"]
    outcomes = json.loads(subprocess.check_output(command).splitlines()[-1])
    failed = [name for name, outcome in outcomes.items() if outcome == "failed"]
    assert [name for name in failed if "monitored_barrier" not in name] == []  # Gloo's alone.
    assert list(outcomes.values()).count("passed") >= 109
