"""Training on the `torch.distributed` backend, against the same steps in one process."""

import copy
import importlib

import pytest
from test_torch_backend import job  # noqa: F401

STEPS = 3


@pytest.fixture
def ranks(job):  # noqa: F811
    importlib.import_module("torch._dynamo")  # Once, instead of in each rank.

    def run(body):
        assert job("ringops", 2, body) == {0: None, 1: None}

    return run


def layers(torch):
    torch.manual_seed(0)
    return torch.nn.Sequential(*(torch.nn.Linear(6, 6) for _ in range(4)))


def train(torch, model, ranks, steps=STEPS):
    """`ranks` gives those whose data make up a step."""
    optimiser = torch.optim.SGD(model.parameters(), lr=0.1)
    for step in range(steps):
        optimiser.zero_grad()
        batches = [torch.arange(12.0).view(2, 6).sin() * (step + rank + 1) for rank in ranks(step)]
        sum(model(batch).square().mean() for batch in batches).backward()
        optimiser.step()


def assert_trained_alike(torch, model, ranks=lambda step: (0, 1), tolerance=1e-5):
    expected = layers(torch)
    for parameter in expected.parameters():
        parameter.register_hook(lambda gradient: gradient / 2)
    train(torch, expected, ranks)
    for ours, theirs in zip(model.parameters(), expected.parameters(), strict=True):
        assert torch.allclose(ours, theirs, atol=tolerance)


def ddp(torch, model, **options):
    """A bucket for each layer, so that several calls are going on at once."""
    return torch.nn.parallel.DistributedDataParallel(model, bucket_cap_mb=1e-4, **options)


def test_hooks(ranks):
    def body(torch, dist, rank):
        from torch.distributed.algorithms.ddp_comm_hooks import default_hooks, powerSGD_hook

        built_in = ddp(torch, layers(torch))
        built_in._register_builtin_comm_hook(dist.BuiltinCommHookType.FP16_COMPRESS)
        halved = ddp(torch, layers(torch))
        halved.register_comm_hook(None, default_hooks.fp16_compress_hook)
        # Its callbacks make collectives of their own. At full rank it is nearly exact.
        low_rank = ddp(torch, layers(torch))
        state = powerSGD_hook.PowerSGDState(None, 6, 2, min_compression_rate=0.1)
        low_rank.register_comm_hook(state, powerSGD_hook.powerSGD_hook)
        for model in (built_in, halved, low_rank):
            train(torch, model, lambda _: [rank])
            assert_trained_alike(torch, model, tolerance=5e-3)

    ranks(body)


def test_unused_parameters_under_join(ranks):
    def body(torch, dist, rank):
        model = ddp(torch, layers(torch), find_unused_parameters=True)
        with model.join():
            train(torch, model, lambda _: [rank], STEPS if rank else 1)
        assert_trained_alike(torch, model, lambda step: (1,) if step else (0, 1))

    ranks(body)


def test_sparse_gradients(ranks):
    def body(torch, dist, rank):
        model = ddp(torch, torch.nn.Embedding(4, 1, sparse=True))
        model(torch.tensor([rank, 3, 3])).sum().backward()
        assert model.module.weight.grad.to_dense().flatten().tolist() == [0.5, 0.5, 0, 2]

    ranks(body)


@pytest.mark.slow
def test_a_compiled_model(ranks):
    def body(torch, dist, rank):
        # The compiler refuses buckets as small as those of `ddp`.
        parallel = torch.nn.parallel.DistributedDataParallel(layers(torch))
        model = torch.compile(parallel, backend="aot_eager")
        train(torch, model, lambda _: [rank])
        assert_trained_alike(torch, model)

    ranks(body)


@pytest.mark.slow
def test_checkpoints(ranks, tmp_path):
    def body(torch, dist, rank):
        from torch.distributed import checkpoint
        from torch.distributed.checkpoint import state_dict

        model, saving = ddp(torch, layers(torch)), dist.new_group()
        before = copy.deepcopy(model.module.state_dict())
        place = {"checkpoint_id": tmp_path / "saved", "process_group": saving}
        saved = checkpoint.async_save(model.module.state_dict(), **place)
        train(torch, model, lambda _: [rank])
        saved.result()
        assert_trained_alike(torch, model)

        loaded = copy.deepcopy(model.module.state_dict())
        checkpoint.load(loaded, **place)
        options = state_dict.StateDictOptions(full_state_dict=True, broadcast_from_rank0=True)
        state_dict.set_model_state_dict(model, {} if rank else loaded, options=options)
        assert all(map(torch.equal, model.module.state_dict().values(), before.values()))

    ranks(body)
