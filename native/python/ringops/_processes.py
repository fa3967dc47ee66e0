"""What `spawn` and `ringops run` both do for the processes that they start."""

import ctypes
import os
import resource
import signal

_PR_SET_PDEATHSIG = 1
_SPARE_FILES = 32
_prctl = ctypes.CDLL(None).prctl


def die_with(parent: int) -> None:
    """Has this process killed when its parent ends, even if that is by SIGKILL."""
    _prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    if os.getppid() != parent:
        os._exit(1)


def allow_open_files(ranks: int, each: int) -> None:
    """Raises the soft limit far enough to watch that many ranks, or refuses to start them."""
    needed = len(os.listdir("/proc/self/fd")) + ranks * each + _SPARE_FILES
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if needed > hard:
        raise OSError(f"{ranks} ranks need {needed} open files, but `ulimit -Hn` is {hard}")
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, needed), hard))
