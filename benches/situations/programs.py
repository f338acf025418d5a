"""Times an unmodified library on each OpenMP runtime, alone and in company."""

import json
import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from typing import Any

import compare
from compare import HALF_THE_CORES, Figures

# Copies of the process, calling threads in each, and busy processes beside them.
SITUATIONS = {
    "quiet": (1, 1, 0),
    "busy neighbour": (1, 1, HALF_THE_CORES),
    "two processes": (2, 1, 0),
    "4 callers": (1, 4, 0),
}
SECONDS = 0.7
# libomp's workers spin for 200 ms after their last region.
SETTLE_SECONDS = 0.25
# What PyTorch's launcher for Xeons sets, beside preloading Intel's OpenMP and jemalloc.
INTEL_TUNING = {
    "KMP_AFFINITY": "granularity=fine,compact,1,0",
    "KMP_BLOCKTIME": "1",
    "MALLOC_CONF": "oversize_threshold:1,background_thread:true,metadata_thp:auto",
}
# What Treadle's summary advises when page faults take a real share.
KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(1 << 30), "MALLOC_TRIM_THRESHOLD_": str(1 << 32)}


class Server:
    """A process that keeps a library's workloads loaded: see workloads.py."""

    def __init__(self, library: str, env: dict[str, str]) -> None:
        command = [sys.executable, str(Path(__file__).with_name("workloads.py")), library]
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, env=os.environ | env, stdin=pipe, stdout=pipe)
        self.checksums: dict[str, float] = self.receive()

    def send(self, *request: object) -> None:
        assert self.process.stdin
        self.process.stdin.write(json.dumps(request).encode() + b"\n")
        self.process.stdin.flush()

    def receive(self) -> Any:  # noqa: ANN401
        assert self.process.stdout
        return json.loads(self.process.stdout.readline() or sys.exit("a workload's process died"))


def measure(servers: list[Server], workload: str, situation: str) -> Figures:
    copies, callers, neighbours = SITUATIONS[situation]
    time.sleep(SETTLE_SECONDS)
    with compare.busy_neighbours(neighbours):
        for server in servers[:copies]:
            server.send(workload, callers, SECONDS)
        return compare.mean_of([server.receive() for server in servers[:copies]])


def main() -> None:
    parser = compare.parser(__doc__, rounds=3)
    parser.add_argument("library", choices=["pytorch", "xgboost", "ggml"])
    parser.add_argument("--intel", nargs=2, type=Path, help="Intel's OpenMP and jemalloc")
    options = parser.parse_args()
    runtimes = {"1 thread": {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}}
    runtimes |= compare.openmp_runtimes(options.build)
    runtimes["Flexible"] = runtimes["Treadle OMP"] | {"TREADLE_OMP_TEAMS": "flexible"}
    if options.intel:
        preload = ":".join(str(library.resolve(strict=True)) for library in options.intel)
        runtimes["Intel, tuned"] = INTEL_TUNING | {"LD_PRELOAD": preload}
        runtimes["Treadle, memory kept"] = runtimes["Treadle OMP"] | KEEP_MEMORY
    runtimes = {"Stock" if name == "libgomp" else name: env for name, env in runtimes.items()}
    servers = {
        name: [Server(options.library, env) for _ in range(2)] for name, env in runtimes.items()
    }

    results, limits = {}, {}
    for workload, expected in servers["1 thread"][0].checksums.items():
        for name, (server, _) in servers.items():
            if not abs(server.checksums[workload] - expected) <= 1e-3 * abs(expected):
                sys.exit(f"{workload} gives another result on {name} than on one thread")
        for situation, (copies, callers, neighbours) in SITUATIONS.items():
            title = f"{workload}, {situation}"
            if options.only not in title:
                continue
            print(f"{title}...", file=sys.stderr)
            rivals = {n: partial(measure, pair, workload, situation) for n, pair in servers.items()}
            results[title] = compare.in_turn(rivals, options.rounds)
            serial_time = compare.median(results[title]["1 thread"])
            limits[title] = compare.limit(serial_time, copies * callers, neighbours)
    if not results:
        parser.error(f"no row's title holds '{options.only}'")
    compare.print_tables(results, "ms", limits)
    compare.save(results, options.build / f"{options.library}.json")


if __name__ == "__main__":
    main()
