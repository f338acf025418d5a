"""Runs Python callables as the nodes of a C graph, safely through signals, exit and fork."""

import atexit
import contextvars
import ctypes
import functools
import operator
import os
import sys
import threading
import time
import weakref
from collections.abc import Callable, Hashable, Iterator
from ctypes import CFUNCTYPE, byref, c_int32, c_int64, c_size_t, c_uint32, c_void_p, py_object
from types import SimpleNamespace
from typing import NamedTuple

from ._library import Error, check, core

_OK, _TIMEOUT, _CANCELLED, _EXCEPTION = 0, -1004, -1005, -1008
_MODES = {"automatic": 0, "sequential": 1, "parallel": 2}
_SIGNAL_CHECK_NANOSECONDS = 20_000_000
_Destroy = CFUNCTYPE(None, py_object)


class _NodeOptions(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("reads", ctypes.POINTER(ctypes.c_uint64)),
        ("read_count", c_size_t),
        ("writes", ctypes.POINTER(ctypes.c_uint64)),
        ("write_count", c_size_t),
        ("cost", c_int64),
        ("destroy", c_void_p),
        ("lane", c_void_p),
        ("io", c_int32),
        ("reserved", c_int32),
    )


class RunOptions(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("mode", c_int32),
        ("max_in_flight", c_int32),
        ("priority", c_int64),
        ("failed_node", c_void_p),
        ("destroy", c_void_p),
    )


class _TaskOptions(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("destroy", _Destroy),
        ("priority", c_int64),
        ("lane", c_void_p),
        ("io", c_int32),
        ("reserved", c_int32),
    )


@functools.lru_cache(maxsize=64)
def options(mode: str, max_in_flight: int, priority: int) -> RunOptions:
    if mode not in _MODES:
        raise ValueError(f"mode must be one of {', '.join(_MODES)}, not {mode!r}")
    if not 0 <= max_in_flight < 2**31:
        raise ValueError(f"max_in_flight must be from 0 to 2**31 - 1, not {max_in_flight}")
    if not -(2**63) <= priority < 2**63:
        raise ValueError(f"priority must fit 64 bits, unlike {priority}")
    return RunOptions(ctypes.sizeof(RunOptions), _MODES[mode], max_in_flight, priority)


class Node(NamedTuple):
    name: str
    body: Callable[..., object]
    reads: tuple[Hashable, ...]
    writes: tuple[Hashable, ...]
    cost: float
    io: bool


class Plan:
    """A built C graph. A node's context calls the run's step of the same number."""

    def __init__(self, nodes: list[Node], edges: list[tuple[int, int]]) -> None:
        self.nodes, self.handle, self._key = nodes, c_void_p(), (len(nodes), len(edges), _exiting)
        self.step_names = [str(number) for number in range(len(nodes))]
        self._contexts = [operator.methodcaller(name) for name in self.step_names]
        check(core().treadle_graph_new(byref(self.handle)))
        weakref.finalize(self, core().treadle_graph_free, self.handle).atexit = False
        ids: dict[Hashable, int] = {}

        def array(variables: tuple[Hashable, ...]) -> tuple[object, int]:
            numbers = [ids.setdefault(variable, len(ids)) for variable in variables]
            return (ctypes.c_uint64 * len(numbers))(*numbers), len(numbers)

        for node, context in zip(nodes, self._contexts, strict=True):
            given = _NodeOptions(
                ctypes.sizeof(_NodeOptions), *array(node.reads), *array(node.writes)
            )
            given.cost, given.io = int(min(node.cost * 1e9, 2**62)), bool(node.io) and not _exiting
            name = node.name.replace("\0", "\\0").encode(errors="backslashreplace")
            arguments = name, _call_step, py_object(context), byref(given), None
            check(core().treadle_graph_add(self.handle, *arguments))
        for before, after in edges:
            check(core().treadle_graph_add_edge(self.handle, c_uint32(before), c_uint32(after)))
        check(core().treadle_graph_build(self.handle))

    def is_current(self, nodes: int, edges: int) -> bool:
        return self._key == (nodes, edges, _exiting)

    def to_dot(self, text: ctypes.Array[ctypes.c_char], length: c_size_t) -> None:
        check(core().treadle_graph_to_dot(self.handle, text, c_size_t(len(text)), byref(length)))


