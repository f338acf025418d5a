"""What the hooks for other libraries' pools share."""

import contextlib
import ctypes
import os
from types import ModuleType
from typing import Literal

_POOLS = {"jaxlib": "XLA", "onnxruntime": "ONNX Runtime", "tensorflow": "TensorFlow"}


def usable_cores() -> int:
    """Treadle's budget: the lower of the affinity mask and the container's quota."""
    cores: int = ctypes.CDLL("libtreadle.so.0").treadle_internal_usable_cores()
    return cores


def report(package: ModuleType, state: Literal["tamed", "left alone"], reason: str) -> None:
    """Tells `treadle doctor`, if it is watching, how the libraries in a package fared."""
    if log := os.environ.get("TREADLE_DOCTOR_POOLS"):
        # TensorFlow puts other folders at the front of its `__path__`.
        folder = os.path.realpath(os.path.dirname(package.__file__ or ""))
        with contextlib.suppress(OSError), open(log, "ab", buffering=0) as file:
            file.write(os.fsencode(f"{_POOLS[package.__name__]}\0{folder}\0{state}\0{reason}\0"))
