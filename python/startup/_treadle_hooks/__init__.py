"""What `treadle run` and `activate()` do inside Python, for libraries that no preload reaches.

This is installed with the libraries, and does not import the treadle package, which the program may
lack. Each start of Python pays for this file and `imports`, so they import nothing that is slow.
"""

import os

from .imports import after_import


def install() -> None:
    """Sets up the hooks that the environment asks for. A later call adds those that are new."""
    after_import("onnxruntime", "tame_onnxruntime")
    after_import("jaxlib", "size_pool")
    after_import("tensorflow", "size_pool")
    if os.environ.get("TREADLE_ELASTIC", "").strip().lower() in ("1", "true", "on", "yes"):
        after_import("torch", "elastic_modules")
