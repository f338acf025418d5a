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

CELLS = [
    Cell("chiplets", cores, row, column, repeats=3)
    for cores, row, column in [
        (16, "empty loop", "omp-gcc"),
        (16, "bound, empty loop", "omp-gcc"),
        (16, "186 us of work", "treadle"),
        (16, "186 us of work", "aten"),
        (16, "nested loops", "treadle"),
        (16, "barrier", "omp-gcc"),
        (16, "reduction", "omp-clang"),
        (64, "empty loop", "omp-clang"),
        (64, "barrier", "omp-clang"),
    ]
]


def allowed(cell: Cell, name: str, recorded: float) -> tuple[float, float]:
    """The least and the greatest count that pass."""
    if name == "misses":  # Without a floor, a stale table or a blind simulator would pass.
        return recorded / 2 - 2, recorded * MARGIN + 2
    if name == "system_calls":  # A call that each worker makes now and then may fall in the run.
        return 0, recorded * MARGIN + cell.cores / 10
    return 0, recorded * MARGIN  # Where the caller made none, one fails.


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
            least, most = allowed(cell, name, table[str(cell)][name])
            if not least <= count <= most:
                faults.append(f"{cell}: {count:g} {name} a job, not {least:.4g} to {most:.4g}")
    if faults:
        sys.exit("\n".join([*faults, advice]))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
