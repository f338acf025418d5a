"""treadle.onnx against stock ONNX Runtime: one client, four clients, and the first answer."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import onnx_models
import onnxruntime as ort
from treadle.onnx import InferenceSession

LENGTH, NO_SLOWER = 64, 1 / 1.03
IMAGE = {"batch": 1, "side": 224}
# Each model's input sizes, and the least speed-up over stock that it should have.
MODELS = {
    "wide": ({"batch": 8}, 1.4),
    "googlenet": (IMAGE, NO_SLOWER),
    "resnet18": (IMAGE, NO_SLOWER),
    "recommender": ({"batch": 32, "history": 20}, NO_SLOWER),
    "transformer": ({"batch": 1, "length": LENGTH}, NO_SLOWER),
}
CLIENTS = 4
MOST_MEMORY = 1.3
# Long enough for ONNX Runtime's threads to stop spinning.
REST_SECONDS = 0.06

# The peak, over stock's, in copies of the weights; and the time to the first answer, over stock's.
MOST_COPIES, MOST_WAIT = 2, 2

START_PROGRAM = """
import time
start = time.perf_counter()
import importlib, sys, numpy
module, model, inputs = sys.argv[1:]
session, feed = importlib.import_module(module).InferenceSession(model), dict(numpy.load(inputs))
session.run(None, feed)
print(time.perf_counter() - start)
for _ in range(10):
    session.run(None, feed)
status = dict(line.split(":", 1) for line in open("/proc/self/status"))
print(*(int(status[field].split()[0]) / 1024 for field in ("VmRSS", "VmHWM")))
"""

Run = Callable[[], object]


def stock_sessions(path: Path) -> dict[str, ort.InferenceSession]:
    cores = len(os.sched_getaffinity(0))
    one, parallel = ort.SessionOptions(), ort.SessionOptions()
    one.intra_op_num_threads = 1
    parallel.execution_mode = ort.ExecutionMode.ORT_PARALLEL
    parallel.inter_op_num_threads = parallel.intra_op_num_threads = cores
    settings = {"default": None, "one thread": one, "parallel mode": parallel}
    return {name: ort.InferenceSession(path, options) for name, options in settings.items()}


def run_times(run: Run, seconds: float) -> list[float]:
    times: list[float] = []
    while len(times) < 3 or sum(times) < seconds:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return times


def one_client(run: Run) -> float:
    return statistics.median(run_times(run, 0.08))


def many_clients(run: Run) -> float:
    """Seconds per run, over all the clients."""
    with ThreadPoolExecutor(CLIENTS) as clients:
        start = time.perf_counter()
        runs = sum(map(len, clients.map(partial(run_times, run), [0.15] * CLIENTS)))
        return (time.perf_counter() - start) / runs


def compare(
    runs: dict[str, Run], measure: Callable[[Run], float], rounds: int, goal: float
) -> None:
    """Compares the contenders round by round, as a machine's speed drifts."""
    times: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(rounds):
        for name, run in runs.items():
            time.sleep(REST_SECONDS)
            times[name].append(measure(run))
    ours, gains = times.pop("treadle"), []
    print(f"    {'treadle':20}{statistics.median(ours) * 1e3:8.3f} ms")
    for name, theirs in times.items():
        gains.append(statistics.median(np.divide(theirs, ours)))
        print(f"    stock {name:14}{statistics.median(theirs) * 1e3:8.3f} ms {gains[-1]:6.2f}x")
    verdict = "met" if min(gains) >= goal else "MISSED"
    print(f"    speed-up over the best: {min(gains):.2f}x, at least {goal:.2f}x: {verdict}")


def compare_start(path: Path, inputs: Path) -> None:
    """In new processes, imports included."""

    def start(module: str) -> list[float]:
        command = [sys.executable, "-c", START_PROGRAM, module, path, inputs]
        return list(map(float, subprocess.check_output(command).split()))

    rounds = [[start("treadle.onnx"), start("onnxruntime")] for _ in range(3)]
    ours, theirs = np.median(rounds, axis=0)
    weights = path.stat().st_size / 2**20
    limits = (MOST_WAIT * theirs[0], MOST_MEMORY * theirs[1], theirs[2] + MOST_COPIES * weights)
    titles = ("first answer, s", "resident, MiB", "peak, MiB")
    for title, mine, stock, limit in zip(titles, ours, theirs, limits, strict=True):
        verdict = "met" if mine <= limit else "MISSED"
        print(f"  {title:16}{mine:8.2f}, stock {stock:.2f}, at most {limit:.2f}: {verdict}")


def sample_feed(path: Path) -> dict[str, np.ndarray]:
    """Ones suit token ids and masks too. An open first dimension is 1, and any other LENGTH."""
    feed = {}
    for value in onnx.load(path, load_external_data=False).graph.input:
        kind = value.type.tensor_type
        shape = [dim.dim_value or (LENGTH if at else 1) for at, dim in enumerate(kind.shape.dim)]
        feed[value.name] = np.ones(shape, onnx.helper.tensor_dtype_to_np_dtype(kind.elem_type))
    return feed


def benchmark(
    path: Path, feed: dict[str, np.ndarray], goal: float, rounds: int, folder: Path
) -> None:
    np.savez(inputs := folder / "inputs.npz", **feed)
    ours, start = InferenceSession(path), time.perf_counter()
    ours.run(None, feed)
    print(f"{path.stem}: chose in {time.perf_counter() - start:.1f} s; {ours.choice}")
    sessions = {"treadle": ours, **stock_sessions(path)}
    runs: dict[str, Run] = {key: partial(each.run, None, feed) for key, each in sessions.items()}
    print("  one client")
    compare(runs, one_client, rounds, goal)
    print(f"  {CLIENTS} clients")
    compare(runs, many_clients, rounds // 2 + 1, 1)
    compare_start(path, inputs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", action="append", choices=MODELS, help="all by default")
    parser.add_argument("--file", type=Path, help="a model of your own, in their place")
    parser.add_argument("--rounds", type=int, default=15)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        run = partial(benchmark, rounds=max(1, arguments.rounds), folder=Path(folder))
        if arguments.file:
            run(arguments.file, sample_feed(arguments.file), NO_SLOWER)
        for name in arguments.model or ([] if arguments.file else MODELS):
            (sizes, goal), model = MODELS[name], getattr(onnx_models, name)()
            (path := Path(folder, f"{name}.onnx")).write_bytes(model.to_bytes())
            run(path, model.feed(**sizes), goal)


if __name__ == "__main__":
    main()
