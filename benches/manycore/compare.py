"""Times Treadle and its peers on simulated machines, and holds Treadle against its targets.

Times are virtual microseconds a job. They repeat exactly, whatever else this machine is doing.
`--prefix FOLDER` takes an installed Treadle, and `--chart RESULTS.json PICTURE.svg` draws results.
"""

import argparse
import itertools
import json
import os
import re
import sys
from collections.abc import Iterator
from concurrent.futures import Future
from pathlib import Path

import simulation
from simulation import Cell, Figures, SimulationError
from table import MACHINES, ROWS, RUNTIMES

FIGURES = ["time_us", "misses", "system_calls", "caller_calls", "threads"]
RULES_SOURCE = Path(__file__).resolve().parents[2] / "src" / "rules.rs"
Results = dict[Cell, Figures]


def parse_options() -> argparse.Namespace:
    own = [name for name, runtime in RUNTIMES.items() if runtime.rivals and name != "crate"]
    rules = re.findall(r"^    ([A-Z]\w*),$", RULES_SOURCE.read_text(), re.MULTILINE)
    columns = f"of {', '.join(RUNTIMES)}; each brings its rivals"
    parser = argparse.ArgumentParser("scripts/bench manycore", description=__doc__)
    add = parser.add_argument
    add("build", type=Path, help=argparse.SUPPRESS)
    add("--cores", type=int, nargs="+", default=[16, 64], help="up to 256; by default 16 and 64")
    add("--machine", nargs="+", choices=MACHINES, default=["chiplets"])
    add("--only", nargs="+", default=[""], help="only the rows whose title holds one of these")
    add("--columns", nargs="+", choices=RUNTIMES, default=own, metavar="NAME", help=columns)
    add("--no-rivals", action="store_true", help="only the columns named, and so no targets")
    add("--show", choices=FIGURES, default="time_us")
    add("--without", nargs="+", choices=rules, default=[], metavar="RULE", help="of src/rules.rs")
    add("--core", type=Path, help="a libtreadle.so with the feature `ablation`, if you have one")
    add("--save", type=Path, help="for the results; by default build/manycore/results.json")
    add("--jobs", type=int, default=simulation.HOST_CORES, help="simulations at a time")
    options = parser.parse_args()
    for text in options.only:
        if not any(text in title for title in ROWS):
            parser.error(f"'{text}' is in none of: {'; '.join(ROWS)}")
    if options.core and b"TREADLE_WITHOUT" not in options.core.read_bytes():
        parser.error(f"{options.core} was built without the feature `ablation`")
    return options


def choose_cells(options: argparse.Namespace) -> Iterator[Cell]:
    named = set(options.columns)
    absent = set() if "Taskflow_ROOT" in os.environ else {"Taskflow"}
    titles = [title for title in ROWS if any(text in title for text in options.only)]
    for machine, cores, title in itertools.product(options.machine, options.cores, titles):
        offered = set(ROWS[title].columns) - absent
        columns = named & offered
        if not options.no_rivals and not options.without:
            columns |= {rival for name in columns for rival in RUNTIMES[name].rivals} & offered
        for rule in ["", *options.without] if options.without else [None]:
            for column in filter(columns.__contains__, RUNTIMES):
                yield Cell(machine, cores, title, column, rule)


def print_tables(pending: dict[Cell, Future[Figures]], figure: str) -> Results:
    """Prints Markdown as the results come. A row without a rule has ratios to the row with it."""
    results: Results = {}

    def text(cell: Cell) -> str:
        if cell not in pending:
            return ""
        try:
            results[cell] = pending[cell].result()
        except SimulationError:
            return "failed"
        if (value := results[cell].get(figure)) is None:
            return ""
        usual = cell.without and results.get(cell._replace(without=""), {}).get(figure)
        return f"{value / usual:.2f}x" if usual else f"{value:,.2f}"

    def print_line(first: str, rest: list[str]) -> None:
        print(
            "|", " | ".join([first.ljust(32), *(each.rjust(9) for each in rest)]), "|", flush=True
        )

    for (machine, cores), group in itertools.groupby(pending, lambda cell: cell[:2]):
        cells = list(group)
        columns = [name for name in RUNTIMES if any(cell.column == name for cell in cells)]
        print()
        print_line(f"{cores} cores, {machine}: {figure}", columns)
        print_line("---", ["--:"] * len(columns))
        for title, rule in dict.fromkeys((cell.row, cell.without) for cell in cells):
            line = [text(Cell(machine, cores, title, column, rule)) for column in columns]
            print_line(f"  without {rule}" if rule else title, line)
    return results


def print_missed_targets(results: Results) -> None:
    held, missed = 0, 0
    print()
    for cell, figures in results.items():
        row = ROWS[cell.row]
        names = [name for name in RUNTIMES[cell.column].rivals if name in row.columns]
        rivals = [cell._replace(column=name) for name in names]
        if not rivals or not all(rival in results for rival in rivals):
            continue
        times = {rival.column: results[rival]["time_us"] for rival in rivals}
        allowed = row.target(cell.column, cell.cores, times)
        held += 1
        if figures["time_us"] > allowed:
            missed += 1
            print(f"miss: {cell}: {figures['time_us']:.2f}, target {allowed:.2f}")
    if held:
        print(f"{missed} of {held} targets missed")


def main() -> None:
    options = parse_options()
    cells = list(choose_cells(options))
    if not cells:
        sys.exit("error: those rows have none of those columns")
    with simulation.start(options.build, cells, options.jobs, options.core) as pending:
        results = print_tables(pending, options.show)
    print_missed_targets(results)

    path = options.save or options.build / "results.json"
    records = [cell._asdict() | figures for cell, figures in results.items()]
    path.write_text(json.dumps(records, indent=1) + "\n")
    print(f"Every figure is simulated, and saved in {path}")
    if failed := [cell for cell in pending if cell not in results]:
        sys.exit("\n".join(f"failed: {cell}: {pending[cell].exception()}" for cell in failed))


if __name__ == "__main__":
    main()
