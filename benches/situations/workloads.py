"""Serves a driver: prints each workload's checksum, then times one for each line of input."""

import json
import os
import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

# Each call does the work once, and returns a checksum.
Workloads = dict[str, Callable[[], float]]

THREADS = int(os.environ.get("OMP_NUM_THREADS", len(os.sched_getaffinity(0))))


def pytorch() -> Workloads:
    import torch
    from torchvision import models

    def inference(model: torch.nn.Module, *shape: int) -> Callable[[], float]:
        model, data = model.eval(), torch.randn(*shape)
        return torch.no_grad()(lambda: model(data).abs().sum().item())

    torch.manual_seed(0)
    layer = torch.nn.TransformerEncoderLayer(256, 4, 1024, batch_first=True)
    googlenet = models.googlenet(init_weights=False, aux_logits=False)
    return {
        "MobileNetV2": inference(models.mobilenet_v2(), 1, 3, 224, 224),
        "GoogLeNet": inference(googlenet, 1, 3, 224, 224),
        "Transformer": inference(torch.nn.TransformerEncoder(layer, 4), 1, 32, 256),
    }


def xgboost() -> Workloads:
    import numpy
    import xgboost

    features = numpy.random.default_rng(0).normal(size=(20_000, 30)).astype("float32")
    labels = features[:, 0] * features[:, 1] + numpy.sin(features[:, 2])
    own = threading.local()  # Training keeps caches in its matrix.

    def train() -> float:
        if not hasattr(own, "data"):
            own.data = xgboost.QuantileDMatrix(features, labels)
        model = xgboost.train({"tree_method": "hist"}, own.data, num_boost_round=10)
        return float(abs(model.predict(own.data)).sum())

    return {"XGBoost training": train}


def ggml() -> Workloads:
    sys.path.append(str(Path(__file__).parents[2] / "tests/libraries"))
    from ggml_layers import Q8_0, Layers

    own = threading.local()  # A graph holds its values.

    def decode(width: int) -> float:
        graphs = vars(own)
        if str(width) not in graphs:
            graphs[str(width)] = Layers(Q8_0, width=width, tokens=1, layers=32)
        return sum(map(abs, graphs[str(width)].compute(THREADS)))

    return {f"ggml {width} wide": partial(decode, width) for width in (512, 1024)}


def openblas() -> Workloads:
    import numpy

    a, b, c = numpy.random.default_rng(0).random((3, 350, 350))
    definite = a @ a.T + numpy.eye(350)
    return {
        "product": lambda: float(numpy.matmul(a, b, out=c)[0, 0]),
        "Cholesky": lambda: float(numpy.linalg.cholesky(definite)[0, 0]),
    }


def repeat(work: Callable[[], float], callers: int, seconds: float) -> dict[str, float]:
    latencies: list[float] = []
    starts: list[tuple[float, float]] = []
    ready = threading.Barrier(
        callers, action=lambda: starts.append((time.perf_counter(), time.process_time()))
    )

    def call(is_new: bool) -> None:
        if is_new:
            work()
        ready.wait()
        while (before := time.perf_counter()) < starts[0][0] + seconds:
            work()
            latencies.append(time.perf_counter() - before)

    others = [threading.Thread(target=call, args=[True]) for _ in range(callers - 1)]
    for thread in others:
        thread.start()
    call(is_new=False)
    for thread in others:
        thread.join()
    count = len(latencies)
    return {
        "time": 1e3 * (time.perf_counter() - starts[0][0]) / count,
        "p99": 1e3 * sorted(latencies)[count * 99 // 100],
        "cpu": 1e3 * (time.process_time() - starts[0][1]) / count,
    }


def main() -> None:
    libraries = {library.__name__: library for library in (pytorch, xgboost, ggml, openblas)}
    workloads = libraries[sys.argv[1]]()
    print(json.dumps({name: work() for name, work in workloads.items()}), flush=True)
    for line in sys.stdin:
        name, callers, seconds = json.loads(line)
        print(json.dumps(repeat(workloads[name], callers, seconds)), flush=True)


if __name__ == "__main__":
    main()
