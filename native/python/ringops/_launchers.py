"""Finding this process's place in a launcher's job."""

import os
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Job:
    launcher: Literal["ringops run", "torchrun", "mpirun", "srun"]
    rank: int
    size: int


def find_job() -> Job | None:
    """Launchers nest, as when srun starts torchrun, so the innermost kinds come first."""
    if place := _place("RINGOPS_RANK", "RINGOPS_SIZE"):
        return Job("ringops run", *place)
    if place := _place("RANK", "WORLD_SIZE"):
        return Job("torchrun", *place)
    if place := _place("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"):
        return Job("mpirun", *place)
    if place := _place("PMI_RANK", "PMI_SIZE"):
        return Job("mpirun", *place)
    if place := _place("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"):
        return Job("srun", *place)
    place = _place("SLURM_PROCID", "SLURM_NTASKS")
    # A batch script is itself task 0 of its allocation, though no other task is running.
    alone = "SLURM_JOB_ID" in os.environ and "RINGOPS_ADDRESS" not in os.environ
    if place and not (alone and place[0] == 0):
        return Job("srun", *place)
    if os.environ.get("WORLD_SIZE", "1") not in ("", "1"):
        raise ValueError(f"WORLD_SIZE={os.environ['WORLD_SIZE']} is set, but RANK is not")
    return None


def _place(rank_variable: str, size_variable: str) -> tuple[int, int] | None:
    rank, size = os.environ.get(rank_variable), os.environ.get(size_variable)
    if not rank or not size:
        return None
    try:
        return int(rank), int(size)
    except ValueError:
        raise ValueError(
            f"{rank_variable}={rank!r} and {size_variable}={size!r} must be whole numbers"
        ) from None
