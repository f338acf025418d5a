"""What `treadle run` and `activate()` do inside Python, for libraries that no preload reaches.

This is installed with the libraries, and does not import the treadle package, which the program may
lack. Each start of Python pays for this file and `imports`, so they import nothing that is slow.
"""


def install() -> None:
    """Sets up the hooks that the environment asks for. A later call adds those that are new."""
