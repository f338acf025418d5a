"""numba's OpenMP layer, which it chooses by default when it finds no TBB."""

import os
import signal
from collections.abc import Iterator

from support import THREADS, report

os.environ.update(NUMBA_NUM_THREADS=str(THREADS), NUMBA_THREADING_LAYER="omp")

import numba  # noqa: E402
import numpy as np  # noqa: E402

VALUES = np.random.default_rng(0).random(100_000)


@numba.njit(parallel=True)
def sum_of_roots(values: np.ndarray) -> float:
    total = 0.0
    for index in numba.prange(len(values)):
        total += np.sqrt(values[index])
    return total


def reduction() -> Iterator:
    yield np.array(sum_of_roots(VALUES))
    assert numba.threading_layer() == "omp"


def around_a_fork() -> Iterator:
    """The layer ends a forked child that uses it, by a check of its own, on any OpenMP runtime."""
    if (child := os.fork()) == 0:
        sum_of_roots(VALUES)
        os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGTERM
    yield from reduction()


report(reduction, around_a_fork)
