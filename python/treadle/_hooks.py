"""Loads the hooks that `treadle run` has Python load at start-up, from python/startup."""

import importlib.util
import sys
from pathlib import Path
from types import ModuleType

from ._library import core_file

STARTUP_FOLDER = "treadle/python-startup"
_PACKAGE = "_treadle_hooks"


def startup_folder() -> Path:
    """Beside the core in use, as the adapters are."""
    return core_file().parent / STARTUP_FOLDER


def install_hooks() -> None:
    _package().install()


def hook(name: str) -> ModuleType:
    _package()
    return importlib.import_module(f"{_PACKAGE}.{name}")


def _package() -> ModuleType:
    if _PACKAGE not in sys.modules:
        source = startup_folder() / _PACKAGE / "__init__.py"
        spec = importlib.util.spec_from_file_location(_PACKAGE, source)
        assert spec and spec.loader
        sys.modules[_PACKAGE] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[_PACKAGE])
    return sys.modules[_PACKAGE]
