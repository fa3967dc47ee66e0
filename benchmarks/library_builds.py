"""Times cold builds of large Debian libraries beside the release, and what later commands take."""

import argparse
import json
import os
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
RELEASE = "4ddc0f5"
# The `[module]` table of each preset.
LIBRARIES: dict[str, dict[str, list[str]]] = {
    "opencv": {
        "headers": ["opencv2/imgproc.hpp"],
        "include_dirs": ["/usr/include/opencv4"],
        "libraries": ["opencv_imgproc", "opencv_core"],
    },
    "openssl": {"headers": ["openssl/evp.h"], "libraries": ["crypto"]},
    "glib": {"headers": ["glib.h"], "pkg_config": ["glib-2.0"]},
    "bullet": {"headers": ["btBulletDynamicsCommon.h"], "pkg_config": ["bullet"]},
    "pytorch": {
        "headers": ["ATen/core/Tensor.h", "torch/csrc/distributed/c10d/ProcessGroupGloo.hpp"],
        "compile_args": ["-DUSE_C10D_GLOO"],
        "libraries": ["torch_cpu", "c10", "gloo"],
    },
}
# Each is added to OpenCV's preset in turn.
RULES = {
    "blocking": 'match = "cv::resize"\nblocking = true',
    "skip": 'match = "cv::blur"\nskip = true',
}


class Cost(NamedTuple):
    seconds: float
    # Of its largest process.
    mebibytes: int
    # The last line that it printed.
    said: str


def run(checkout: Path, folder: Path, command: str) -> Cost:
    """Runs that checkout's generator on the preset in `folder`, which also has the cache."""
    output = [] if command == "report" else ["-o", command]
    # With `site`, an editable install would be imported in place of the release.
    path = os.pathsep.join([str(checkout), sysconfig.get_path("purelib")])
    environment = os.environ | {"PYTHONPATH": path, "XDG_CACHE_HOME": f"{folder}/cache"}
    start = time.perf_counter()
    with (log := folder / "log").open("w") as stream:
        words = [sys.executable, "-S", "-m", "bindgen", command, "preset.toml", *output]
        process = subprocess.Popen(words, cwd=folder, env=environment, stdout=stream, stderr=stream)
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status:
        raise SystemExit(f"bindgen {command} failed in {checkout}:\n{log.read_text()[-2000:]}")
    return Cost(seconds, usage.ru_maxrss >> 10, log.read_text().splitlines()[-1])


def cold_build(checkout: Path, folder: Path, library: str) -> Cost:
    folder.mkdir()
    keys = "".join(f"{key} = {json.dumps(value)}\n" for key, value in LIBRARIES[library].items())
    (folder / "preset.toml").write_text(f'[module]\nname = "bound"\n{keys}')
    return run(checkout, folder, "build")


def cells(cost: Cost) -> str:
    bound = cost.said.partition(": ")[2].partition(" bound")[0]
    return f"{cost.seconds:.0f} s, {cost.mebibytes} MiB, {bound} bound"


def time_later_commands(folder: Path, cold: Cost) -> None:
    def show(what: str, command: str) -> None:
        seconds = run(ROOT, folder, command).seconds
        print(f"  {what}: {seconds:.1f} s, {seconds / cold.seconds:.2f} of cold", flush=True)

    for command in ("build", "report", "generate", "wheel"):
        show(f"{command} with nothing changed", command)
    for name, rule in RULES.items():
        with (folder / "preset.toml").open("a") as preset:
            preset.write(f"[[rule]]\n{rule}\n")
        show(f"build with a new `{name}` rule", "build")


def unpack_release(folder: Path) -> Path:
    archive = subprocess.check_output(["git", "archive", RELEASE, "bindgen", "templates"], cwd=ROOT)
    folder.mkdir()
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("libraries", nargs="*", metavar="|".join(LIBRARIES), default=[*LIBRARIES])
    parser.add_argument("--alone", action="store_true", help="leave the release out")
    options = parser.parse_args()
    if unknown := set(options.libraries) - LIBRARIES.keys():
        parser.error(f"no library is called {min(unknown)}")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        release = unpack_release(scratch / "release")
        for library in options.libraries:
            ours = cold_build(ROOT, scratch / library, library)
            print(f"{library}: {cells(ours)}", flush=True)
            if library == "opencv":
                time_later_commands(scratch / library, ours)
            if not options.alone:
                theirs = cold_build(release, scratch / f"{library}-release", library)
                ratio = theirs.seconds / ours.seconds
                print(f"| {library} | {cells(ours)} | {cells(theirs)} | {ratio:.1f} |", flush=True)


if __name__ == "__main__":
    main()
