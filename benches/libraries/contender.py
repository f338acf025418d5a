"""Usage: contender.py SUITE stock|treadle

Lists the suite's cases, then times each one that it reads.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import treadle
from suites import SUITES

# The warm-up outlasts the spinning of the pool that the last case used.
WARM_UP_SECONDS, TIMED_SECONDS = 0.07, 0.1
# A call that takes this long needs no warm-up.
LONG_SECONDS = 0.3
# A thread counts as having worked, or spun, if it ran for this much of the time.
LEAST_SHARE = 0.05


def seconds_run() -> dict[str, float]:
    threads = Path("/proc/self/task").iterdir()
    return {each.name: int((each / "schedstat").read_text().split()[0]) / 1e9 for each in threads}


def repeat(case: Callable[[], object], seconds: float) -> tuple[int, float]:
    calls, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < seconds:
        case()
        calls += 1
    return calls, elapsed


def measure(case: Callable[[], object]) -> tuple[float, int]:
    """Returns the mean time of a call, and how many threads ran."""
    for seconds in (WARM_UP_SECONDS, TIMED_SECONDS):
        before = seconds_run()
        calls, elapsed = repeat(case, seconds)
        if elapsed > LONG_SECONDS:
            break
    ran = [seconds - before.get(thread, 0) for thread, seconds in seconds_run().items()]
    return elapsed / calls, sum(seconds > LEAST_SHARE * elapsed for seconds in ran)


def jobs_run() -> int:
    stats = treadle.stats()
    return stats.loops + stats.teams


def main() -> None:
    suite, runtime = sys.argv[1:]
    on_treadle = runtime == "treadle"
    if on_treadle:
        treadle.activate()
    cases = SUITES[suite](on_treadle)
    for name, case in cases.items():
        jobs = jobs_run() if on_treadle else 0
        case()
        if on_treadle and jobs_run() == jobs:
            print(f"{name} ran nothing on Treadle", file=sys.stderr)
    print(json.dumps(list(cases)), flush=True)
    for line in sys.stdin:
        print(json.dumps(measure(cases[json.loads(line)])), flush=True)


if __name__ == "__main__":
    main()
