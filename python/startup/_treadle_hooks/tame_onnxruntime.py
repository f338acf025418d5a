"""Keeps each session's pool within the usable cores, and from spinning between runs.

ONNX Runtime's pool cannot be replaced, so this fills in the options that the program left unset.
"""

import contextlib
import functools
import os
import re
from pathlib import Path
from types import ModuleType
from typing import Any

from .pools import report, usable_cores

_FIRST_TESTED, _LAST_TESTED = (1, 20), (1, 32)
_FIRST_WITH_SPIN_LIMIT = (1, 26)
# About what a wake-up costs. It bridges the gap between two runs in a loop, where sleeping would
# slow a small model, and is over before the next library wants the core.
_SPIN_LIMIT = ("session.intra_op.spin_duration_us", "30")
_SPIN_STOP = ("session.force_spinning_stop", "1")
_HAS_OWN_POOL = "use_per_session_threads"
_SPIN_ENTRIES = ("session.intra_op.allow_spinning", _SPIN_LIMIT[0], _SPIN_STOP[0])


def attach(ort: ModuleType) -> None:
    release = tuple(map(int, re.findall(r"\d+", ort.__version__)[:2]))
    if not _FIRST_TESTED <= release <= _LAST_TESTED:
        report(ort, "left alone", f"release {ort.__version__} was not tested")
        return
    initialise = ort.InferenceSession.__init__

    # In the class itself, so that subclasses and earlier imports of its name get it too.
    @functools.wraps(initialise)
    def tamed(
        self: object,
        path_or_bytes: object,
        sess_options: object = None,
        *arguments: object,
        **keywords: object,
    ) -> None:
        options: Any = ort.SessionOptions() if sess_options is None else sess_options
        # A session on the global pool has no threads of its own.
        if isinstance(options, ort.SessionOptions) and getattr(options, _HAS_OWN_POOL, True):
            if options.intra_op_num_threads == 0:
                options.intra_op_num_threads = _threads("ORT_INTRA_OP_NUM_THREADS")
            is_parallel = options.execution_mode == ort.ExecutionMode.ORT_PARALLEL
            if is_parallel and options.inter_op_num_threads == 0:
                options.inter_op_num_threads = _threads("ORT_INTER_OP_NUM_THREADS")
            if not _is_spinning_chosen(options):
                # A limit would not reach the second pool of the parallel mode.
                has_limit = release >= _FIRST_WITH_SPIN_LIMIT and not is_parallel
                options.add_session_config_entry(*(_SPIN_LIMIT if has_limit else _SPIN_STOP))
        initialise(self, path_or_bytes, options, *arguments, **keywords)

    ort.InferenceSession.__init__ = tamed
    report(ort, "tamed", "by default, its sessions keep to the usable cores and rest between runs")


def _threads(variable: str) -> int:
    """0 leaves the count to ONNX Runtime, whose older releases do not read the variable."""
    given, cores = os.environ.get(variable), usable_cores()
    if not given:
        return cores if cores < _physical_cores() else 0
    if not re.fullmatch("[0-9]{1,9}", given):
        return 0
    # This process may have fewer cores than the one that Treadle chose the count for.
    return min(int(given), cores) if given == os.environ.get("TREADLE_SIZED_POOLS") else int(given)


@functools.cache
def _physical_cores() -> int:
    """ONNX Runtime's own default, whatever the affinity mask and the quota."""
    files = Path("/sys/devices/system/cpu").glob("cpu[0-9]*/topology/thread_siblings_list")
    cores = set()
    with contextlib.suppress(OSError):
        cores = {file.read_bytes() for file in files}
    return len(cores) or os.cpu_count() or 1


def _is_spinning_chosen(options: Any) -> bool:  # noqa: ANN401
    for entry in _SPIN_ENTRIES:
        with contextlib.suppress(RuntimeError):  # It has no such entry.
            options.get_session_config_entry(entry)
            return True
    policy = os.environ.get("TREADLE_WAIT_POLICY") or os.environ.get("OMP_WAIT_POLICY", "")
    return policy.strip().lower() == "active"
