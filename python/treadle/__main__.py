"""`python -m treadle` is the command, for an environment whose scripts are not in PATH."""

import os
import signal
import sys

from ._library import command

if __name__ == "__main__":
    # Python ignores these, and the user's program would inherit that.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    os.execv(command(), ["treadle", *sys.argv[1:]])
