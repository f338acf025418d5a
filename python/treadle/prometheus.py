"""Treadle's counters for Prometheus. It needs `prometheus_client`."""

import contextlib
import os
import struct
from collections.abc import Iterator
from pathlib import Path

from prometheus_client import registry
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

# A process's reading, as readings/src/lib.rs lays it out: these bytes, its pid, and the metrics.
_MAGIC = b"treadle1"
_LIVE_FILE = "/dev/shm/#"
_METRICS = [
    (CounterMetricFamily, "loops", "Loops and reductions"),
    (CounterMetricFamily, "teams", "Teams of two or more, OpenMP's regions included"),
    (CounterMetricFamily, "tasks", "Tasks that have started"),
    (CounterMetricFamily, "graph_runs", "Runs of graphs"),
    (CounterMetricFamily, "taken_over", "Parts that were taken over from a helper that was late"),
    (CounterMetricFamily, "parks", "Times that a thread went to sleep"),
    (CounterMetricFamily, "wakes", "System calls that woke sleepers"),
    (CounterMetricFamily, "working_seconds", "Time in parallel work, over all threads"),
    (CounterMetricFamily, "spinning_seconds", "Time spent polling, over all threads"),
    (CounterMetricFamily, "contended_seconds", "Time given up to other threads on the same cores"),
    (GaugeMetricFamily, "width", "Threads that ran the widest recent job"),
    (GaugeMetricFamily, "contention", "1 while others want the pool's cores"),
    (GaugeMetricFamily, "budget", "Usable cores"),
    (GaugeMetricFamily, "elastic_threads", "The share that an elastic scope was lately given"),
]
_READING = struct.Struct(f"=8sQ{len(_METRICS)}Q")


class Collector(registry.Collector):
    """Gives a series for each of the server's processes, whichever of them is scraped.

    The server is process `pid` and its descendants. By default that is this process's oldest
    ancestor with the same executable and process group: the master of a server's workers.
    """

    def __init__(self, pid: int | None = None) -> None:
        self._pid = pid

    def collect(self) -> Iterator[Metric]:
        parents = _parents()
        readings = {pid: _reading(pid) for pid in _family(self._pid or _master(parents), parents)}
        for index, (kind, name, meaning) in enumerate(_METRICS):
            metric = kind(f"treadle_{name}", meaning, labels=["pid"])
            unit = 1e9 if name.endswith("_seconds") else 1
            for pid, values in readings.items():
                if values:
                    metric.add_metric([str(pid)], values[index] / unit)
            yield metric


def _parents() -> dict[int, int]:
    parents = {}
    for status in Path("/proc").glob("[0-9]*"):
        # Any process may end meanwhile. Its name, in brackets, may hold anything.
        with contextlib.suppress(OSError, IndexError):
            fields = (status / "stat").read_bytes().rpartition(b")")[2].split()
            parents[int(status.name)] = int(fields[1])
    return parents


def _master(parents: dict[int, int]) -> int:
    def identity(pid: int) -> tuple[str, int]:
        return os.readlink(f"/proc/{pid}/exe"), os.getpgid(pid)

    pid = os.getpid()
    with contextlib.suppress(OSError):
        while identity(parents.get(pid, 0)) == identity(pid):
            pid = parents[pid]
    return pid


def _family(root: int, parents: dict[int, int]) -> list[int]:
    children: dict[int, list[int]] = {}
    for child, parent in parents.items():
        children.setdefault(parent, []).append(child)
    family = [root]
    for member in family:
        family += children.pop(member, [])
    return family


def _reading(pid: int) -> list[int] | None:
    with contextlib.suppress(OSError):
        for descriptor in Path(f"/proc/{pid}/fd").iterdir():
            with contextlib.suppress(OSError, struct.error):
                if os.readlink(descriptor).startswith(_LIVE_FILE):
                    with descriptor.open("rb", buffering=0) as file:
                        magic, writer, *values = _READING.unpack(file.read(_READING.size))
                    if (magic, writer) == (_MAGIC, pid):  # A forked child holds its parent's too.
                        return values
    return None
