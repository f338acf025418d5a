"""Shows what each adaptive rule is worth, by timing the situations that it is for without it."""

import os
from functools import partial
from pathlib import Path
from typing import NamedTuple

import compare
from compare import CORES, HALF_THE_CORES, Figures
from programs import Server

import loops
from loops import SITUATIONS, Situation


class Case(NamedTuple):
    rule: str  # Of src/rules.rs.
    title: str
    where: Situation
    program: str = "aten"
    figure: str = "time"


CASES = [
    Case("Forecast", "0.1 µs loops", Situation(100)),
    Case("Peak", "Tiny loops, every fourth of 100 µs", Situation(100, spike=(4, 100_000))),
    Case("Burst", "100 loops of 5 µs, then a pause", Situation(5_000, pause_us=3_000, burst=100)),
    Case("HeadStart", "1 µs loops", Situation(1_000), "balanced"),
    Case("Reclaim", "1 µs loops", Situation(1_000), "openmp"),
    Case("WakeAhead", "100 µs loops, 5 ms apart", Situation(100_000, pause_us=5_000)),
    Case("Feed", "Tiny loops, rarely of 50 ms", Situation(100, spike=(60_000, 50_000_000))),
    Case("Gaps", "50 µs loops amid serial work", Situation(50_000, serial_steps=500_000)),
    Case("Pulse", "100 µs loops, 1 ms apart", Situation(100_000, pause_us=1_000), figure="cpu"),
    Case(
        "Pulse",
        "Busy neighbour, all pinned",
        Situation(50_000, neighbours=HALF_THE_CORES, is_pinned=True),
        "openmp",
        "cpu",
    ),
    Case("BackOff", "Busy neighbour", SITUATIONS["Busy neighbour"], figure="p99"),
    Case("BackOff", "Every core busy", SITUATIONS["Every core busy"]),
    Case("Yield", "4× the threads", SITUATIONS["4× the threads"], "openmp"),
    Case(
        "BackOff", "Two neighbours on every core", Situation(50_000, neighbours=2 * CORES), "openmp"
    ),
    Case("Resettle", "A team's first 10 ms", Situation(1_000, milliseconds=10), "openmp"),
    Case("StayAwake", "numpy's product, busy neighbour", SITUATIONS["Busy neighbour"], "product"),
    Case("StayAwake", "Its Cholesky, busy neighbour", SITUATIONS["Busy neighbour"], "Cholesky"),
    Case("Glance", "Launch, and wait at once", Situation(0), "task"),
]


def measure_numpy(workload: str, env: dict[str, str], where: Situation) -> Figures:
    server = Server("openblas", env | {"OPENBLAS_THREAD_TIMEOUT": "4"})
    with server.process, compare.busy_neighbours(where.neighbours):
        server.send(workload, where.callers, where.milliseconds / 1e3)
        return {figure: 1e3 * milliseconds for figure, milliseconds in server.receive().items()}


def main() -> None:
    parser = compare.parser(__doc__, rounds=7)
    parser.add_argument("core", help="libtreadle.so, built with the feature `ablation`")
    options = parser.parse_args()
    openmp = Path(compare.openmp_runtimes(options.build)["Treadle OMP"]["LD_PRELOAD"])
    in_numpy = dict.fromkeys(("product", "Cholesky"), [openmp.with_name("libtreadle_openblas.so")])
    adapters = {"openmp": [openmp], **in_numpy}

    def measure(program: str, where: Situation, without: str) -> Figures:
        preload = os.pathsep.join(map(str, [options.core, *adapters.get(program, [])]))
        env = {"LD_PRELOAD": preload, "TREADLE_WITHOUT": without}
        if program in in_numpy:
            return measure_numpy(program, env, where)
        return loops.measure(options.build / f"loop_{program}", env, where)

    print("| Rule | Situation | Figure | With, µs | Without, µs | Ratio |")
    print("|---|---|---|--:|--:|--:|")
    for rule, title, where, program, figure in (c for c in CASES if options.only in c.rule):
        rivals = {without: partial(measure, program, where, without) for without in ("", rule)}
        samples = compare.in_turn(rivals, options.rounds).values()
        kept, omitted = (compare.median(each, figure) for each in samples)
        cells = rule, title, figure, compare.number(kept), compare.number(omitted)
        print("|", " | ".join(cells), f"| {omitted / kept:.2f} |", flush=True)


if __name__ == "__main__":
    main()
