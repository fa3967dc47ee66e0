"""Times a DDP step on a slow link beside Gloo's, and prints a Markdown table. It needs root.

Two ranks are in network namespaces, joined by a veth pair. `tc` slows that until sending the
gradients takes as long as the backward pass. The same processes hold both backends, which take
turns. Sending is *hidden* as far as a step is shorter than its work and its sending in sequence.
"""

import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from typing import Any

LAYERS, WIDTH, BATCH = 16, 512, 2048
ROUNDS = 9
BACKENDS = ("ringops", "gloo")
DEVICE = "slow"


def run(command: str) -> None:
    subprocess.run(command.split(), check=True)


@contextlib.contextmanager
def two_hosts() -> Iterator[list[str]]:
    names = [f"ringops-{uuid.uuid4().hex[:8]}" for _ in range(2)]
    with contextlib.ExitStack() as stack:
        for name in names:
            run(f"ip netns add {name}")
            stack.callback(run, f"ip netns delete {name}")
        run(f"ip -n {names[0]} link add {DEVICE} type veth peer name {DEVICE} netns {names[1]}")
        for host, name in enumerate(names):
            run(f"ip -n {name} address add 10.78.0.{host + 1}/24 dev {DEVICE}")
            run(f"ip -n {name} link set {DEVICE} up")
            run(f"ip -n {name} link set lo up")
        yield names


def run_rank(rank: int, folder: str) -> None:
    import torch
    import torch.distributed as dist

    import ringops.torch  # noqa: F401

    dist.init_process_group("gloo", f"file://{folder}/store", rank=rank, world_size=2)

    def seconds(call: Callable[[], object]) -> float:
        dist.barrier()
        start = time.perf_counter()
        call()
        slowest = torch.tensor(time.perf_counter() - start)
        dist.all_reduce(slowest, dist.ReduceOp.MAX)
        return float(slowest)

    def new_model() -> Any:
        torch.manual_seed(0)
        return torch.nn.Sequential(*(torch.nn.Linear(WIDTH, WIDTH) for _ in range(LAYERS)))

    def step(model: Any) -> float:
        model.zero_grad()
        return seconds(model(batch).square().mean().backward)

    alone, batch = new_model(), torch.randn(BATCH, WIDTH) + rank
    gradients = torch.zeros(sum(parameter.numel() for parameter in alone.parameters()))
    groups = {name: dist.new_group(backend=name) for name in BACKENDS}
    parallel = torch.nn.parallel.DistributedDataParallel
    models = {
        name: parallel(new_model(), process_group=group, bucket_cap_mb=1)
        for name, group in groups.items()
    }
    # In an allreduce of two ranks, each sends as many bytes as the gradients have.
    rate = int(8 * gradients.nbytes / statistics.median(step(alone) for _ in range(5)))
    run(f"tc qdisc add dev {DEVICE} root tbf rate {rate}bit burst 128kb latency 50ms")

    def sample(name: str) -> tuple[float, float, float]:
        sending = seconds(lambda: dist.all_reduce(gradients, group=groups[name]))
        return step(alone), sending, step(models[name])

    # DDP rebuilds its buckets after the first step.
    rounds = [{name: sample(name) for name in BACKENDS} for _ in range(ROUNDS + 2)][2:]
    for ours, theirs in zip(*(model.parameters() for model in models.values()), strict=True):
        torch.testing.assert_close(ours.grad, theirs.grad)
    if rank == 0:
        print(f"| {gradients.nbytes / 2**20:.0f} MiB at {rate / 1e6:,.0f} Mbit/s, ms", end="")
        print(" | Backward pass alone | Sending alone | Both, under DDP | Sending hidden |")
        print("|---" * 5 + "|")
        for name in BACKENDS:
            columns = zip(*(each[name] for each in rounds), strict=True)
            work, sending, both = (1e3 * statistics.median(column) for column in columns)
            hidden = (work + sending - both) / sending
            print(f"| {name} | {work:.0f} | {sending:.0f} | {both:.0f} | {hidden:.0%} |")
    dist.destroy_process_group()


def main() -> None:
    settings = {"GLOO_SOCKET_IFNAME": DEVICE, "RINGOPS_INTERFACE": DEVICE, "OMP_NUM_THREADS": "1"}
    with two_hosts() as names, tempfile.TemporaryDirectory() as folder:
        ranks = [
            subprocess.Popen(
                ["ip", "netns", "exec", name, sys.executable, __file__, str(rank), folder],
                env=os.environ | settings,
            )
            for rank, name in enumerate(names)
        ]
        if {rank.wait() for rank in ranks} != {0}:
            sys.exit("a rank failed")


if __name__ == "__main__":
    run_rank(int(sys.argv[1]), sys.argv[2]) if sys.argv[1:] else main()
