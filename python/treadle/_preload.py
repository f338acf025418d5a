"""The environment in which a new program loads Treadle, as `treadle run` makes it."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from ._hooks import STARTUP_FOLDER
from ._library import Error

_OWN_FILE = re.compile(r"lib(gomp_)?treadle(_(omp|pthreadpool|tvm|openblas))?\.so")


def preload_variables(libraries: Sequence[Path]) -> dict[str, str]:
    """Puts `libraries`, of one folder, ahead of the user's preloads and in place of Treadle's."""
    folder = str(libraries[0].parent)
    if re.search("[:;$]", folder):
        raise Error(
            f"children cannot preload from {folder}, because of a ':', ';' or '$' in the path. "
            "Install Treadle elsewhere, use `treadle run`, or pass children=False."
        )
    # AddressSanitizer aborts if any library comes before its own.
    variables = _prepended("ASAN_OPTIONS", "verify_asan_link_order=0")
    variables |= _prepended("PYTHONPATH", f"{folder}/{STARTUP_FOLDER}")
    if " " in folder:  # LD_PRELOAD is split at spaces, and LD_LIBRARY_PATH is not.
        variables |= _prepended("LD_LIBRARY_PATH", folder)
        entries = [library.name for library in libraries]
    else:
        entries = [str(library) for library in libraries]
    inherited = re.findall("[^ :]+", os.environ.get("LD_PRELOAD", ""))
    entries += [entry for entry in inherited if not _OWN_FILE.match(Path(entry).name)]
    return variables | {"LD_PRELOAD": ":".join(entries)}


def _prepended(variable: str, entry: str) -> dict[str, str]:
    value = os.environ.get(variable, "")
    if entry in value.split(":"):
        return {}
    return {variable: f"{entry}:{value}" if value else entry}
