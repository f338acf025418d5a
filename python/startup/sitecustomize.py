"""Every Python under Treadle runs this at start-up, as its folder is first in PYTHONPATH.

That Python may be of any version, and need not have the treadle package.
"""

import os
import sys

_folder = os.path.dirname(os.path.abspath(__file__))
try:
    if sys.version_info >= (3, 10):  # noqa: UP036
        import _treadle_hooks

        _treadle_hooks.install()
finally:
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _folder]
    # Give way to the module that this one hides. If there is none, `site` expects the ImportError.
    _this = sys.modules.pop(__name__)
    __import__(__name__)
