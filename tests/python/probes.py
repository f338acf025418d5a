"""What the tests' programs, and their workers, use to see where work runs."""

import contextlib
import ctypes
import os
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

import treadle


def teams_during(work: Callable[[], object]) -> int:
    before = treadle.stats()
    work()
    return (treadle.stats() - before).teams


def region(_: object = None) -> tuple[int, bool]:
    """Opens an OpenMP region. Gives its members, and whether they were a team of Treadle's."""
    library = ctypes.CDLL(os.environ["REGION_LIBRARY"])
    before = treadle.stats()
    members = library.members()
    return members, (treadle.stats() - before).teams == 1


def mapped(part_of_name: str) -> set[Path]:
    lines = Path("/proc/self/maps").read_text().splitlines()
    files = {Path(line.split(maxsplit=5)[-1]) for line in lines}
    return {file for file in files if part_of_name in file.name}


@contextlib.contextmanager
def crowd() -> Iterator[None]:
    """Holds an elastic scope for each core, so that the next is given one thread."""
    cores = treadle.info().usable_cores
    together = threading.Barrier(cores + 1)

    @treadle.elastic
    def hold() -> None:
        together.wait()
        together.wait()

    threads = [threading.Thread(target=hold) for _ in range(cores)]
    for thread in threads:
        thread.start()
    together.wait()
    try:
        yield
    finally:
        together.wait()
        for thread in threads:
            thread.join()
