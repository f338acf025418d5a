"""OpenBLAS while its threads and buffers change hands, and inside other parallel work."""

import ctypes
import multiprocessing
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import scipy.linalg
from linear_algebra import (
    CALLERS,
    any_of_the_three,
    by_all_callers,
    check_both_copies_are,
    matrix,
)
from support import ON_TREADLE, THREADS, report, teams_started
from threadpoolctl import threadpool_limits

process = ctypes.CDLL(None)


def wide_and_banded() -> Iterator:
    """A wide product runs its jobs several times, and a banded one reads their buffers after."""

    def wide_or_not(seed: int) -> list[np.ndarray]:
        if seed % 2:
            return [a.T @ a for a in [matrix(seed, 300)] * 20]
        return [matrix(seed, 40_000 * THREADS, 24) @ matrix(seed, 24, 32)]

    yield from by_all_callers(wide_or_not)
    band, vector = matrix(0, 30, 4000), matrix(1, 1, 4000)[0]
    yield scipy.linalg.blas.dsbmv(len(band) - 1, 1, band, vector)


def inside(run_all: Callable[[Callable[[int], None]], None]) -> Iterator:
    results = {}

    def body(seed: int) -> None:
        results[seed] = any_of_the_three(seed)

    if ON_TREADLE:
        run_all(body)
    for seed in range(CALLERS):
        yield from results[seed] if ON_TREADLE else any_of_the_three(seed)


def inside_a_loop() -> Iterator:
    def run_all(body: Callable[[int], None]) -> None:
        index = ctypes.c_int64

        @ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p, index, index)
        def chunk(_: int, begin: int, end: int) -> int:
            for seed in range(begin, end):
                body(seed)
            return 0

        assert process.treadle_parallel_for(index(0), index(CALLERS), index(1), chunk, None) == 0

    return inside(run_all)


def inside_an_openmp_region() -> Iterator:
    def run_all(body: Callable[[int], None]) -> None:
        member = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
        process.GOMP_parallel(
            member(lambda _: body(process.omp_get_thread_num())), None, CALLERS, 0
        )

    return inside(run_all)


def in_the_child(_: int) -> list[np.ndarray]:
    before = teams_started()
    results = list(by_all_callers(any_of_the_three))
    assert (teams_started() > before) == ON_TREADLE
    return results


def after_a_fork() -> Iterator:
    """OpenBLAS frees its buffers and starts its workers again, on both sides."""
    with multiprocessing.get_context("fork").Pool(1) as child:
        yield from child.map(in_the_child, [0])[0]
    yield from by_all_callers(any_of_the_three)


def while_another_thread_forks() -> Iterator:
    """No LU, as OpenBLAS ends the workers that run it."""
    a, b = matrix(0, 300), matrix(1, 300)
    with ThreadPoolExecutor(CALLERS if ON_TREADLE else 1) as callers:
        results = [callers.submit(np.matmul, a + seed, b) for seed in range(100)]
        while ON_TREADLE and not results[-1].done():
            if (child := os.fork()) == 0:
                os._exit(0)
            os.waitpid(child, 0)
        yield from (result.result() for result in results)


def while_the_count_rises() -> Iterator:
    """Sums of small whole numbers are exact, however they are split."""
    a, b = np.floor(8 * matrix(0, 300)), np.floor(8 * matrix(1, 300))

    def multiply_or_raise(seed: int) -> list[np.ndarray]:
        if seed % 2:
            return [(a + seed) @ b for _ in range(5)]
        threadpool_limits(THREADS + seed, user_api="blas")
        return []

    yield from by_all_callers(multiply_or_raise)
    threadpool_limits(THREADS + 4, user_api="blas")
    yield from by_all_callers(any_of_the_three)
    check_both_copies_are("attached")


def with_the_most_threads() -> Iterator:
    """64 is the wheels' MAX_THREADS."""
    threadpool_limits(64, user_api="blas")
    yield matrix(0, 1200) @ matrix(1, 1200)
    threadpool_limits(THREADS, user_api="blas")
    yield from by_all_callers(any_of_the_three)
    check_both_copies_are("attached")


report(
    wide_and_banded,
    inside_a_loop,
    inside_an_openmp_region,
    after_a_fork,
    while_another_thread_forks,
    while_the_count_rises,
    with_the_most_threads,
)
