"""Draws time against cores from saved results, with a panel for each row."""

import argparse
import json
import math
from collections import defaultdict
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator, StrMethodFormatter
from table import MACHINES, ROWS, RUNTIMES

PANELS_ACROSS = 3
# Times by cores, by column, by row.
Panels = dict[str, dict[str, dict[int, float]]]


def read(options: argparse.Namespace) -> Panels:
    panels: Panels = defaultdict(lambda: defaultdict(dict))
    for cell in json.loads(options.results.read_text()):
        is_chosen = cell["machine"] == options.machine and cell["column"] in options.columns
        if is_chosen and not cell["without"] and any(text in cell["row"] for text in options.only):
            panels[cell["row"]][cell["column"]][cell["cores"]] = cell["time_us"]
    return {title: panels[title] for title in ROWS if title in panels}


def style(column: str) -> dict[str, str]:
    """Treadle's lines are solid and coloured; its peers' are grey, and differ in their markers."""
    is_own = bool(RUNTIMES[column].rivals)
    place = [name for name in RUNTIMES if bool(RUNTIMES[name].rivals) == is_own].index(column)
    if is_own:
        return {"color": f"C{place}", "marker": "o"}
    marker = "s^Dvx+*"[place % 7]
    return {"color": "0.45", "linestyle": "--", "marker": marker, "mfc": "white"}


def draw(panels: Panels, machine: str, picture: Path) -> None:
    across = min(PANELS_ACROSS, len(panels))
    down = math.ceil(len(panels) / across)
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9})
    figure = Figure(figsize=(10.5, 2.6 * down + 0.9), layout="constrained")
    lines = {}
    for number, (title, panel) in enumerate(panels.items()):
        axes = figure.add_subplot(down, across, number + 1, xscale="log", yscale="log")
        for column, times in panel.items():
            points = zip(*sorted(times.items()), strict=True)
            label = RUNTIMES[column].label or column
            [lines[column]] = axes.plot(*points, label=label, markersize=4, **style(column))
        cores = sorted({count for times in panel.values() for count in times})
        axes.set_xticks(cores, map(str, cores))
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
        for axis in axes.xaxis, axes.yaxis:
            axis.set_minor_locator(NullLocator())
        axes.set(title=title.replace(" us ", " µs "), xlabel="Simulated cores")
        axes.set_ylabel("µs a job" if number % across == 0 else "")
        axes.grid(color="0.92")
        axes.spines[["top", "right"]].set_visible(False)
    figure.suptitle(f"Simulated, not measured: time against cores on the model “{machine}”")
    handles = [lines[column] for column in RUNTIMES if column in lines]
    figure.legend(handles=handles, loc="outside lower center", ncols=4, frameon=False)
    undated = {"Date": None, "Creator": None} if picture.suffix == ".svg" else None
    figure.savefig(picture, metadata=undated)


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench manycore --chart", description=__doc__)
    add = parser.add_argument
    add("results", type=Path)
    add("picture", type=Path)
    add("--machine", choices=MACHINES, default="chiplets")
    add("--only", nargs="+", default=[""], help="only the rows whose title holds one of these")
    add("--columns", nargs="+", choices=RUNTIMES, default=list(RUNTIMES))
    options = parser.parse_args()
    if not options.results.is_file():
        parser.error(f"there is no file {options.results}")
    panels = read(options)
    if not panels:
        parser.error(f"{options.results} has no such results for {options.machine}")
    draw(panels, options.machine, options.picture)


if __name__ == "__main__":
    main()
