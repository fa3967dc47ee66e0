"""The `torch.distributed` backend, against Gloo."""

import importlib
import runpy
from pathlib import Path

import numpy as np
import pytest
from ranks import assert_faults, run_ranks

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
