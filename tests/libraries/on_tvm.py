"""Kernels that the stock wheel of TVM compiles, run from memory and from a library."""

import ctypes
import os
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import tvm
from support import ON_TREADLE, THREADS, report
from tvm.script import tirx as T

CALLERS = 8
N = 96


@T.prim_func(s_tir=True)
def multiply(
    a: T.Buffer((N, N), "float32"), b: T.Buffer((N, N), "float32"), c: T.Buffer((N, N), "float32")
) -> None:
    for i in T.parallel(N):
        for k, j in T.grid(N, N):
            c[i, j] = c[i, j] + a[i, k] * b[k, j]


@T.prim_func(s_tir=True)
def double_then_reverse(
    a: T.Buffer((N,), "float32"), b: T.Buffer((N,), "float32"), c: T.Buffer((N,), "float32")
) -> None:
    with T.attr(0, "pragma_parallel_launch_point", 1):
        with T.attr(0, "pragma_parallel_barrier_when_finish", 1):
            for i in T.parallel(N):
                b[i] = a[i] * T.float32(2)
        for i in T.parallel(N):
            c[i] = b[N - 1 - i]


@T.prim_func(s_tir=True)
def check_signs(a: T.Buffer((N,), "float32")) -> None:
    for i in T.parallel(N):
        assert a[i] >= T.float32(0), "a negative value"
        a[i] = a[i] + T.float32(1)


module = tvm.compile(
    tvm.IRModule(
        {str(f.attrs["global_symbol"]): f for f in (multiply, double_then_reverse, check_signs)}
    ),
    target="llvm",
)
kernels = module.jit()


def tensors(seed: int, *shape: int) -> list:
    """Two of random values, and one of zeros."""
    values = np.random.default_rng(seed).random((2, *shape), np.float32)
    return [tvm.runtime.tensor(array) for array in (*values, np.zeros(shape, np.float32))]


def product_with(source: tvm.runtime.Module, seed: int) -> np.ndarray:
    a, b, c = tensors(seed, N, N)
    source["multiply"](a, b, c)
    np.testing.assert_allclose(c.numpy(), a.numpy() @ b.numpy(), rtol=1e-4)
    return c.numpy()


def reversal(seed: int) -> np.ndarray:
    a, b, c = tensors(seed, N)
    kernels["double_then_reverse"](a, b, c)
    np.testing.assert_array_equal(c.numpy(), 2 * a.numpy()[::-1])
    return c.numpy()


def from_memory() -> Iterator:
    yield product_with(kernels, 0)


def from_a_library() -> Iterator:
    with tempfile.TemporaryDirectory() as folder:
        module.export_library(f"{folder}/kernels.so")
        yield product_with(tvm.runtime.load_module(f"{folder}/kernels.so"), 0)


def barrier() -> Iterator:
    assert "TVMBackendParallelBarrier" in module.mod.inspect_source("ll")
    return map(reversal, range(20))


def errors() -> Iterator:
    """From the first task, from the last, and from all of them."""
    for negative in (0, N - 1, slice(None)) * 10:
        values = np.ones(N, np.float32)
        values[negative] = -1
        # Stock TVM can lose a worker's error: it counts the task as finished before it keeps that.
        if ON_TREADLE:
            with np.testing.assert_raises_regex(RuntimeError, "a negative value"):
                kernels["check_signs"](tvm.runtime.tensor(values))
        good = tvm.runtime.tensor(abs(values))
        kernels["check_signs"](good)
        yield good.numpy()


def several_callers() -> Iterator:
    """Stock TVM starts a pool for each."""
    meeting = Barrier(CALLERS)

    def call(seed: int) -> list[np.ndarray]:
        meeting.wait()
        return [product_with(kernels, seed) for _ in range(10)]

    # One set of workers, and the thread that watches for loops that stall.
    most = len(os.listdir("/proc/self/task")) + CALLERS + max(THREADS, len(os.sched_getaffinity(0)))
    with ThreadPoolExecutor(CALLERS) as callers:
        for results in list(callers.map(call, range(CALLERS))):
            yield from results
        # A preempted caller's loop gets a spare thread, which ends. A caller's own pool would stay.
        deadline = time.monotonic() + 60
        while ON_TREADLE and (threads := len(os.listdir("/proc/self/task"))) > most:
            assert time.monotonic() < deadline, (threads, most)
            time.sleep(0.05)
        yield from callers.map(reversal, range(4 * CALLERS))


def loops_run() -> int:
    stats = (ctypes.c_uint64 * 32)(256)  # Room for treadle_stats: its size, the loops, and more.
    if ON_TREADLE:
        assert ctypes.CDLL(None).treadle_get_stats(stats) == 0
    return stats[1]


report(from_memory, from_a_library, several_callers, barrier, errors, jobs=loops_run)
