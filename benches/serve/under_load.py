"""MiniLM under uvicorn and gunicorn: stock, on one thread, on Treadle and on elastic Treadle."""

import argparse
import contextlib
import json
import math
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import server
from compare import HALF_THE_CORES, busy_neighbours, number
from huggingface_hub import snapshot_download
from server import Server

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
QUIETLY = {"HF_HUB_DISABLE_PROGRESS_BARS": "1", "TRANSFORMERS_VERBOSITY": "error"}
# The options of `treadle run`, if it is used, and the environment.
SETUPS: dict[str, tuple[list[str] | None, dict[str, str]]] = {
    "Stock": (None, {}),
    "One thread": (None, {"OMP_NUM_THREADS": "1"}),
    "Treadle": ([], {}),
    "Elastic": (["--elastic"], {}),
}
RIVALS = ["Stock", "One thread"]
# Before a steady load is timed.
WARM_UP_SECONDS = 0.7
# A count has settled once it is given so many times in a row.
SETTLED = 5


class Load(NamedTuple):
    clients: int
    neighbours: int = 0


# A row of several loads goes through them without a break, and each change is in its time.
ROWS = {
    "1 client": [Load(1)],
    "8 clients": [Load(8)],
    "1 client, busy neighbour": [Load(1, HALF_THE_CORES)],
    "8 clients, busy neighbour": [Load(8, HALF_THE_CORES)],
    "load comes and goes": [Load(8), Load(1), Load(1, HALF_THE_CORES), Load(1)],
}


class Answer(NamedTuple):
    sent: float  # Seconds since the load began.
    latency: float
    threads: int


# For each load of one round, the answers in the order of their requests.
Round = list[list[Answer]]


def apply(load: Load, target: Server, warm_up: float, seconds: float) -> list[Answer]:
    def client(_: int) -> list[Answer]:
        answers = []
        while (sent := time.perf_counter() - began) < warm_up + seconds:
            threads = target.ask()["threads"]
            answers.append(Answer(sent, time.perf_counter() - began - sent, threads))
        return [answer for answer in answers if answer.sent >= warm_up]

    with busy_neighbours(load.neighbours), ThreadPoolExecutor(load.clients) as clients:
        began = time.perf_counter()
        return sorted(it for own in clients.map(client, range(load.clients)) for it in own)


def throughput(loads: list[Load], answers: Round) -> float:
    """Each client always has one request open, so it is their number over the mean latency."""
    latencies = (statistics.mean(answer.latency for answer in own) for own in answers)
    return statistics.mean(load.clients / it for load, it in zip(loads, latencies, strict=True))


def p99_ms(rounds: list[Round]) -> float:
    latencies = sorted(it.latency for answers in rounds for own in answers for it in own)
    return 1e3 * latencies[math.ceil(0.99 * len(latencies)) - 1]


def seconds_to_settle(answers: list[Answer]) -> float:
    counts = [answer.threads for answer in answers]
    final = [statistics.mode(counts[len(counts) // 2 :])] * SETTLED
    settled = (it.sent for at, it in enumerate(answers) if counts[at : at + SETTLED] == final)
    return next(settled, math.inf)


def check_answers(servers: dict[str, Server]) -> None:
    expected = servers["Stock"].ask()["embedding"]
    for name, target in servers.items():
        if math.dist(target.ask()["embedding"], expected) > 1e-4 * math.hypot(*expected):
            sys.exit(f"{name} gives another embedding than stock")


def measure(
    kind: str, rows: list[str], options: argparse.Namespace, model: str
) -> dict[str, dict[str, list[Round]]]:
    """The servers stay up, idle until their turn."""
    with contextlib.ExitStack() as stack:
        servers = {}
        for name, (words, variables) in SETUPS.items():
            launcher = [] if words is None else [options.treadle, "run", *words, "--"]
            started = server.running(kind, launcher, QUIETLY | variables | {"MODEL": model})
            servers[name] = stack.enter_context(started)
        for target in servers.values():
            target.await_workers()
        for target in servers.values():
            apply(Load(8), target, 0, WARM_UP_SECONDS)
        check_answers(servers)

        results = {}
        for row in rows:
            print(f"{kind}, {row}...", file=sys.stderr)
            warm_up = WARM_UP_SECONDS if len(ROWS[row]) == 1 else 0
            results[row] = {name: [] for name in servers}
            for _ in range(options.rounds):
                for name, target in servers.items():
                    answers = [apply(load, target, warm_up, options.seconds) for load in ROWS[row]]
                    results[row][name].append(answers)
        return results


def report(results: dict[str, dict[str, dict[str, list[Round]]]]) -> None:
    """Prints Markdown."""
    rates, tails, notes = [], [], []
    for kind, rows in results.items():
        for row, rounds in rows.items():
            title = f"{kind}, {row}"
            samples = {n: [throughput(ROWS[row], it) for it in own] for n, own in rounds.items()}
            rate = {name: statistics.median(own) for name, own in samples.items()}
            spreads = {n: (max(own) - min(own)) / 2 / rate[n] for n, own in samples.items()}
            cells = [f"{number(rate[name])} ±{spreads[name]:.0%}" for name in SETUPS]
            rates.append([title, *cells, f"{rate['Elastic'] / max(map(rate.get, RIVALS)):.2f}"])
            tail = {name: p99_ms(own) for name, own in rounds.items()}
            ratio = tail["Elastic"] / min(map(tail.get, RIVALS))
            tails.append([title, *map(number, tail.values()), f"{ratio:.2f}"])

            loads = [own for answers in rounds["Elastic"] for own in answers]
            threads = statistics.mean(answer.threads for own in loads for answer in own)
            slowest = max(map(seconds_to_settle, loads))
            settling = f"; each change was followed in {slowest:.2f} s" * (len(ROWS[row]) > 1)
            notes.append(f"{title}: {threads:.2f} elastic threads a request{settling}")
    for heading, table in ("Requests a second", rates), ("p99, ms", tails):
        headings = [heading, *SETUPS, "Elastic over the better of the first two"]
        print()
        for cells in headings, ["---", *["--:"] * (len(headings) - 1)], *table:
            print("|", " | ".join(cells), "|")
    print("", *notes, sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench serve", description=__doc__)
    parser.add_argument("treadle", help=argparse.SUPPRESS)
    parser.add_argument("build", type=Path, help=argparse.SUPPRESS)
    parser.add_argument(
        "--only", nargs="+", default=[""], help="rows whose title holds one of these"
    )
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=2, help="of each load in a round")
    parser.add_argument("--model", default=MODEL, help="a text encoder on Hugging Face")
    options = parser.parse_args()
    chosen = {
        kind: [row for row in ROWS if any(text in f"{kind}, {row}" for text in options.only)]
        for kind in server.KINDS
    }
    if not any(chosen.values()):
        parser.error(f"no row's title holds any of {options.only}")
    files = ["config.json", "model.safetensors", "tokenizer*.json", "vocab.txt"]
    model = snapshot_download(options.model, allow_patterns=files)
    results = {kind: measure(kind, rows, options, model) for kind, rows in chosen.items() if rows}
    report(results)
    (path := options.build / "results.json").write_text(json.dumps(results))
    print(f"\nEvery sample is in {path}")


if __name__ == "__main__":
    main()
