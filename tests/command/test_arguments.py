"""The command line, and exit statuses."""

import re
import unittest
from pathlib import Path

from support import TREADLE, VERSION, Case, execute, treadle

VERBS = ("run", "doctor", "compare")


class Arguments(Case):
    def test_version(self) -> None:
        self.assertEqual(self.output(treadle("--version")), f"treadle {VERSION}\n")

    def test_each_option_in_the_help_is_accepted_and_in_the_manual(self) -> None:
        manual = (Path(__file__).parents[2] / "docs/command.md").read_text()
        for verb in VERBS:
            page = self.output(treadle(verb, "--help"))
            self.assertEqual(page, self.output(treadle("help", verb)))
            self.assertIn(f"treadle {verb}", self.output(treadle("--help")))
            options = re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", page, re.MULTILINE)
            self.assertIn("--threads", options)
            for option in options:
                self.assertIn(option, manual)
                self.assertNotIn("invalid option", treadle(verb, option).stderr)

    def test_mistakes_are_named(self) -> None:
        for words, text in [
            ([], "expected run, doctor, compare or stats"),
            (["walk"], 'not "walk"'),
            ([b"w\xffk\x1b"], r"w\xffk\u{1b}"),
            (["run"], "expected a command"),
            (["compare", "--"], "expected a command"),
            (["run", "--json", "true"], "'--json'"),
            (["run", "--threads"], "'--threads'"),
            (["run", "--threads", "0", "true"], '--threads "0": expected a whole number from 1'),
            (["run", "--backend", "gpu", "true"], "NATIVE, SERIAL, MOBILE, OMP, TBB"),
            (["run", "--without", "openmp,mkl", "true"], "openmp, pthreadpool, tvm, openblas"),
            (["run", "--trace", "", "true"], '--trace ""'),
            (["run", "--summary=no", "true"], "'--summary'"),
            (["compare", "--runs", "1", "true"], "from 2 to"),
        ]:
            with self.subTest(words):
                result = treadle(*words)
                self.assert_fails(result, 125, text)
                self.assertIn("--help", result.stderr)

    def test_options_after_the_program_are_its_own(self) -> None:
        result = treadle("run", "printf", "%s|", "--help", "--", "-t", "")
        self.assertEqual(self.output(result), "--help|--|-t||")

    def test_a_command_that_cannot_start(self) -> None:
        (self.folder / "data").touch()
        for verb in VERBS:
            with self.subTest(verb):
                self.assert_fails(treadle(verb, b"no such\xff"), 127, r'"no such\xff": No such')
                self.assert_fails(treadle(verb, ""), 127, 'cannot run ""')
                self.assert_fails(treadle(verb, self.folder / "data"), 126, "Permission denied")
                self.assert_fails(treadle(verb, self.folder), 126, "Permission denied")

    def test_a_full_disk_is_an_error(self) -> None:
        result = execute("sh", "-c", '"$0" doctor >/dev/full', TREADLE)
        self.assert_fails(result, 125, "No space left")


if __name__ == "__main__":
    unittest.main()
