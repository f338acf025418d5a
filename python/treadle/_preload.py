"""The environment in which a new program loads Treadle. The command knows how to make it."""

import os
from collections.abc import Sequence
from pathlib import Path

from ._library import Error, command

_ADVICE = "With children=False, activate() needs no preload."


def preload_variables(libraries: Sequence[Path]) -> dict[str, str]:
    """Puts `libraries`, of one folder, ahead of the user's preloads and in place of Treadle's."""
    import subprocess  # Slow to import.

    names = [library.name for library in libraries]
    words = [str(command()), "__preload", str(libraries[0].parent), *names]
    # An outer preload reaches the command too, which must add no summary or trace of its own.
    plain = {name: value for name, value in os.environ.items() if not name.startswith("TREADLE_")}
    try:
        answer = subprocess.run(words, env=plain, stdin=subprocess.DEVNULL, capture_output=True)
    except OSError as error:
        raise Error(f"cannot ask the command for a preload: {error}. {_ADVICE}") from None
    if not answer.stdout:
        raise Error(f"{os.fsdecode(answer.stderr).removeprefix('treadle: ').strip()} {_ADVICE}")
    entries = (os.fsdecode(entry).partition("=") for entry in answer.stdout.split(b"\0"))
    return {name: value for name, _, value in entries if name}
