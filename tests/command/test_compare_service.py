"""treadle compare --url, on a server of the test's own. Its statistics have unit tests."""

import json
import os
import signal
import socket
import subprocess
import sys
import unittest
from pathlib import Path

from support import Case, Result, Word, start, treadle

SERVER = Path(__file__).with_name("fixtures") / "server.py"
SETUPS = ["False - - -", "False 1 - -", "False - passive -", "True - - -", "True - - 1"]
BRIEFLY = ["compare", "-n2", "--warmup=0", "--duration=0.03"]


class CompareService(Case):
    def setUp(self) -> None:
        super().setUp()
        # Bound but not listening, so that the port stays this test's between the server's starts.
        reserved = self.enterContext(socket.socket())
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        port, self.log = reserved.getsockname()[1], self.folder / "log"
        self.url = f"http://127.0.0.1:{port}"
        self.server = [sys.executable, "-S", SERVER, str(port), self.log]

    def compare(self, *options: Word, **variables: str) -> Result:
        return treadle(*BRIEFLY, *options, *self.server, **variables)

    def noted(self, kind: str) -> list[str]:
        lines = [line.partition(" ") for line in self.log.read_text().splitlines()]
        return [rest for first, _, rest in lines if first == kind]

    def assert_all_stopped(self) -> None:
        self.assertEqual(len(self.noted("stopped")), len(self.noted("started")))
        for worker in self.noted("worker"):
            command_line = Path(f"/proc/{worker}/cmdline")
            self.assertFalse(command_line.exists() and command_line.read_bytes())

    def test_each_set_up_gets_the_request_and_is_stopped(self) -> None:
        (self.folder / "body").write_text('{"a": 1}')
        request = ["--url", self.url, f"--data=@{self.folder}/body", "--header=X-Key: 7"]
        result = self.compare("--json", "--clients=1,3", *request, TREADLE_ELASTIC="1")
        loads = json.loads(self.output(result))["loads"]
        self.assertEqual(self.noted("started"), SETUPS + SETUPS[1:] + SETUPS[:1])
        self.assertEqual(set(self.noted("post")), {'application/json 7 {"a": 1}'})
        self.assert_all_stopped()
        self.assertEqual([load["clients"] for load in loads], [1, 3])
        for load in loads:
            for name, p50 in load["p50"]["setups"].items():
                # The server takes at least 10 ms.
                self.assertTrue(0.01 <= p50["mean"] <= load["p99"]["setups"][name]["mean"])
                self.assertLessEqual(
                    load["throughput"]["setups"][name]["mean"], 100 * load["clients"]
                )
                self.assertTrue(p50["interval"][0] < p50["mean"] < p50["interval"][1])

    def test_a_load_command_runs_without_treadle(self) -> None:
        load = f'echo "load [$LD_PRELOAD]" >>{self.log}'
        page = self.output(self.compare("--load", load, "--ready", self.url))
        self.assertEqual(set(self.noted("load")), {"[]"})
        self.assertRegex(page, r"(?s)1 client .*\nelastic Treadle +[\d.]+ ±.*throughput: .*p99: ")

    def test_a_failure_names_its_cause_and_stops_the_server(self) -> None:
        ready = ["--ready", self.url]
        for options, cause in (
            (["--url", f"{self.url}/missing"], "/missing answered 404 Not Found. The server's st"),
            (["--url", f"{self.url}/loading", "--timeout=2"], "not ready within the --timeout"),
            (["--url", f"{self.url}/stock", *ready], f"on Treadle, {self.url}/stock answered 500"),
            (["--load", "echo why >&2; exit 3", *ready], "load command exited with status 3. Its"),
        ):
            self.assert_fails(self.compare(*options), 125, cause)
            self.assert_all_stopped()
        result = treadle(*BRIEFLY, "--url", self.url, "sh", "-c", "echo why >&2; exit 3")
        self.assert_fails(result, 125, "the server exited with status 3")
        self.assertTrue(result.stderr.endswith("  why\n"), result.stderr)

    def test_it_will_not_measure_a_server_that_it_did_not_start(self) -> None:
        with subprocess.Popen(self.server, stderr=subprocess.PIPE, process_group=0) as other:
            other.stderr.readline()
            result = self.compare("--url", self.url)
            os.killpg(other.pid, signal.SIGTERM)
        self.assert_fails(result, 125, "answers before the server has been started")

    def test_stopping_it_stops_the_server_and_the_load(self) -> None:
        for work in (["--url", f"{self.url}/hang"], ["--load", "echo hung; sleep 1000"]):
            options = ["--show-output", "--ready", self.url, *work]
            with start(*BRIEFLY, *options, *self.server) as process:
                self.assertIn("hung\n", process.stderr)
                process.terminate()
                self.assertIn("nothing to report", process.stderr.read())
            self.assertEqual(process.returncode, -signal.SIGTERM)
            self.assert_all_stopped()

    def test_bad_options(self) -> None:
        for options, cause in (
            (["--clients=2"], "either --url or --load"),
            (["--load=true"], "--load needs --ready"),
            (["--url", self.url.removeprefix("http://")], "expected a URL such as"),
            (["--url", self.url, "--clients=1,0"], '--clients "1,0"'),
            (["--url", self.url, "--duration=nan"], '--duration "nan"'),
            (["--url", self.url, "--header=plain"], "expected Name: value"),
            (["--url", self.url, f"--data=@{self.folder}/none"], "No such file"),
        ):
            self.assert_fails(self.compare(*options), 125, cause)


if __name__ == "__main__":
    unittest.main()
