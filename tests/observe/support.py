"""Runs observed.c in a folder of its own, and reads the traces that it leaves."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

BUILT = Path(os.environ["BUILT"])
OBSERVED = str(BUILT / "observed")
TREADLE = os.environ["TREADLE"]

Event = dict[str, Any]


def events(path: Path, phase: str = "X") -> list[Event]:
    trace = json.loads(path.read_text(encoding="utf-8"))
    found = [event for event in trace["traceEvents"] if event["ph"] == phase]
    return sorted(found, key=lambda event: (event.get("ts", 0), -event.get("dur", 0)))


class Case(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory(prefix="treadle trace ")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.trace = self.folder / "trace.json"
        self.environment = os.environ | {"TREADLE_TRACE": "trace.json"}

    def call(self, *command: str | bytes) -> str:
        """Returns what the command wrote on standard error."""
        done = subprocess.run(command, cwd=self.folder, env=self.environment, capture_output=True)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stderr.decode()

    def observe(self, script: str) -> str:
        return self.call(OBSERVED, *script.split())
