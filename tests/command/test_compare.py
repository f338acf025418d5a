"""treadle compare. Its statistics have unit tests: nothing here depends on a time."""

import contextlib
import json
import os
import pty
import signal
import statistics
import subprocess
import sys
import unittest

from support import APP, CAPTURED, NOT_CAPTURED, TREADLE, Case, start, treadle

ON_TREADLE = '[ "${LD_PRELOAD#*treadle}" != "$LD_PRELOAD" ]'


class Compare(Case):
    def hang_after(self, runs: int) -> list[str]:
        script = f'echo >>"$0"; [ $(wc -l <"$0") -le {runs} ] || {{ echo hung; exec sleep 100; }}'
        options = ["--warmup=0", "--show-output", "--json"]
        return ["compare", *options, "sh", "-c", script, str(self.folder / "count")]

    def test_the_order_alternates_and_stock_is_stock(self) -> None:
        log = self.folder / "log"
        words = ["compare", "-n3", "-t3", "sh", "-c", '"$0" >>"$1"', APP, log]
        for outer in ([], ["run", TREADLE]):
            log.write_text("")
            result = treadle(*outer, *words)
            self.assertEqual(log.read_text(), (NOT_CAPTURED + CAPTURED * 2 + NOT_CAPTURED) * 2)
            self.assertRegex(self.output(result), r"(?s)3 runs on each.*Wall time: .*CPU time: ")
            self.assertRegex(result.stderr, r"(?s)^warm-up 1/1 +stock .*run 3/3 +stock ")

    def test_stock_gets_none_of_an_outer_runs_defaults(self) -> None:
        script = f'{ON_TREADLE} || [ "$LD_PRELOAD,$PYTHONPATH" = libm.so.6, ]'
        self.output(treadle("run", TREADLE, "compare", "sh", "-c", script, LD_PRELOAD="libm.so.6"))

    def test_times_go_to_their_own_side_and_include_children(self) -> None:
        burn = "import time\nwhile time.process_time() < 0.2: pass"
        script = f'if {ON_TREADLE}; then "$0" -c "$1"; else sleep 0.3; fi; echo noise'
        words = ["sh", "-c", script, sys.executable, burn, b"\xff"]
        report = json.loads(self.output(treadle("compare", "-n2", "--warmup=0", "--json", *words)))
        self.assertEqual((report["command"][-1], report["runs"]), (r"\xff", 2))
        self.assertGreaterEqual(report["wall"]["stock"]["min"], 0.3)
        self.assertGreaterEqual(report["cpu"]["treadle"]["min"], 0.19)
        self.assertGreater(report["cpu"]["ratio"], 1)
        for measure in (report["wall"], report["cpu"]):
            low, high = measure["interval"]
            self.assertEqual(measure["within_noise"], low <= 1 <= high)
            for side in (measure["stock"], measure["treadle"]):
                self.assertAlmostEqual(side["deviation"], statistics.stdev(side["samples"]))

    def test_the_verdict_agrees_with_its_interval(self) -> None:
        lines = self.output(treadle("compare", "-n2", "true")).splitlines()
        verdicts = [line for line in lines if "95% interval" in line]
        self.assertEqual(len(verdicts), 2)
        for line in verdicts:
            low, high = map(float, line.split("interval ")[1].rstrip(").").split(" to "))
            if 1 not in (low, high):  # Rounding hides the side.
                self.assertEqual("within noise" in line, low < 1 < high, line)

    def test_a_failure_stops_it_and_shows_why(self) -> None:
        result = treadle("compare", "sh", "-c", r"seq 5000 >&2; printf 'oh\377' >&2; exit 3")
        self.assert_fails(result, 3, "on stock, the command exited with status 3")
        self.assertTrue(result.stderr.endswith("  5000\n  oh\\xff\n"), result.stderr)
        self.assertEqual(result.stdout, "")
        result = treadle("compare", "sh", "-c", f"if {ON_TREADLE}; then kill -KILL $$; fi")
        self.assert_fails(result, 137, "on Treadle, the command was ended by signal 9")
        self.assertIn("passed on stock", result.stderr)

    def test_ctrl_c_reports_the_finished_pairs(self) -> None:
        keyboard, terminal = pty.openpty()
        self.addCleanup(os.close, keyboard)
        self.addCleanup(os.close, terminal)

        def log_in() -> None:
            signal.signal(signal.SIGINT, signal.SIG_DFL)  # Background jobs ignore it.
            os.close(os.open(os.ttyname(terminal), os.O_RDWR))

        with subprocess.Popen(
            [TREADLE, *self.hang_after(5)],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
            preexec_fn=log_in,
        ) as process:
            self.assertIn(b"hung\n", process.stderr)
            os.write(keyboard, b"\x03")
            report = json.loads(process.communicate()[0])
        self.assertEqual(process.returncode, -signal.SIGINT)
        self.assertEqual((report["runs"], report["interrupted"]), (2, True))

    def test_stopping_early_reports_nothing(self) -> None:
        with start(*self.hang_after(1)) as process:
            self.assertIn("hung\n", process.stderr)
            process.terminate()
            self.assertIn("nothing to report", process.stderr.read())
        self.assertEqual(process.returncode, -signal.SIGTERM)

    def test_asking_again_kills_a_command_that_will_not_stop(self) -> None:
        script = "trap '' TERM; echo hung; exec sleep 1000"
        with start("compare", "--show-output", "sh", "-c", script) as process:
            self.assertIn("hung\n", process.stderr)
            while process.poll() is None:
                process.terminate()
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(0.3)
            process.communicate()  # This ends only once the command has closed the pipe too.
        self.assertEqual(process.returncode, -signal.SIGTERM)


if __name__ == "__main__":
    unittest.main()
