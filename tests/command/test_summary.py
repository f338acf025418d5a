"""treadle run --summary"""

import re
import signal
import sys
import unittest

from support import APP, TREADLE, Case, execute, start, treadle

# Each block is too large for the allocator to keep. It stops once the faults must be worth naming.
CHURN = """
import os
for blocks in range(30):
    b"x" * (64 << 20)
    if blocks > 4 and os.times().system > 0.3:
        break
"""
HUGE_PAGES = "/sys/kernel/mm/transparent_hugepage/enabled"


class Summary(Case):
    def test_all_processes_give_one_summary(self) -> None:
        script = ["sh", "-c", '"$0" & "$0"; "$0"; wait', APP]
        for words, variables in (
            (["--summary", *script], {}),
            (script, {"TREADLE_SUMMARY": "1"}),
            (["--summary", TREADLE, "run", *script], {}),
        ):
            said = treadle("run", "-t3", *words, **variables).stderr
            titles = re.findall(r"summary of .* \((.*)\): 0 loops, (\d+) teams", said)
            self.assertEqual(titles, [("3 processes with parallel work", "3")], said)

    def test_it_says_when_nothing_ran(self) -> None:
        self.assertIn("no parallel work ran", treadle("run", "--summary", "true").stderr)
        killed = treadle("run", "--summary", "sh", "-c", "kill -KILL $$")
        self.assert_fails(killed, -signal.SIGKILL, "no process reported any parallel work")

    def test_a_process_that_outlives_the_command_prints_its_own(self) -> None:
        script = '(while kill -0 $PPID 2>/dev/null; do sleep 0.02; done; exec "$0") &'
        with start("run", "-t3", "--summary", "sh", "-c", script, APP) as process:
            process.wait()
            self.assertRegex(process.stderr.read(), r'summary of "app" \(pid \d+\): 0 loops, 1 te')

    def test_status_and_signals_pass_through(self) -> None:
        self.assertEqual(treadle("run", "--summary", "sh", "-c", "exit 42").returncode, 42)
        self.assert_fails(treadle("run", "--summary", "no such program"), 127, "cannot run")
        relayed = [signal.SIGHUP, signal.SIGUSR2, signal.SIGTTIN, signal.SIGWINCH]
        script = f"""if True:
            import signal
            signal.pthread_sigmask(signal.SIG_BLOCK, awaited := {list(map(int, relayed))})
            print(flush=True)
            while True:
                print(int(signal.sigwait(awaited)), flush=True)"""
        with start("run", "--summary", sys.executable, "-c", script) as process:
            process.stdout.readline()
            for number in relayed:
                process.send_signal(number)
                self.assertEqual(int(process.stdout.readline()), number)
            process.terminate()
            self.assertEqual(process.wait(), -signal.SIGTERM)

    def test_the_command_starts_as_it_would_have_and_dies_with_treadle(self) -> None:
        show = ["sh", "-c", "grep -E '^Sig(Ign|Blk|Cgt)' /proc/self/status; ls /proc/$$/fd"]
        self.assertEqual(treadle("run", "--summary", *show).stdout, execute(*show).stdout)
        with start("run", "--summary", "sh", "-c", "echo; exec sleep 1000") as process:
            process.stdout.readline()
            process.kill()
            process.communicate()  # This ends only once the command has closed the pipe too.

    def test_page_faults_are_named_with_a_cure_that_works(self) -> None:
        program = [sys.executable, "-c", CHURN]
        said = treadle("run", "--summary", *program).stderr
        if "page faults" not in said and "[always]" in execute("cat", HUGE_PAGES).stdout:
            self.skipTest("huge pages make the faults few")
        cure = re.search(r"page faults .* of the CPU time\n.*, set (.*)", said)[1]
        self.assertEqual(self.doctor(*program)["command"]["page_faults"]["cure"], cure)
        self.assertIn(cure, treadle("doctor", *program).stdout)
        self.assertNotIn(
            "faults", treadle("run", "--summary", "env", *cure.split(), *program).stderr
        )


if __name__ == "__main__":
    unittest.main()