class _Run:
    def __init__(self, plan: Plan, arguments: tuple[object, ...], given: RunOptions) -> None:
        self.plan, self.arguments, self.options = plan, arguments, given
        self.context = contextvars.copy_context()
        self.caller = threading.get_ident()
        self.is_cancelled = self.is_over = False
        self.finished: list[Node] = []
        self.errors: list[tuple[str | None, BaseException]] = []

    def _step(self, node: Node) -> Iterator[int]:
        """Calls the node when resumed, and yields a status only if it failed.

        A signal's handler may raise as a function is entered, before any `try`. In a callback,
        ctypes would swallow that and the node would seem to have run. A generator is resumed
        inside its `try`.
        """
        try:
            yield _OK
            if self.is_cancelled:
                yield _CANCELLED
            if not node.io and threading.get_ident() != self.caller:
                _keep_thread_state()
            self.context.copy().run(node.body, *self.arguments)
            self.finished.append(node)
        except BaseException as error:
            if not self.is_over:  # Otherwise the generator is being closed.
                self.errors += [(node.name, error)]  # No call, so no signal's handler runs.
                yield _EXCEPTION

    def drive(self) -> None:
        steps = SimpleNamespace()
        try:
            for name, node in zip(self.plan.step_names, self.plan.nodes, strict=True):
                step = self._step(node)
                next(step)
                setattr(steps, name, functools.partial(next, step, _OK))
            status = core().treadle_graph_run(
                self.plan.handle, py_object(steps), byref(self.options)
            )
        finally:
            self.is_over = True
        if status not in (_EXCEPTION, _CANCELLED):
            check(status)

    def drive_as_task(self) -> int:
        try:
            _keep_thread_state()
            check(core().treadle_set_thread_limit(self.threads, None))  # A task inherits no limit.
            self.drive()
        except BaseException as error:
            self.errors.append((None, error))
        return _OK

    def drive_elsewhere(self) -> None:
        """Has a task drive the run, while this thread stays free for signals."""
        task = _TaskOptions(ctypes.sizeof(_TaskOptions), _forget, self.options.priority)
        self.threads, future = core().treadle_get_num_threads(), c_void_p()
        try:
            _running.add(self)
            check(core().treadle_launch_with(_drive, py_object(self), byref(task), byref(future)))
            _wait(future)
        except BaseException:
            self.is_cancelled = True
            if future:
                core().treadle_future_cancel(future)
                _wait(future)  # A second Ctrl-C leaves the started nodes behind.
            else:
                _running.discard(self)
            raise
        finally:
            core().treadle_future_free(future)

    def failure(self) -> BaseException | None:
        """The first exception, except that Ctrl-C and the like come before a node's errors."""
        if self.errors:
            name, error = min(self.errors, key=lambda item: isinstance(item[1], Exception))
            self.errors.clear()  # Tracebacks refer to this run.
            if name is not None and sys.version_info >= (3, 11):
                error.add_note(f"in node {name!r} of a treadle.Graph")
            return error
        if len(self.finished) == len(self.plan.nodes):
            return None
        return SystemExit() if _exiting else Error("the interpreter could not call a node")


def run(plan: Plan, arguments: tuple[object, ...], given: RunOptions, on_caller: bool) -> None:
    is_main = threading.get_ident() == threading.main_thread().ident
    if _exiting:  # Other threads may no longer be able to take the GIL.
        given, on_caller = options("sequential", 0, 0), True
    this = _Run(plan, arguments, given)
    if is_main and not on_caller:
        this.drive_elsewhere()
    else:
        try:
            _running.add(this)
            if _exiting and not is_main:  # After the line above, so that exit cannot miss it.
                raise SystemExit
            this.drive()
        finally:
            _running.discard(this)
    if (failure := this.failure()) is not None:
        try:
            raise failure
        finally:
            del failure


def _wait(future: c_void_p) -> None:
    while core().treadle_future_wait_for(future, c_int64(_SIGNAL_CHECK_NANOSECONDS)) == _TIMEOUT:
        pass


def _keep_thread_state() -> None:
    """Or ctypes would make and destroy the worker's thread state around every node."""
    if not hasattr(_worker, "is_kept"):
        _worker.is_kept = True
        ctypes.pythonapi.PyGILState_Ensure()


def _end_runs() -> None:
    """A finalising interpreter ends a thread that wants the GIL, which aborts inside Treadle."""
    global _exiting
    _exiting = True
    while runs := list(_running):
        for each in runs:
            each.is_cancelled = True
        time.sleep(0.002)


_exiting = False
_running: set[_Run] = set()
_worker = threading.local()
_call_step = CFUNCTYPE(c_int32, py_object, py_object)(operator.methodcaller.__call__)
_drive = CFUNCTYPE(c_int32, py_object)(_Run.drive_as_task)
_forget = _Destroy(_running.discard)
atexit.register(_end_runs)
os.register_at_fork(after_in_child=_running.clear)
