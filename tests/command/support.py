"""What the command's tests share. They start in the folder that holds the fixtures."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

TREADLE = Path(os.environ["EXECUTABLE"]).resolve()
LIBRARIES = TREADLE.parent.parent / "lib"
VERSION = os.environ["VERSION"]
FIXTURES = Path.cwd()
APP = FIXTURES / "app"
CAPTURED = "3 members, 1 teams on Treadle\n"
NOT_CAPTURED = "3 members, 0 teams on Treadle\n"

Word = str | bytes | Path
Result = subprocess.CompletedProcess[str]

for name in (
    "LD_PRELOAD",
    "ASAN_OPTIONS",
    "PYTHONPATH",
    "OPENBLAS_NUM_THREADS",
    "OPENBLAS_THREAD_TIMEOUT",
):
    os.environ.pop(name, None)


def execute(*words: Word, **variables: str) -> Result:
    """Decodes strictly, so output that is not text fails the test."""
    return subprocess.run(
        words,
        env=os.environ | variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
    )


def treadle(*words: Word, **variables: str) -> Result:
    return execute(TREADLE, *words, **variables)


def start(*words: Word) -> subprocess.Popen[str]:
    pipe = subprocess.PIPE
    return subprocess.Popen([TREADLE, *words], stdout=pipe, stderr=pipe, encoding="utf-8")


class Case(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()

    def output(self, result: Result) -> str:
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def assert_fails(self, result: Result, status: int, text: str) -> None:
        self.assertEqual(result.returncode, status, result.stderr)
        self.assertIn(text, result.stderr)

    def doctor(self, *words: Word, **variables: str) -> dict[str, Any]:
        return json.loads(self.output(treadle("doctor", "--json", *words, **variables)))

    def finding(self, findings: list[dict[str, Any]], name: str) -> dict[str, Any]:
        """The one whose file's name starts so."""
        matches = [found for found in findings if Path(found["path"]).name.startswith(name)]
        self.assertEqual(len(matches), 1, findings)
        return matches[0]
