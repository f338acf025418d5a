"""The summary at exit."""

import atexit
import functools
import os
import sys
import warnings

from ._library import core


def summarise_at_exit() -> None:
    """As TREADLE_SUMMARY, even if the pool has read the environment already."""
    if type(sys.stderr).__module__.startswith("ipykernel"):
        warnings.warn(
            "the summary is printed when the kernel ends, which no cell shows. "
            "For the counters so far: print(treadle.stats())",
            RuntimeWarning,
            stacklevel=3,
        )
    os.environ["TREADLE_SUMMARY"] = "1"
    _register()


@functools.cache
def _register() -> None:
    from multiprocessing import util  # Slow to import.

    atexit.register(core().treadle_summarise)
    # Forked workers leave by _exit.
    util.register_after_fork(
        core(), lambda library: util.Finalize(None, library.treadle_summarise, exitpriority=0)
    )
