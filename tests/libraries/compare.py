"""Runs a file of workloads on the library's own pool, then with Treadle's adapters preloaded.

Each workload must give the same bits every time, and run jobs on Treadle.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

TIME_OUT_SECONDS = 300
# The libraries' own workers spin, which on a busy machine can take minutes.
STOCK = {
    "OMP_WAIT_POLICY": "passive",
    "OPENBLAS_THREAD_TIMEOUT": "4",
    "TVM_THREAD_POOL_SPIN_COUNT": "0",
}


def run(script: Path, settings: dict[str, str], *launcher: Path | str) -> dict[str, dict]:
    """Returns each workload's digest and count of jobs on Treadle."""
    with tempfile.NamedTemporaryFile("r") as report:
        try:
            subprocess.run(
                [*launcher, sys.executable, script, report.name],
                env=os.environ | settings,
                capture_output=True,
                timeout=TIME_OUT_SECONDS,
                check=True,
            )
        except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as error:
            sys.stderr.buffer.write((error.stdout or b"") + (error.stderr or b""))
            sys.exit(f"{error}\n  with {settings}")
        return json.load(report)


def preloading(folder: Path, adapters: list[str]) -> dict[str, str]:
    """Names the libraries apart from their folder, as LD_PRELOAD would split a path at a space."""
    names = [f"libtreadle_{adapter}.so" for adapter in adapters]
    for name in names:
        if not (folder / name).exists():
            sys.exit(f"there is no {folder / name}")
    folders = [str(folder.absolute()), os.environ.get("LD_LIBRARY_PATH")]
    return {"LD_PRELOAD": ":".join(names), "LD_LIBRARY_PATH": ":".join(filter(None, folders))}


def modes(adapters: list[str]) -> dict[str, dict[str, str]]:
    """The settings to try, by name."""
    if "omp" not in adapters:
        return {"default": {}}
    return {mode: {"TREADLE_OMP_TEAMS": mode} for mode in ("strict", "flexible")}


def fault(stock: dict, treadle: dict) -> str | None:
    if stock["jobs"] > 0:
        return "the stock run was on Treadle too"
    if treadle["digest"] != stock["digest"]:
        return "the bits differ"
    if treadle["jobs"] == 0:
        return "nothing ran on Treadle"
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where Treadle's libraries are")
    parser.add_argument("packages", help="the folder in which the library is installed")
    parser.add_argument("script", type=Path, help="the workloads")
    parser.add_argument("adapters", help="what to preload, such as omp,openblas, or all")
    parser.add_argument("threads", nargs="+", help="the thread counts to try")
    arguments = parser.parse_args()
    adapters = arguments.adapters.split(",")
    if adapters == ["all"]:
        preload, launcher = {}, [arguments.folder.parent / "bin" / "treadle", "run"]
    else:
        preload, launcher = preloading(arguments.folder, adapters), []

    failed = False
    for threads in arguments.threads:
        common = {"OMP_NUM_THREADS": threads, "PACKAGES": arguments.packages}
        stock = run(arguments.script, common | STOCK)
        for mode, settings in modes(adapters).items():
            treadle = run(arguments.script, common | preload | settings, *launcher)
            for name, expected in stock.items():
                problem = fault(expected, treadle[name])
                failed |= problem is not None
                verdict = f"FAILED: {problem}" if problem else f"ok, {treadle[name]['jobs']} jobs"
                print(f"{name}, {threads} threads, {mode} ... {verdict}", flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
