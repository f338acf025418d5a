"""Times a suite on the libraries' own pools and on Treadle, quiet and beside a busy process.

The two take turns, and the one that waits is stopped, so that its workers cannot spin.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median, median_low
from typing import NamedTuple

import treadle
from suites import CALLS, SUITES


class Sample(NamedTuple):
    seconds: float
    threads: int


Samples = dict[str, list[Sample]]
# Otherwise one process faults its tensors in on every call, and its twin does not.
STEADY_MALLOC = {"MALLOC_TRIM_THRESHOLD_": str(1 << 30), "MALLOC_MMAP_THRESHOLD_": str(1 << 25)}


@contextmanager
def start(suite: str, runtime: str, **settings: str) -> Iterator[subprocess.Popen[str]]:
    """A contender ends with its input, so that it takes its worker processes along."""
    command = [sys.executable, Path(__file__).with_name("contender.py"), suite, runtime]
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, env=os.environ | STEADY_MALLOC | settings, stdin=pipe, stdout=pipe, text=True
    ) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGCONT)


@contextmanager
def busy_process() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()


def answer(contender: subprocess.Popen[str]) -> list:
    line = contender.stdout.readline() or sys.exit(f"{contender.args} ended early")
    contender.send_signal(signal.SIGSTOP)
    return json.loads(line)


def time_case(contender: subprocess.Popen[str], case: str) -> Sample:
    contender.send_signal(signal.SIGCONT)
    print(json.dumps(case), file=contender.stdin, flush=True)
    return Sample(*answer(contender))


def take_turns(
    contenders: list[subprocess.Popen[str]], cases: list[str], rounds: int
) -> list[Samples]:
    results: list[Samples] = [defaultdict(list) for _ in contenders]
    for _ in range(rounds):
        for case in cases:
            for contender, samples in zip(contenders, results, strict=True):
                samples[case].append(time_case(contender, case))
    return results


def typical(samples: list[Sample]) -> float:
    return median(sample.seconds for sample in samples)


def show(title: str, stock: Samples, ours: Samples) -> None:
    def cell(samples: list[Sample]) -> str:
        threads = median_low(sample.threads for sample in samples)
        return f"{typical(samples) * 1e6:10.1f} us {threads:3} threads"

    print(f"{title:26}{'stock':>13}{'Treadle':>25}{'ratio':>19}")
    for case in stock:
        ratios = [a.seconds / b.seconds for a, b in zip(ours[case], stock[case], strict=True)]
        ratio = f"{median(ratios):7.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
        print(f"  {case:24}{cell(stock[case])}{cell(ours[case])}{ratio}")
    for mix in (case for case in CALLS if case in stock):
        # Stock's time alone may still be slowed by the other library's spinning.
        first, second = (min(stock[case], ours[case], key=typical) for case in list(stock)[:2])
        sums = [CALLS[mix] * (a.seconds + b.seconds) for a, b in zip(first, second, strict=True)]
        theirs, mine = (
            median(both.seconds / alone for both, alone in zip(side[mix], sums, strict=True))
            for side in (stock, ours)
        )
        print(f"  {mix}, over the sum of the best times alone: {theirs:.2f}, on Treadle {mine:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("--rounds", type=int, default=15)
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be 1 or more")

    # Left to itself, TVM takes half of the processors.
    cores = str(treadle.info().threads)
    with (
        start(arguments.suite, "stock", TVM_NUM_THREADS=cores) as stock,
        start(arguments.suite, "treadle") as ours,
    ):
        cases, _ = answer(stock), answer(ours)
        show("quiet", *take_turns([stock, ours], cases, arguments.rounds))
        with busy_process():
            show("beside a busy process", *take_turns([stock, ours], cases, arguments.rounds))


if __name__ == "__main__":
    main()
