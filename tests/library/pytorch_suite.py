"""Runs the CPU tests of the installed PyTorch's `distributed_test` on a backend, with four ranks.

    python pytorch_suite.py BACKEND [TEST ...]

It prints a line of JSON, with "passed", "failed" or "skipped" for each test. The ranks are forked,
so PyTorch is imported once.
"""

import json
import multiprocessing
import os
import sys
import tempfile
import time

RANKS = 4
SECONDS_FOR_EACH = 90


class AlsoGloo(str):
    """A backend's name, for tests that set up their models only for the backends that they know."""

    def __eq__(self, other):
        return other in ("gloo", str(self))

    def __ne__(self, other):
        return not self == other

    __hash__ = str.__hash__


def load(backend):
    """The suite chooses its tests when it is imported, so it is imported as for Gloo."""
    settings = {"BACKEND": "gloo", "WORLD_SIZE": str(RANKS), "OMP_NUM_THREADS": "1"}
    os.environ.update(settings, GLOO_SOCKET_IFNAME="lo", MASTER_ADDR="127.0.0.1")
    import torch._dynamo  # noqa: F401
    from torch.testing._internal import common_distributed

    import ringops.torch  # noqa: F401

    for feature in ("ddp", "subgroup"):
        common_distributed.DistTestCases.backend_feature[feature].add(backend)
    # This skips the tests of subgroups below eight ranks, though they need only three.
    common_distributed.skip_if_small_worldsize = lambda test: test
    from torch.testing._internal.distributed import distributed_test

    distributed_test.BACKEND, os.environ["BACKEND"] = AlsoGloo(backend), backend

    class Suite(distributed_test.TestDistBackend, distributed_test.DistributedTest._DistTestBase):
        pass

    return Suite, {skip.exit_code for skip in common_distributed.TEST_SKIPS.values()}


def run_rank(suite, rank, name, folder, pipe):
    os.dup2(2, 1)
    suite._run(rank, name, f"{folder}/store", pipe)


def outcome_of(suite, skip_codes, name):
    if getattr(getattr(suite, name), "__unittest_skip__", False):
        return "skipped"
    context = multiprocessing.get_context("fork")
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(TEMP_DIR=folder, INIT_METHOD=f"file://{folder}/shared")
        for part in ("barrier", "test_dir"):
            os.mkdir(f"{folder}/{part}")
        pipes = [context.Pipe() for _ in range(RANKS)]
        ranks = [
            context.Process(target=run_rank, args=(suite, rank, name, folder, pipe[1]))
            for rank, pipe in enumerate(pipes)
        ]
        for process in ranks:
            process.start()
        end = time.monotonic() + SECONDS_FOR_EACH
        while time.monotonic() < end:
            codes = {process.exitcode for process in ranks}
            if None not in codes or codes - {None, 0}:
                break
            time.sleep(0.02)
        for process in ranks:
            process.kill()
            process.join()
    return "passed" if codes == {0} else "skipped" if codes & skip_codes else "failed"


def main(backend, *names):
    suite, skip_codes = load(backend)
    names = names or [name for name in dir(suite) if name.startswith("test_")]
    print(json.dumps({name: outcome_of(suite, skip_codes, name) for name in names}))


if __name__ == "__main__":
    main(*sys.argv[1:])
