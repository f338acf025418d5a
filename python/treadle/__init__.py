"""One CPU thread pool for a whole process. Importing the package loads no library."""

from typing import TYPE_CHECKING

from . import _library
from ._activate import TooLateError, activate
from ._adapters import load
from ._elastic import elastic
from ._library import Error
from ._limits import limit
from ._observe import Info, Stats, info, stats
from ._trace import trace
from .graph import Graph

__all__ = [
    "Error",
    "Graph",
    "Info",
    "Stats",
    "TooLateError",
    "activate",
    "cmake_prefix_path",
    "elastic",
    "info",
    "limit",
    "load",
    "stats",
    "trace",
]

cmake_prefix_path: str = str(_library.prefix())
"""For CMAKE_PREFIX_PATH. It holds include/ and lib/."""

__version__: str

if not TYPE_CHECKING:  # A type checker would take any name for an attribute.

    def __getattr__(name: str) -> str:
        if name == "__version__":
            import contextlib
            from importlib import metadata  # It takes longer to import than this package.

            with contextlib.suppress(metadata.PackageNotFoundError):
                return metadata.version(__name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
