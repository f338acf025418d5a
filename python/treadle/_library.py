"""Finds and loads Treadle's libraries. A process must have one core: each copy is a pool."""

import ctypes
import functools
import os
import sys
from collections.abc import Callable
from pathlib import Path

CORE = "libtreadle.so.0"


class Error(RuntimeError):
    """Treadle refused or failed. `status` is the C API's code, or None if it gave none."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class _SymbolInfo(ctypes.Structure):
    """dladdr's Dl_info."""

    _fields_ = (
        ("file", ctypes.c_char_p),
        ("base", ctypes.c_void_p),
        ("symbol", ctypes.c_char_p),
        ("address", ctypes.c_void_p),
    )


def prefix() -> Path:
    """The package's folder that has lib/ and include/. An editable install has two folders."""
    folders = [Path(folder).absolute() for folder in sys.modules[__package__].__path__]
    return next((folder for folder in folders if (folder / "lib").is_dir()), folders[0])


def command() -> Path:
    return prefix() / "bin" / "treadle"


def if_loaded(name: str) -> ctypes.CDLL | None:
    """The library with that soname or path, if the process has it already."""
    try:
        return ctypes.CDLL(name, os.RTLD_NOLOAD)
    except OSError:
        return None


def open_library(path: Path, mode: int = os.RTLD_LOCAL) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(str(path), mode)
    except OSError as error:
        raise Error(f"cannot load a library of Treadle's: {error}") from None


def file_of(library: ctypes.CDLL, symbol: str) -> Path | None:
    """The file whose definition of `symbol` a look-up in `library` finds, if any."""
    function = getattr(library, symbol, None)
    found = _SymbolInfo()
    if function is None or not ctypes.CDLL(None).dladdr(function, ctypes.byref(found)):
        return None
    return Path(os.fsdecode(found.file))


@functools.cache
def core() -> ctypes.CDLL:
    """The core that the process already has, as under `treadle run`, or else the package's.

    Each module declares the types of the functions that it calls.
    """
    library = if_loaded(CORE) or open_library(prefix() / "lib" / CORE)
    library.treadle_last_error.restype = ctypes.c_char_p
    return library


@functools.cache
def core_file() -> Path:
    file = file_of(core(), "treadle_version")
    if file is None:
        raise Error(f"the {CORE} in this process is not Treadle's")
    return file.resolve()


def c_string(text: str | os.PathLike[str]) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise ValueError(f"{text!r} has a null character")
    return encoded


def text_from(function: Callable[[ctypes.Array[ctypes.c_char], ctypes.c_size_t], int]) -> str:
    """The whole text of a function that writes as snprintf does."""
    size = 1024
    while True:
        buffer = ctypes.create_string_buffer(size)
        length = function(buffer, ctypes.c_size_t(size))
        if length < size:
            return os.fsdecode(buffer.value)
        size = length + 1


def check(status: int) -> None:
    """Raises Error unless `status` is 0. Call it on the thread that got the status."""
    if status != 0:
        message = core().treadle_last_error().decode(errors="replace")
        raise Error(message or f"failed with status {status}", status)
