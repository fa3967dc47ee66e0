"""Finding this process's place in a launcher's job."""

import os
from dataclasses import dataclass

# Launchers nest, as when srun starts torchrun, so the innermost kinds come first.
_LAUNCHERS = (
    ("ringops run", "RINGOPS_RANK", "RINGOPS_SIZE"),
    ("torchrun", "RANK", "WORLD_SIZE"),
    ("mpirun", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("mpirun", "PMI_RANK", "PMI_SIZE"),
    ("srun", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
    ("srun", "SLURM_PROCID", "SLURM_NTASKS"),
)


@dataclass(frozen=True)
class Job:
    launcher: str
    rank_variable: str
    size_variable: str
    rank: int
    size: int


def variable(name: str) -> str:
    """Its value, or nothing. Files of variables leave spaces and carriage returns round them."""
    return os.environ.get(name, "").strip()


def find_job() -> Job | None:
    for launcher, *names in _LAUNCHERS:
        if all(map(variable, names)):
            job = Job(launcher, names[0], names[1], _number(names[0]), _number(names[1]))
            if not _is_batch_script(job):
                return job
    # Each rank would otherwise run alone, and reduce nothing.
    for present, absent, alone in (
        ("RINGOPS_RANK", "RINGOPS_SIZE", "0"),
        ("RINGOPS_SIZE", "RINGOPS_RANK", "1"),
        ("WORLD_SIZE", "RANK", "1"),
    ):
        if variable(present) not in ("", alone):
            raise ValueError(f"{present}={variable(present)} is set, but {absent} is not")
    return None


def _is_batch_script(job: Job) -> bool:
    """Slurm makes one task 0 of its allocation, though no other task is running."""
    alone = variable("SLURM_JOB_ID") and not variable("RINGOPS_ADDRESS")
    return bool(alone) and (job.size_variable, job.rank) == ("SLURM_NTASKS", 0)


def _number(name: str) -> int:
    try:
        return int(variable(name))
    except ValueError:
        raise ValueError(f"{name} is {variable(name)!r}; expected a whole number") from None
