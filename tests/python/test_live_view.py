"""`treadle stats`, the Prometheus collector, and what outlasts SIGTERM, with several workers."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
from conftest import COMMAND, Programs
from prometheus_client.parser import text_string_to_metric_families

# The master opens one region. Its workers open 10 and 20, then one more for each line of input.
SERVER = """
import os, probes, sys, treadle
from prometheus_client import REGISTRY, generate_latest
from treadle.prometheus import Collector

REGISTRY.register(Collector())
probes.region()
for regions in (10, 20):
    if os.fork() == 0:
        with treadle.elastic():
            pass
        for _ in range(regions):
            probes.region()
        for line in sys.stdin:
            probes.region()
            print(repr(generate_latest().decode()), flush=True)
        os._exit(0)
os.wait()
"""


def stats(*words: object, **options: object) -> subprocess.CompletedProcess[str]:
    command = [COMMAND, "stats", *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, **options)


def view_once(pid: int, holds: Callable[[dict], bool]) -> dict:
    end = time.monotonic() + 120
    while not ((result := stats("--json", pid)).stdout and holds(json.loads(result.stdout))):
        assert time.monotonic() < end, result
        time.sleep(0.05)
    return json.loads(result.stdout)


@pytest.fixture
def server(programs: Programs) -> Iterator[subprocess.Popen[str]]:
    options = ["--threads=3", "--summary", f"--trace={programs.folder}/trace.json"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    command = [COMMAND, "run", *options, sys.executable, "-c", SERVER]
    with subprocess.Popen(
        command, env=programs.environment, text=True, process_group=0, **pipes
    ) as process:
        view_once(process.pid, lambda view: view["teams"] == 31)
        yield process


def test_stats_shows_each_worker_and_their_sum(server: subprocess.Popen[str]) -> None:
    view = view_once(server.pid, lambda view: view["width"] == 0)
    master, first, second = sorted(view["processes"], key=lambda process: process["teams"])
    assert [master["teams"], first["teams"], second["teams"]] == [1, 10, 20]
    assert master["elastic_threads"] is None
    assert 1 <= first["elastic_threads"] <= first["budget"] <= len(os.sched_getaffinity(0))
    assert json.loads(stats("--json", first["pid"]).stdout)["teams"] == 10
    assert re.search(
        rf"(?s)0 loops, 31 teams.*\n +{second['pid']} +0 +20 ", stats(server.pid).stdout
    )
    for process in view["processes"]:
        files = [os.readlink(link) for link in Path(f"/proc/{process['pid']}/fd").iterdir()]
        shared = [file for file in files if file.startswith("/dev/shm")]
        assert shared and all(file.endswith("(deleted)") for file in shared)


def test_watching_follows_the_work_and_ends_with_the_process(server: subprocess.Popen[str]) -> None:
    command = [COMMAND, "stats", "--watch", str(server.pid)]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as table,
        subprocess.Popen([*command, "--json"], stdout=subprocess.PIPE) as lines,
    ):
        assert table.stdout.readline().split()[1] == "teams/s"
        assert json.loads(lines.stdout.readline())["teams"] == 31
        print(file=server.stdin, flush=True)
        assert 32 in (json.loads(line)["teams"] for line in lines.stdout)
        assert len(table.stdout.readline().split()) == 10
        server.stdin.close()
        assert table.wait() == lines.wait() == 0


def test_any_worker_gives_prometheus_the_series_of_all(server: subprocess.Popen[str]) -> None:
    view = view_once(server.pid, lambda view: view["width"] == 0)
    print(file=server.stdin, flush=True)
    families = text_string_to_metric_families(eval(server.stdout.readline()))
    scraped: dict[int, dict[str, float]] = {}
    for family in (it for it in families if it.name.startswith("treadle_")):
        for sample in family.samples:
            name = family.name.removeprefix("treadle_").replace("_seconds", "_ns")
            value = sample.value * (1e9 if name.endswith("_ns") else 1)
            scraped.setdefault(int(sample.labels["pid"]), {})[name] = round(value)
    assert scraped.keys() == {process["pid"] for process in view["processes"]}
    # The worker that was asked has worked since.
    same = [
        all((it[n] or 0) == v for n, v in scraped[it["pid"]].items()) for it in view["processes"]
    ]
    assert sum(same) >= 2 and {len(series) for series in scraped.values()} == {14}


def test_the_summary_and_traces_outlast_sigterm(
    server: subprocess.Popen[str], tmp_path: Path
) -> None:
    view_once(server.pid, lambda view: view["width"] == 0)
    os.killpg(server.pid, signal.SIGTERM)
    assert server.wait() == -signal.SIGTERM
    titles = re.findall(r"summary of .* \((.*)\): 0 loops, (\d+) teams", server.stderr.read())
    assert titles == [("3 processes with parallel work", "31")]
    traces = [json.loads(file.read_text())["traceEvents"] for file in tmp_path.glob("trace*.json")]
    members = [sum(event.get("cat") == "team" for event in events) for events in traces]
    assert sorted(members) == [3, 30, 60]


def test_stats_names_what_it_cannot_read() -> None:
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as plain:
        assert "are not on Treadle" in stats(plain.pid).stderr
    gone = stats(plain.pid)
    assert gone.returncode == 125 and "there is no process" in gone.stderr
    assert stats("first").returncode == stats().returncode == 125


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
def test_another_user_is_refused(server: subprocess.Popen[str]) -> None:
    with COMMAND.open("rb") as program:  # Its folder may be closed to that user.
        path = f"/proc/self/fd/{program.fileno()}"
        refused = stats(server.pid, user=65534, executable=path, pass_fds=[program.fileno()])
    assert refused.returncode == 125 and "Only its own user may" in refused.stderr
