"""treadle run"""

import json
import os
import shutil
import signal
import unittest

from support import (
    APP,
    CAPTURED,
    FIXTURES,
    NOT_CAPTURED,
    TREADLE,
    Case,
    Word,
    execute,
    start,
    treadle,
)


class Run(Case):
    def variables(self, *options: Word, **given: str) -> dict[str, str]:
        entries = self.output(treadle("run", *options, "env", "-0", **given)).split("\0")
        return dict(entry.split("=", 1) for entry in entries if entry)

    def test_it_captures_the_command_and_its_children(self) -> None:
        self.assertEqual(self.output(execute(APP, OMP_NUM_THREADS="3")), NOT_CAPTURED)
        for command in ([APP], ["sh", "-c", 'cd / && "$0"; true', APP]):
            result = treadle("run", "--threads", "3", "--", *command)
            self.assertEqual((self.output(result), result.stderr), (CAPTURED, ""))

    def test_threads_beats_inherited_counts_but_not_a_childs_own(self) -> None:
        self.assertEqual(self.output(treadle("run", "-t3", APP, TREADLE_NUM_THREADS="5")), CAPTURED)
        result = treadle("run", "-t5", "env", "OMP_NUM_THREADS=3", APP)
        self.assertEqual(self.output(result), CAPTURED)

    def test_without(self) -> None:
        self.assertEqual(self.output(treadle("run", "-t3", "--without=OpenMP", APP)), NOT_CAPTURED)
        preload = self.variables("--without", "tvm,openblas", "--without", "openmp")["LD_PRELOAD"]
        self.assertRegex(
            preload, r"^[^:]*libtreadle_pthreadpool\.so[^:]*:[^:]*libtreadle\.so[^:]*$"
        )

    def test_the_core_knows_each_backend(self) -> None:
        for backend in ("native", "serial", "mobile", "omp", "tbb"):
            self.assertEqual(self.variables("-b", backend)["TREADLE_THREADING"], backend.upper())
            self.assertIn(backend.upper(), self.doctor("-b", backend)["info"]["backend"])

    def test_trace_and_summary(self) -> None:
        # The path is relative to where treadle starts, wherever the command goes.
        words = ["--summary", "--trace", "my trace.json", "-t3", "env", "-C", "/", APP]
        result = execute("env", "-C", self.folder, TREADLE, "run", *words)
        self.assertEqual(self.output(result), CAPTURED)
        self.assertIn("teams", result.stderr)
        self.assertTrue(json.loads((self.folder / "my trace.json").read_text()))

    def test_threads_sizes_other_pools_but_never_up_or_over_the_users(self) -> None:
        name = "RAYON_NUM_THREADS"
        self.assertNotIn(name, self.variables())
        self.assertEqual(self.variables("-t1")[name], "1")
        self.assertEqual(self.variables("-t1", **{name: "5"})[name], "5")
        self.assertNotIn(name, self.variables("-t1", TREADLE, "run", "-t1024"))
        self.assertEqual(self.variables("-t1", OMP_NUM_THREADS="5", **{name: "5"})[name], "5")

    @unittest.skipIf(os.cpu_count() == 1, "it needs two CPUs")
    def test_onnx_runtime_is_told_of_a_narrow_mask(self) -> None:
        name, cpu = "ORT_INTRA_OP_NUM_THREADS", str(min(os.sched_getaffinity(0)))
        words = ["taskset", "-c", cpu, TREADLE, "run", "printenv", name]
        self.assertEqual(self.output(execute(*words)), "1\n")
        self.assertEqual(self.output(execute(*words, **{name: "5"})), "5\n")

    def test_the_users_choice_of_opencvs_backend_stays(self) -> None:
        name = "OPENCV_PARALLEL_PRIORITY_LIST"
        self.assertEqual(self.variables()[name], "TREADLE")
        self.assertEqual(self.variables(**{name: "TBB"})[name], "TBB")

    def test_status_and_signals_pass_through(self) -> None:
        self.assertEqual(treadle("run", "sh", "-c", "exit 42").returncode, 42)
        self.assertEqual(treadle("run", "sh", "-c", "kill -USR1 $$").returncode, -signal.SIGUSR1)
        with start("run", "sh", "-c", "echo $$; exec sleep 100") as process:
            self.assertEqual(int(process.stdout.readline()), process.pid)
            process.terminate()
            self.assertEqual(process.wait(), -signal.SIGTERM)

    def test_ignored_signals_and_closed_streams_stay_as_they_were(self) -> None:
        show = ["sh", "-c", "grep -E '^Sig(Ign|Blk)' /proc/self/status; ls /proc/$$/fd"]
        for setup in ("", "trap '' PIPE HUP; exec <&-;"):
            shell = ["sh", "-c", setup + 'exec "$@"', "sh"]
            self.assertEqual(
                self.output(execute(*shell, TREADLE, "run", *show)),
                self.output(execute(*shell, *show)),
            )

    def test_arguments_keep_their_bytes(self) -> None:
        result = treadle("run", "sh", "-c", 'printf %s "$0" | od -An -tx1', b"\xff \n")
        self.assertEqual(self.output(result).split(), ["ff", "20", "0a"])

    def test_an_existing_preload_stays_but_does_not_win(self) -> None:
        theirs = "libm.so.6 libgomp.so.1"
        self.assertTrue(self.variables(LD_PRELOAD=theirs)["LD_PRELOAD"].endswith(":" + theirs))
        self.assertEqual(self.output(treadle("run", "-t3", APP, LD_PRELOAD=theirs)), CAPTURED)

    def test_nesting_adds_nothing_and_the_inner_options_win(self) -> None:
        theirs = {"LD_PRELOAD": "libm.so.6", "ASAN_OPTIONS": "detect_leaks=0"}
        self.assertEqual(self.variables(TREADLE, "run", **theirs), self.variables(**theirs))
        result = treadle("run", "-t5", TREADLE, "run", "-t3", "--without=openmp", APP)
        self.assertEqual(self.output(result), NOT_CAPTURED)

    def test_address_sanitizer(self) -> None:
        options = "detect_leaks=0"  # That needs ptrace, which containers may forbid.
        result = treadle("run", "-t3", FIXTURES / "app_asan", ASAN_OPTIONS=options)
        self.assertEqual(self.output(result), CAPTURED)
        self.assertIn(options, self.variables(ASAN_OPTIONS=options)["ASAN_OPTIONS"])

    def test_a_static_program_gets_a_warning_and_runs(self) -> None:
        shutil.copy(FIXTURES / "static", self.folder)
        script = self.folder / "script"
        script.write_text(f"#! {self.folder}/static -x\n")
        script.chmod(0o755)
        for program in ("static", script):
            result = treadle("run", program, PATH=f"/nowhere:{self.folder}")
            self.assert_fails(result, 0, 'static" is statically linked')

    def test_setuid_matters_only_if_it_changes_the_user(self) -> None:
        program = shutil.copy(shutil.which("true"), self.folder)
        os.chmod(program, 0o4755)
        self.assertEqual(treadle("run", program).stderr, "")
        if os.getuid() != 0 or os.statvfs(program).f_flag & os.ST_NOSUID:
            self.skipTest("cannot make another user's setuid program")
        os.chown(program, 65534, 65534)
        for mode, warning in ((0o4755, "is setuid"), (0o2755, "is setgid")):
            os.chmod(program, mode)
            self.assert_fails(treadle("run", program), 0, warning)


if __name__ == "__main__":
    unittest.main()
