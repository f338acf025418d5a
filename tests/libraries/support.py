"""What the files of workloads share. compare.py runs each of them."""

import ctypes
import hashlib
import json
import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

THREADS = int(os.environ["OMP_NUM_THREADS"])
PACKAGES = Path(os.environ["PACKAGES"])

_counter = getattr(ctypes.CDLL(None), "treadle_get_teams_started", None)
ON_TREADLE = _counter is not None
if ON_TREADLE:
    _counter.restype = ctypes.c_uint64


def teams_started() -> int:
    return _counter() if ON_TREADLE else 0


def report(*workloads: Callable[[], Iterable], jobs: Callable[[], int] = teams_started) -> None:
    """Runs the workloads, each of which gives arrays, and writes what compare.py reads.

    `jobs` gives a count that rises when the library's work runs on Treadle, and only then.
    """
    results = {}
    for workload in workloads:
        before = jobs()
        digest, size = hashlib.sha256(), 0
        for array in workload():
            bits = memoryview(array).tobytes()
            digest.update(bits)
            size += len(bits)
        assert size > 0, f"{workload.__name__} gave nothing to compare"
        results[workload.__name__] = {"digest": digest.hexdigest(), "jobs": jobs() - before}
    Path(sys.argv[1]).write_text(json.dumps(results))
