"""The variables that reach pools which no preload does, as `treadle run` sets them."""

import os

from ._library import core_file

_COUNTS = (
    "ORT_INTRA_OP_NUM_THREADS",
    "PJRT_NPROC",
    "POLARS_MAX_THREADS",
    "RAYON_NUM_THREADS",
    "TF_NUM_INTRAOP_THREADS",
)
# The count that Treadle gave. A variable with any other is the user's, and stays.
_OWN_COUNT = "TREADLE_SIZED_POOLS"
# OpenCV appends the plug-in's name to its own folder, so the name climbs to the root first.
_TO_THE_ROOT = "/.." * 32


def size_pools(threads: int, usable_cores: int) -> None:
    for name in _COUNTS:
        if os.environ.get(name, "") in ("", os.environ.get(_OWN_COUNT)):
            os.environ.pop(name, None)
            if threads <= usable_cores:
                os.environ[name] = str(threads)
    os.environ[_OWN_COUNT] = str(threads)


def offer_opencv_the_plugin() -> None:
    plugin = core_file().with_name("libtreadle_opencv.so.0")
    if plugin.exists() and not os.environ.get("OPENCV_PARALLEL_PRIORITY_LIST"):
        os.environ["OPENCV_PARALLEL_PRIORITY_LIST"] = "TREADLE"
        os.environ["OPENCV_CORE_PARALLEL_PLUGIN_TREADLE"] = f"{_TO_THE_ROOT}{plugin}"
