"""Usage: [UPDATE_GENERATED=1] counts.py BUILD

Holds the cache misses and system calls of a warm job against those in counts.json.
"""

import json
import os
import sys
from pathlib import Path

import simulation
from simulation import Cell, Figures, SimulationError

TABLE = Path(__file__).with_name("counts.json")
HELD = ["misses", "system_calls", "caller_calls"]
# Another compiler or C library shifts the heap and the timing, and the counts with them.
MARGIN = 1.15
# Each worker yields once a millisecond, which may fall inside the run or not. With two jobs or more
# for each core, that stays under this, and a call in every job does not.
SPARE_CALLS = 0.75

CELLS = [
    Cell("chiplets", cores, row, column, repeats=repeats)
    for cores, row, column, repeats in [
        (16, "empty loop", "omp-gcc", 3),
        (16, "bound, empty loop", "omp-gcc", 3),
        (16, "186 us of work", "treadle", 3),
        (16, "186 us of work", "aten", 3),
        (16, "after a pause", "aten", 11),
        (16, "nested loops", "treadle", 6),
        (16, "barrier", "omp-gcc", 3),
        (16, "reduction", "omp-clang", 4),
        (64, "empty loop", "omp-clang", 8),
        (64, "barrier", "omp-clang", 5),
    ]
]


def allowed(name: str, recorded: float) -> tuple[float, float]:
    """The least and the greatest count that pass. Without a floor, a blind simulator would."""
    spare = {"misses": 2, "system_calls": SPARE_CALLS, "caller_calls": 0}[name]
    return recorded / 2 - spare, recorded * MARGIN + spare


def measure(build: Path) -> dict[str, Figures]:
    counts = {}
    with simulation.start(build, CELLS) as pending:
        for cell, result in pending.items():
            try:
                counts[str(cell)] = {name: result.result()[name] for name in HELD}
            except SimulationError as error:
                sys.exit(f"failed: {cell}: {error}")
    return counts


def main(build: str) -> None:
    counts = measure(Path(build))
    if os.environ.get("UPDATE_GENERATED") == "1":
        TABLE.write_text(json.dumps(counts, indent=2) + "\n")
    table = json.loads(TABLE.read_text())
    advice = "If that is meant, run this again with UPDATE_GENERATED=1."
    if table.keys() != counts.keys():
        sys.exit(f"{TABLE} lists other cells. {advice}")

    faults = []
    for cell in CELLS:
        figures = counts[str(cell)]
        print(f"{cell}:", ", ".join(f"{count:g} {name}" for name, count in figures.items()))
        for name, count in figures.items():
            least, most = allowed(name, table[str(cell)][name])
            if not least <= count <= most:
                faults.append(f"{cell}: {count:g} {name} a job, not {least:.4g} to {most:.4g}")
    if faults:
        sys.exit("\n".join([*faults, advice]))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
