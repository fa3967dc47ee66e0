"""The `ringops` command."""

import argparse
import os
import shutil
import signal
import sys

import ringops
import ringops_native as native
from ringops._run import Placement, run


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="ringops", description=ringops.__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("info", help="show what the ops run on")
    launch = commands.add_parser(
        "run",
        help="run a program on several ranks",
        description="Runs a program on several ranks, in each of which ringops.init() finds the "
        "job. If a rank fails, the rest are stopped.",
    )
    launch.set_defaults(refuse=launch.error)
    launch.add_argument("-n", type=int, required=True, help="how many ranks this host runs")
    launch.add_argument("-m", action="store_true", help="PROGRAM is a Python module")
    launch.add_argument("--hosts", type=int, default=1, help="how many hosts run this command")
    launch.add_argument("--host-rank", type=int, default=0, help="this one's place, from 0")
    launch.add_argument("--address", help="where the ranks meet: tcp://host:port or file:///folder")
    launch.add_argument("program", metavar="PROGRAM", help="a Python script, or a command")
    launch.add_argument("arguments", metavar="ARGUMENT", nargs=argparse.REMAINDER).required = False
    return parser


def _command(options: argparse.Namespace) -> list[str]:
    program: str = options.program
    if options.m:
        return [sys.executable, "-m", program]
    if not program.endswith(".py") and shutil.which(program):
        return [program]
    if not os.path.exists(program):
        options.refuse(f"there is no script or command {program!r}")
    return [sys.executable, program]


def _placement(options: argparse.Namespace) -> Placement:
    if options.n < 1 or options.hosts < 1 or options.n * options.hosts > native.MAX_RANKS:
        options.refuse(
            f"-n is {options.n} and --hosts is {options.hosts}; "
            f"a job has 1 to {native.MAX_RANKS} ranks"
        )
    if not 0 <= options.host_rank < options.hosts:
        options.refuse(f"--host-rank is {options.host_rank}; expected 0 to {options.hosts - 1}")
    address = options.address
    if options.hosts > 1 and not (address := address or os.environ.get("RINGOPS_ADDRESS")):
        options.refuse("several hosts need --address or RINGOPS_ADDRESS")
    return Placement(options.n, options.hosts, options.host_rank, address)


def main() -> int:
    options = _parser().parse_args()
    try:
        if options.command == "run":
            return run([*_command(options), *options.arguments], _placement(options))
        for name, value in ringops.info().items():
            print(f"{name}: {', '.join(map(str, value)) if isinstance(value, list) else value}")
    except BrokenPipeError:
        os._exit(128 + signal.SIGPIPE)
    except (OSError, ValueError) as error:
        sys.exit(f"ringops {options.command}: {error}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
