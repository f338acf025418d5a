"""Puts Treadle under the libraries that this process and its children load from now on."""

import os
from collections.abc import Iterable

from ._adapters import ADAPTERS, OPENBLAS, OPENMP, Adapter, AdapterName, named
from ._hooks import install_hooks
from ._library import Error, c_string, check, core, core_file, if_loaded
from ._limits import checked_count
from ._observe import info
from ._pools import offer_opencv_the_plugin, size_pools
from ._preload import preload_variables
from ._summary import summarise_at_exit
from ._trace import trace_until_exit, write_in_forked_workers

# Each would win over OMP_NUM_THREADS in some library.
_OTHER_COUNTS = [f"{name}_NUM_THREADS" for name in ("TREADLE", "MKL", "OPENBLAS", "GOTO", "TVM")]


class TooLateError(Error):
    """A library is bound to another runtime already, which nothing can undo."""


def activate(
    *,
    threads: int | None = None,
    backend: str | None = None,
    without: AdapterName | Iterable[AdapterName] = (),
    trace: str | os.PathLike[str] | None = None,
    summary: bool = False,
    children: bool = True,
    elastic: bool = False,
) -> None:
    """Does what `treadle run` does. Call it before importing the libraries that it should serve.

    `without` names adapters to leave out. With `children`, programs that this process starts get
    the adapters too; a forked child always has them. With `elastic`, each outermost call of a
    PyTorch module is an elastic scope. Raises TooLateError, and changes nothing, if a library has
    brought its own runtime already.
    """
    count = None if threads is None else checked_count(threads)
    trace_file = None if trace is None else os.path.abspath(os.fsdecode(c_string(trace)))
    left_out = [named(name) for name in ([without] if isinstance(without, str) else without)]
    adapters = [adapter for adapter in ADAPTERS if adapter not in left_out]
    if elastic and OPENMP in left_out:
        raise ValueError("elastic counts need the openmp adapter")
    for adapter in adapters:
        _refuse_if_late(adapter)
    files = [*(adapter.path() for adapter in adapters), core_file()]
    preload = preload_variables(files) if children else {}

    if backend is not None:
        check(core().treadle_set_backend(c_string(backend)))
        os.environ["TREADLE_THREADING"] = backend.upper()
    if summary:
        summarise_at_exit()
    if count is not None:
        _set_threads(count)
    if trace_file is not None:
        trace_until_exit(trace_file)
    if os.environ.get("TREADLE_TRACE"):
        write_in_forked_workers()
    for adapter in adapters:
        adapter.load(os.RTLD_GLOBAL)
    os.environ.update(preload)
    offer_opencv_the_plugin()
    if elastic:
        os.environ["TREADLE_ELASTIC"] = "1"
    install_hooks()


def _refuse_if_late(adapter: Adapter) -> None:
    if adapter is OPENBLAS or adapter.is_active():  # It attaches copies that came before.
        return
    if rival := adapter.first_rival():
        library, runtime = rival
        source = "" if library == runtime else f", {runtime}"
        raise TooLateError(
            f"treadle.activate() came too late: {library} is loaded already, with its own "
            f"{adapter.name} runtime{source}. Call activate() before importing it, start the "
            f'program with `treadle run`, or pass without="{adapter.name}".'
        )


def _set_threads(count: int) -> None:
    size_pools(count, info().usable_cores)
    # Every library falls back to this variable. TREADLE_NUM_THREADS would not reach PyTorch, and
    # would outrank the lower counts that joblib gives its workers.
    os.environ["OMP_NUM_THREADS"] = str(count)
    for name in _OTHER_COUNTS:
        os.environ.pop(name, None)
    # These may have read the environment already.
    check(core().treadle_set_num_threads(count))
    if openmp := if_loaded(OPENMP.soname):
        openmp.omp_set_num_threads(count)
