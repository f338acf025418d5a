"""OpenCV's filters, geometry, features and networks, also from several callers and after a fork."""

import multiprocessing
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
from support import ON_TREADLE, THREADS, report, teams_started

assert not ON_TREADLE or cv2.getNumThreads() == THREADS
cv2.setNumThreads(THREADS)

CALLERS = 8
NOISE = np.random.default_rng(0).integers(256, size=(90, 120, 3), dtype=np.uint8)
IMAGE = cv2.resize(NOISE, (640, 480), interpolation=cv2.INTER_CUBIC)
GREY = cv2.cvtColor(IMAGE, cv2.COLOR_BGR2GRAY)


def filters() -> Iterator:
    yield cv2.GaussianBlur(IMAGE, (9, 9), 2)
    yield cv2.bilateralFilter(IMAGE, 7, 50, 50)
    yield cv2.cvtColor(IMAGE, cv2.COLOR_BGR2Lab)
    yield cv2.Canny(GREY, 50, 150)
    yield cv2.createCLAHE().apply(GREY)


def geometry(side: int = 777) -> Iterator:
    yield cv2.resize(IMAGE, (side, side), interpolation=cv2.INTER_LANCZOS4)
    yield cv2.warpAffine(IMAGE, cv2.getRotationMatrix2D((300, 200), 30, 1.1), (side, side))


def features() -> Iterator:
    yield cv2.connectedComponents((GREY > 150).astype(np.uint8))[1]
    yield cv2.SIFT_create().detectAndCompute(GREY[:200, :200], None)[1]
    cv2.setRNGSeed(1)
    points, end = IMAGE.reshape(-1, 3)[:20_000].astype("f"), (cv2.TERM_CRITERIA_MAX_ITER, 3, 0)
    yield cv2.kmeans(points, 8, None, end, 1, cv2.KMEANS_PP_CENTERS)[2]


def from_several_callers() -> Iterator:
    # One set of workers, and the monitor.
    most = len(os.listdir("/proc/self/task")) + CALLERS + len(os.sched_getaffinity(0))
    with ThreadPoolExecutor(CALLERS) as callers:
        for results in callers.map(lambda side: list(geometry(side)), range(500, 516)):
            assert not ON_TREADLE or len(os.listdir("/proc/self/task")) <= most
            yield from results


def in_the_child(side: int) -> list[np.ndarray]:
    before, results = teams_started(), list(geometry(side))
    assert (teams_started() > before) == ON_TREADLE
    return results


def after_a_fork() -> Iterator:
    with multiprocessing.get_context("fork").Pool(1) as child:
        yield from child.map(in_the_child, [600])[0]
    yield from geometry()


def at_the_programs_own_count() -> Iterator:
    for count, expected in ((0, 1), (1, 1), (THREADS + 2, THREADS + 2)):
        cv2.setNumThreads(count)
        before = teams_started()
        yield from geometry()
        assert cv2.getNumThreads() == expected
        assert (teams_started() > before) == (ON_TREADLE and expected > 1)


report(filters, geometry, features, from_several_callers, after_a_fork, at_the_programs_own_count)
