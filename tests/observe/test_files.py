"""Which process gets which file."""

import fcntl
import json
import os
import subprocess
import unittest

from support import OBSERVED, TREADLE, Case, events


class Files(Case):
    def loops_by_file(self) -> tuple[int, list[int]]:
        """The loops in the file that was named, and in the others."""
        others = [path for path in self.folder.iterdir() if path != self.trace]
        for path in others:
            self.assertEqual(path.name, f"trace.{events(path)[0]['pid']}.json")
        return len(events(self.trace)) // 2, sorted(len(events(path)) // 2 for path in others)

    def test_one_process_writes_one_file_in_silence(self) -> None:
        self.assertEqual(self.observe("loops 3"), "")
        self.assertEqual(self.loops_by_file(), (3, []))

    def test_no_parallel_work_leaves_no_file(self) -> None:
        self.observe("loops 0 fork loops 0 join exec loops 0")
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_an_idle_parent_leaves_the_name_to_its_child(self) -> None:
        self.observe("loops 0 fork loops 2 join")
        self.assertEqual(self.loops_by_file(), (2, []))

    def test_children_have_their_own_files_without_their_parents_spans(self) -> None:
        said = self.observe("loops 1 fork loops 2 join fork exec loops 3 join fork join loops 4")
        self.assertEqual(self.loops_by_file(), (5, [2, 3]))
        self.assertEqual(said.count("this process's trace is in"), 2)

    def test_one_child_after_another_keeps_each_trace(self) -> None:
        self.observe("fork loops 1 join fork loops 2 join")
        self.assertEqual(self.loops_by_file(), (1, [2]))

    def test_a_script_under_the_command_keeps_the_trace_of_each_step(self) -> None:
        steps = '"$0" loops 1; "$0" loops 2 & "$0" loops 3; wait'
        self.call(TREADLE, "run", "sh", "-c", steps, OBSERVED)
        self.assertEqual(self.loops_by_file(), (1, [2, 3]))
        self.call(TREADLE, "run", OBSERVED, "loops", "4")
        self.assertEqual(self.loops_by_file(), (4, [2, 3]))

    def test_a_locked_file_is_left_alone(self) -> None:
        self.observe("loops 1")
        with self.trace.open() as reader:
            fcntl.flock(reader, fcntl.LOCK_SH)
            self.observe("loops 2")
        self.assertEqual(self.loops_by_file(), (1, [2]))

    def test_the_next_run_replaces_the_file(self) -> None:
        self.trace.write_text("not a trace" * 1000)
        for loops in (30, 2, 1):
            self.call("sh", "-c", f'"$0" loops {loops}; true', OBSERVED)
            self.assertEqual(self.loops_by_file(), (loops, []))

    def test_a_running_process_keeps_its_file(self) -> None:
        with subprocess.Popen(
            [OBSERVED, "loops", "1", "input"],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        ) as first:
            assert first.stdout is not None
            first.stdout.readline()
            self.observe("loops 2")
            first.communicate()
        self.assertEqual(self.loops_by_file(), (1, [2]))

    def test_a_child_that_leaves_by_underscore_exit_may_stop_first(self) -> None:
        self.observe("loops 1 fork loops 3 stop _exit join")
        self.assertEqual(self.loops_by_file(), (1, [3]))

    def test_an_unfinished_file_is_valid_and_says_so(self) -> None:
        self.observe("loops 1 _exit")
        self.assertIn("unfinished", json.loads(self.trace.read_text())["otherData"])

    def test_an_unwritable_path_gets_one_warning(self) -> None:
        os.mkfifo(self.folder / "unread")
        for path in ("missing/trace.json", ".", "/dev/full", "unread"):
            with self.subTest(path):
                self.environment["TREADLE_TRACE"] = path
                said = self.observe("loops 3")
                self.assertRegex(said, r"\Atreadle: warning: cannot write the trace to .*\n\Z")


unittest.main()
