"""The elastic scope, for `treadle.elastic` and the hooks in PyTorch. The core must be loaded."""

import _thread
import ctypes
import os
import sys
from collections.abc import Callable
from types import CodeType, ModuleType

from .imports import after_import

# These calls keep the GIL: getting it back from busy threads would take milliseconds.
_core = ctypes.PyDLL("libtreadle.so.0", os.RTLD_NOLOAD)
_begin, _end = _core.treadle_elastic_begin, _core.treadle_elastic_end
_begin.restype = None


class _Thread(_thread._local):
    depth = 0
    """Of the open scopes."""
    ceiling = 0
    """PyTorch's count outside them."""
    graph_count = 0
    """Inside compiled code, the count that its graphs are to have, if that is below the ceiling."""


thread = _Thread()
module_call: CodeType | None = None
"""Under `--elastic`, the function that opens a scope for a module."""
_torch_threads: Callable[[], int] = int


def begin() -> None:
    depth = thread.depth
    if not depth:
        # PyTorch sets its count at its first use on each thread, which must not undo the scope's.
        thread.ceiling = _torch_threads()
        _begin()
    thread.depth = depth + 1


def end() -> None:
    depth = thread.depth
    if not depth:
        raise RuntimeError("an elastic scope must end on the thread that began it")
    thread.depth = depth - 1
    if depth == 1:
        _end()


def attach(torch: ModuleType) -> None:
    """Takes the count to all of PyTorch. OpenMP, which oneDNN follows, has it from the core."""
    global _torch_threads
    _torch_threads = torch.get_num_threads
    # A library's handle also finds the names of those that it needs.
    native = ctypes.CDLL(torch._C.__file__, os.RTLD_NOLOAD)
    if hasattr(native, "MKL_Set_Num_Threads_Local"):
        _core.treadle_elastic_follow(native.MKL_Get_Max_Threads, native.MKL_Set_Num_Threads_Local)
    if not _is_openmp_ours():
        print(
            "treadle: warning: elastic counts do not reach PyTorch, which is on its own OpenMP. "
            "Use `treadle run`, or call treadle.activate() before importing it.",
            file=sys.stderr,
        )
        return
    after_import("torch._dynamo.eval_frame", "elastic_dynamo")
    after_import("torch._inductor.output_code", "elastic_inductor")


def openmp() -> ctypes.CDLL:
    return ctypes.PyDLL("libtreadle_omp.so.0", os.RTLD_NOLOAD)


def _is_openmp_ours() -> bool:
    def address(library: ctypes.CDLL) -> int | None:
        return ctypes.cast(library.omp_get_max_threads, ctypes.c_void_p).value

    try:
        return address(openmp()) == address(ctypes.CDLL(None))
    except (OSError, AttributeError):
        return False


after_import("torch", "elastic")
