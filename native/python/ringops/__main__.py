"""The `ringops` command."""

import argparse
import os
import shutil
import signal
import sys
from importlib import metadata

import ringops
import ringops_native as native
from ringops._join import rehearse
from ringops._launchers import variable
from ringops._run import Placement, run

__all__: list[str] = []


def _parser() -> argparse.ArgumentParser:
    # An abbreviation such as --host would be looked for among the program's own arguments too.
    parser = argparse.ArgumentParser(
        prog="ringops",
        description=ringops.__doc__,
        epilog="Example: ringops run -n 4 train.py",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="store_true", help="show the version")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    commands.add_parser(
        "info",
        help="show what the ops run on",
        description="Shows the instruction set, threads and GPUs that the ops run on.",
        epilog="Example: RINGOPS_NUM_THREADS=2 ringops info",
        allow_abbrev=False,
    )
    launch = commands.add_parser(
        "run",
        help="run a program on several ranks",
        usage="%(prog)s -n N [OPTIONS] PROGRAM [ARGUMENT ...]",
        description="Runs a program on several ranks, in each of which ringops.init() finds the "
        "job. If a rank fails, the rest are stopped, and the command exits with its status.",
        epilog="Example: ringops run -n 4 train.py --epochs 3",
        allow_abbrev=False,
    )
    launch.set_defaults(refuse=launch.error)
    launch.add_argument("-n", type=int, required=True, help="how many ranks this host runs")
    launch.add_argument("-m", action="store_true", help="PROGRAM is a Python module")
    launch.add_argument(
        "--hosts", metavar="COUNT", type=int, default=1, help="how many hosts run this command"
    )
    launch.add_argument(
        "--host-rank", metavar="PLACE", type=int, default=0, help="this one's place, from 0"
    )
    launch.add_argument("--address", help="where the ranks meet: tcp://host:port or file:///folder")
    launch.add_argument(
        "words",
        metavar="PROGRAM",
        nargs=argparse.REMAINDER,
        help="a Python script or a command, and then its own arguments",
    )
    return parser


def _command(options: argparse.Namespace) -> list[str]:
    words: list[str] = options.words[1:] if options.words[:1] == ["--"] else options.words
    if not words:
        options.refuse("there is no PROGRAM to run")
    if options.m:
        return [sys.executable, "-m", *words]
    if not words[0].endswith(".py") and shutil.which(words[0]):
        return words
    if not os.path.exists(words[0]):
        options.refuse(f"there is no script or command {words[0]!r}")
    return [sys.executable, "--", *words]


def _placement(options: argparse.Namespace) -> Placement:
    if options.n < 1 or options.hosts < 1 or options.n * options.hosts > native.MAX_RANKS:
        options.refuse(
            f"-n is {options.n} and --hosts is {options.hosts}; "
            f"a job has 1 to {native.MAX_RANKS} ranks"
        )
    if not 0 <= options.host_rank < options.hosts:
        options.refuse(f"--host-rank is {options.host_rank}; expected 0 to {options.hosts - 1}")
    address = options.address
    if options.hosts > 1 and not (address := address or variable("RINGOPS_ADDRESS")):
        options.refuse("several hosts need --address or RINGOPS_ADDRESS")
    try:
        rehearse(address)
    except ValueError as error:
        options.refuse(str(error))
    return Placement(options.n, options.hosts, options.host_rank, address)


def main() -> int:
    parser = _parser()
    options = parser.parse_args()
    try:
        if options.version:
            print(f"ringops {metadata.version('cffi-bindgen')}")
        elif options.command == "run":
            return run(_command(options), _placement(options))
        elif options.command == "info":
            for name, value in ringops.info().items():
                print(f"{name}: {', '.join(map(str, value)) if isinstance(value, list) else value}")
        else:
            parser.print_help(sys.stderr)
            return 2
    except BrokenPipeError:
        os._exit(128 + signal.SIGPIPE)
    except (OSError, RuntimeError, ValueError) as error:
        sys.exit(f"ringops {options.command}: error: {error}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
