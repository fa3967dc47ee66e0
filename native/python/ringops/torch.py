"""Importing this module registers the `torch.distributed` backend "ringops"."""

import torch.distributed as dist

from ringops._torch_group import ProcessGroup as _ProcessGroup

__all__: list[str] = []

dist.Backend.register_backend("ringops", _ProcessGroup, devices=["cpu", "cuda"])
