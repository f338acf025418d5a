"""Sizes the pools of XLA and TensorFlow, which count the allowed CPUs and ignore a quota."""

import os
from types import ModuleType

from .pools import report, usable_cores

# Each is read when the pool starts, which is after the import. TensorFlow's inter-op threads stay
# as they are: an operator may block one until another has run.
_VARIABLES = {"jaxlib": ["PJRT_NPROC", "NPROC"], "tensorflow": ["TF_NUM_INTRAOP_THREADS"]}


def attach(package: ModuleType) -> None:
    names = _VARIABLES[package.__name__]
    if given := [name for name in names if os.environ.get(name)]:
        report(package, "tamed", f"{given[0]}={os.environ[given[0]]} sizes it")
    elif (cores := usable_cores()) < len(os.sched_getaffinity(0)):
        os.environ[names[0]] = str(cores)
        report(package, "tamed", f"{names[0]}={cores} keeps it within the usable cores")
    else:
        report(package, "left alone", "it takes no more than the usable cores")
