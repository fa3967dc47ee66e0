"""Meeting through a store of `torch.distributed`."""

import importlib
import os
import sys
from datetime import timedelta
from typing import Any

import ringops_native as native

# The same for every attempt of a job, since each host's torchrun counts only its own restarts.
_PREFIX = "ringops/"


class TorchStore(native.Store):
    """Keeps its keys apart from PyTorch's own."""

    def __init__(self, store: Any) -> None:
        super().__init__()
        self._store = store

    def set(self, key: str | bytes, value: str | bytes) -> bool:
        self._store.set(f"{_PREFIX}{key!s}", value)
        return True

    def get(self, key: str | bytes) -> str:
        name = f"{_PREFIX}{key!s}"
        return self._store.get(name).decode() if self._store.check([name]) else ""

    def remove(self, key: str | bytes) -> bool:
        # PyTorch's get would wait for a key that was deleted just after the check.
        return self.set(key, "")


def launchers_store(timeout: timedelta) -> TorchStore | None:
    """The store that already listens on MASTER_PORT, if there is one."""
    if os.environ.get("TORCHELASTIC_USE_AGENT_STORE") == "True":
        address = os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"])
        distributed = importlib.import_module("torch.distributed")
        store = distributed.TCPStore(*address, is_master=False, timeout=timeout)
        return TorchStore(store)
    c10d = sys.modules.get("torch.distributed.distributed_c10d")
    if c10d is not None and c10d.is_initialized():
        return TorchStore(c10d._get_default_store())
    return None
