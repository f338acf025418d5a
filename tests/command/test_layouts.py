"""Wherever the command is installed, it finds its libraries and the loader takes them."""

import json
import os
import shutil
import unittest
from pathlib import Path

from support import APP, CAPTURED, LIBRARIES, TREADLE, VERSION, Case, execute


class Layouts(Case):
    def install(self, name: str, libraries: str = "lib") -> Path:
        """As in a wheel: no links, and files named by the major version."""
        prefix = self.folder / name
        for folder in ("bin", libraries):
            (prefix / folder).mkdir(parents=True, exist_ok=True)
        for file in LIBRARIES.glob(f"*.so.{VERSION}"):
            shutil.copy(file, prefix / libraries / file.name.rsplit(".", 2)[0])
        return Path(shutil.copy(TREADLE, prefix / "bin"))

    def assert_captures(self, command: Path) -> None:
        for words in ([command, "run"], [command, "run", command, "run"]):
            result = execute(*words, "-t3", APP)
            self.assertEqual((self.output(result), result.stderr), (CAPTURED, ""))
        report = self.output(execute(command, "doctor", "--json", APP))
        self.assertTrue(self.finding(json.loads(report)["command"]["libraries"], "app")["captured"])

    def test_odd_paths(self) -> None:
        for name in ("plain", "a b", "a;b", 'é"\n' + os.fsdecode(b"\xff")):
            with self.subTest(ascii(name)):
                self.assert_captures(self.install(name))

    def test_pips_layouts(self) -> None:
        for index, site in enumerate(
            ("", "lib/python3.12/site-packages/", "lib64/python3.13t/dist-packages/")
        ):
            with self.subTest(site):
                self.assert_captures(self.install(str(index), site + "treadle/lib"))

    def test_of_several_pythons_it_takes_the_one_with_its_version(self) -> None:
        for minor in (11, 12, 13):
            command = self.install("user", f"lib/python3.{minor}/site-packages/treadle/lib")
        site = self.folder / "user/lib/python3.12/site-packages"
        (site / f"treadle-{VERSION}.dist-info").mkdir()
        report = json.loads(self.output(execute(command, "doctor", "--json")))
        self.assertEqual(report["library_folder"], str(site / "treadle/lib"))

    def test_a_link_to_the_command_works_and_a_lone_copy_says_why_not(self) -> None:
        (self.folder / "link").symlink_to(TREADLE)
        self.assert_captures(self.folder / "link")
        (self.folder / "bin").mkdir()
        copy = shutil.copy(TREADLE, self.folder / "bin")
        self.assert_fails(execute(copy, "run", "true"), 125, "there is no libtreadle.so")

    def test_paths_that_the_loader_would_misread_are_refused(self) -> None:
        for name in ("a:b", "a b;c", "$LIB"):
            self.assert_fails(execute(self.install(name), "run", "true"), 125, "cannot preload")

    def test_a_space_adds_no_empty_entry_to_the_search_path(self) -> None:
        command = self.install("a b")
        result = execute(command, "run", "printenv", "LD_LIBRARY_PATH", LD_LIBRARY_PATH="")
        self.assertEqual(self.output(result), f"{self.folder}/a b/lib\n")

    def test_threadpoolctl_would_know_the_file(self) -> None:
        for command in (TREADLE, self.install("wheel")):
            maps = self.output(execute(command, "run", "cat", "/proc/self/maps"))
            self.assertIn("/libgomp_treadle.so", maps)

    def test_an_adapter_that_was_not_built_is_left_out(self) -> None:
        command = self.install("core")
        next(self.folder.glob("core/lib/libgomp_treadle*")).unlink()
        self.assertEqual(execute(command, "run", "true").stderr, "")
        self.assertIn("built without the openmp", self.output(execute(command, "doctor", APP)))

    def test_the_doctor_notices_a_broken_library(self) -> None:
        command = self.install("broken")
        next(self.folder.glob("broken/lib/libtreadle.so*")).write_text("")
        self.assert_fails(execute(command, "doctor"), 125, "libraries do not load")


if __name__ == "__main__":
    unittest.main()
