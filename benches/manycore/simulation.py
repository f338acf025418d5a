"""Runs cells of the table under the simulator, and remembers their results."""

import contextlib
import functools
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from table import MACHINES, ROWS, RUNTIMES, Machine

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "treadle" / "manycore"
HOST_CORES = len(os.sched_getaffinity(0))
TIME_OUT_SECONDS = 900
# Where a program finds itself and Treadle. A path of the host would move its heap, and its results.
FOLDER = "/simulated"

# For one job: "time_us" and, with one caller, "misses", "system_calls" and "caller_calls".
Figures = dict[str, float]


class Cell(NamedTuple):
    machine: str
    cores: int
    row: str
    column: str
    without: str | None = None  # For TREADLE_WITHOUT.
    repeats: int = 1

    def __str__(self) -> str:
        rule = f" without {self.without}" if self.without else ""
        return f"{self.cores} cores, {self.machine}, {self.row}, {self.column}{rule}"

    @property
    def program(self) -> str:
        return f"{ROWS[self.row].program}_{RUNTIMES[self.column].build}"


class SimulationError(Exception):
    pass


@contextlib.contextmanager
def start(
    build: Path, cells: Iterable[Cell], jobs: int = HOST_CORES, core: Path | None = None
) -> Iterator[dict[Cell, Future[Figures]]]:
    """Builds what the cells need, and runs them in order. `core` replaces Treadle's own."""
    cells = list(dict.fromkeys(cells))
    programs = sorted({"simulate", *(cell.program for cell in cells)})
    command = ["cmake", "--build", str(build), "--parallel", str(jobs), "--target", *programs]
    if subprocess.run(command, stdout=subprocess.DEVNULL).returncode != 0:
        sys.exit("error: the simulator or a scenario did not build")

    with tempfile.TemporaryDirectory() as scratch:
        # Copies, so that a build in the meantime cannot change what is being measured.
        stage = Path(scratch)
        for name in programs:
            shutil.copy(build / "bin" / name, stage)
        for name, path in json.loads((build / "libraries.json").read_text()).items():
            shutil.copy(core if core and name.startswith("libtreadle.so") else path, stage / name)
        pool = ThreadPoolExecutor(jobs)
        try:
            yield {cell: pool.submit(measure, stage, cell) for cell in cells}
        finally:
            pool.shutdown(cancel_futures=True)


def measure(stage: Path, cell: Cell) -> Figures:
    """A result depends only on the arguments and the files, so those are its key in the cache."""
    machine, row = MACHINES[cell.machine], ROWS[cell.row]
    environment = {**RUNTIMES[cell.column].environment, **row.environment}
    if cell.without is not None:
        environment["TREADLE_WITHOUT"] = cell.without
    code = [stage / "simulate", *loaded_files(stage, cell.program, environment.get("LD_PRELOAD"))]
    environment["LD_LIBRARY_PATH"] = library_path(FOLDER)
    arguments = [row.processes, cell.cores, *machine, *map("=".join, environment.items())]
    arguments += [f"{FOLDER}/{cell.program}", row.scenario, cell.cores, cell.repeats]
    files = describe(machine, cell.cores)

    key = hashlib.sha256(repr((arguments, files, list(map(digest, code)))).encode())
    saved = CACHE / f"{key.hexdigest()}.json"
    if not saved.exists():
        output = simulate(stage, files, list(map(str, arguments)))
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=CACHE, delete=False) as file:
            file.write(output)
        os.replace(file.name, saved)
    reports: list[Figures] = [json.loads(line) for line in saved.read_text().splitlines()]
    # The rates of several processes add up.
    return reports[0] | {"time_us": round(1 / sum(1 / each["time_us"] for each in reports), 3)}


def simulate(stage: Path, files: dict[str, str], arguments: list[str]) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        for path, text in files.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_text(f"{text}\n")
        for folder in "proc/self", "dev/shm":
            (root / folder).mkdir(parents=True, exist_ok=True)
        shutil.copytree(stage, f"{root}{FOLDER}", copy_function=os.link)
        command = [str(stage / "simulate"), scratch, *arguments]
        try:
            done = subprocess.run(
                command, cwd="/", capture_output=True, text=True, timeout=TIME_OUT_SECONDS
            )
        except subprocess.TimeoutExpired:
            raise SimulationError(f"no end after {TIME_OUT_SECONDS} s") from None
    # The loader only warns of a library that it cannot preload, and a peer would be timed instead.
    if done.returncode != 0 or done.stderr or not done.stdout:
        raise SimulationError(f"status {done.returncode}: {done.stderr.strip()}")
    return done.stdout


def describe(machine: Machine, cores: int) -> dict[str, str]:
    """The files in which Linux would describe the machine."""

    def group(cpu: int, size: int) -> str:
        first = cpu // size * size
        return f"{first}-{min(cores, first + size) - 1}"

    files = {f"cpu/{name}": group(0, cores) for name in ("online", "possible", "present")}
    for cpu in range(cores):
        socket, siblings = cpu // machine.cores_per_socket, group(cpu, machine.cores_per_socket)
        files |= {
            f"cpu/cpu{cpu}/topology/thread_siblings_list": str(cpu),
            f"cpu/cpu{cpu}/topology/core_siblings_list": siblings,
            f"cpu/cpu{cpu}/topology/physical_package_id": str(socket),
            f"cpu/cpu{cpu}/cache/index3/level": "3",
            f"cpu/cpu{cpu}/cache/index3/shared_cpu_list": group(cpu, machine.cores_per_cache),
            f"node/node{socket}/cpulist": siblings,
        }
    return {f"sys/devices/system/{path}": text for path, text in files.items()}


def library_path(first: Path | str) -> str:
    return os.pathsep.join(filter(None, [str(first), os.environ.get("LD_LIBRARY_PATH")]))


@functools.cache
def loaded_files(stage: Path, program: str, preload: str | None) -> list[Path]:
    environment = {"LD_TRACE_LOADED_OBJECTS": "1", "LD_LIBRARY_PATH": library_path(stage)}
    environment["LD_PRELOAD"] = preload or ""
    listing = subprocess.check_output([stage / program], env=environment, text=True)
    return [stage / program, *map(Path, re.findall(r"\s(/.*) \(0x", listing))]


@functools.cache
def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
