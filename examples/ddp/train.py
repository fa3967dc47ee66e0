"""Trains a small classifier under DistributedDataParallel, and prints the loss of each step.

ringops run -n 2 examples/ddp/train.py
torchrun --nproc-per-node 2 examples/ddp/train.py gloo
"""

import sys

import torch
import torch.distributed as dist
from torch import nn

import ringops.torch  # noqa: F401  Registers the backend.

STEPS = 20


def train() -> list[float]:
    # Each rank starts with its own weights, which DDP replaces by rank 0's, and has its own data.
    torch.manual_seed(dist.get_rank())
    layers = nn.Sequential(nn.Linear(8, 32), nn.BatchNorm1d(32), nn.ReLU(), nn.Linear(32, 3))
    model = nn.parallel.DistributedDataParallel(layers)
    optimiser = torch.optim.SGD(model.parameters(), lr=0.3)
    losses = []
    for _ in range(STEPS):
        features = torch.randn(64, 8)
        loss = nn.functional.cross_entropy(model(features), features[:, :3].argmax(1))
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        total = loss.detach()
        dist.all_reduce(total)
        losses.append(total.item() / dist.get_world_size())
    return losses


def main() -> None:
    dist.init_process_group(sys.argv[1] if len(sys.argv) > 1 else "ringops")
    losses = train()
    if dist.get_rank() == 0:
        print(dist.get_backend(), *losses)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
