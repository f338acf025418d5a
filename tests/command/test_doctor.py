"""treadle doctor"""

import json
import os
import shutil
import signal
import unittest
from pathlib import Path
from typing import Any

from support import APP, FIXTURES, TREADLE, Case, Word, execute, start, treadle

LOADER = FIXTURES / "loader"
REGION = FIXTURES / "libregion.so"


class Machine(Case):
    def test_cores_follow_the_affinity_mask(self) -> None:
        cpu = max(os.sched_getaffinity(0))
        pinned = ["taskset", "-c", str(cpu), TREADLE, "doctor"]
        cores = json.loads(self.output(execute(*pinned, "--json")))["cores"]
        self.assertEqual((cores["usable"], cores["allowed_cpus"]), (1, [cpu]))
        self.assertIn("the affinity mask allows 1", cores["reason"])
        if Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list").exists():
            self.assertEqual(cores["topology"]["physical_cores"], 1)
        self.assertIn(f"usable cores: 1 ({cores['reason']})", self.output(execute(*pinned)))

    def test_settings_that_agree_are_no_conflict(self) -> None:
        self.assertEqual(self.doctor()["conflicts"], [])
        self.assertEqual(self.doctor(OMP_NUM_THREADS="1", MKL_NUM_THREADS=" 1.0")["conflicts"], [])
        self.assertEqual(self.doctor(KMP_STACKSIZE="16m", KMP_AFFINITY="compact")["conflicts"], [])

    def test_conflicts(self) -> None:
        for settings, text in [
            ("OMP_NUM_THREADS=1 MKL_NUM_THREADS=2", "disagree: OMP_NUM_THREADS=1, MKL_NUM"),
            ("OPENBLAS_NUM_THREADS=2000", "OPENBLAS_NUM_THREADS=2000 is more than"),
            ("TREADLE_NUM_THREADS=many", 'ignoring TREADLE_NUM_THREADS="many"'),
            ("TREADLE_OMP_TEAMS=loose", 'ignoring TREADLE_OMP_TEAMS="loose"'),
            ("OMP_NUM_THREADS=4 OMP_THREAD_LIMIT=2", "OMP_THREAD_LIMIT=2 shrinks"),
            ("TREADLE_WAIT_POLICY=auto OMP_WAIT_POLICY=passive", "overrides OMP_WAIT_POLICY"),
            ("OMP_WAIT_POLICY=ACTIVE", "keeps idle threads spinning"),
            ("TREADLE_PIN=on OMP_PROC_BIND=close", "both place threads"),
            ("OPENBLAS_THREAD_TIMEOUT=28", "keeps OpenBLAS's own threads spinning"),
            ("MKL_THREADING_LAYER=tbb", "a pool of its own"),
            ("KMP_BLOCKTIME=0", "KMP_BLOCKTIME=0 has no effect"),
            ("KMP_MADE_UP=1", "KMP_MADE_UP=1 has no effect"),
            ("GOMP_DEBUG=1", "GOMP_DEBUG=1 has no effect"),
            ("KMP_AFFINITY=tight", 'ignoring KMP_AFFINITY="tight"'),
            ("LD_PRELOAD=libgomp.so.1", "which Treadle displaces"),
        ]:
            with self.subTest(settings):
                variables = dict(setting.split("=") for setting in settings.split())
                self.assertIn(text, "\n".join(self.doctor(**variables)["conflicts"]))

    def test_asking_writes_no_trace(self) -> None:
        self.doctor(TREADLE_TRACE=str(self.folder / "trace.json"))
        self.assertEqual(list(self.folder.iterdir()), [])


class Command(Case):
    def visit(self, *words: Word, **variables: str) -> dict[str, Any]:
        return self.doctor(*words, **variables)["command"]

    def assert_escapes(self, visit: dict[str, Any], name: str, reason: str) -> None:
        finding = self.finding(visit["libraries"], name)
        self.assertEqual((finding["captured"], finding["state"]), (False, "left alone"))
        self.assertIn(reason, finding["reason"])
        self.assertTrue(finding["advice"])

    def test_it_sees_links_late_loads_and_children(self) -> None:
        for name, words in [
            ("app", [APP]),
            ("libregion", [LOADER, "plain", REGION]),
            ("libregion", [LOADER, "deep", REGION]),
            ("libregion", [LOADER, "forked", REGION]),
            ("libregion", ["sh", "-c", "./loader plain ./libregion.so; true"]),
            ("app", [TREADLE, "run", APP]),
            ("app", [TREADLE, "doctor", APP]),
        ]:
            with self.subTest(words):
                visit = self.visit(*words)
                self.assertTrue(self.finding(visit["libraries"], name)["captured"])
                self.assertTrue(self.finding(visit["runtimes"], "libgomp")["captured"])
                self.assertEqual((len(visit["libraries"]), len(visit["runtimes"])), (1, 1))
                self.assertEqual((visit["missing_symbols"], visit["unreadable"]), ([], []))

    def test_a_program_without_threads(self) -> None:
        self.assertIn("No threading runtime was seen", self.output(treadle("doctor", "true")))

    def test_ways_to_escape(self) -> None:
        preload_stock_first = 'LD_PRELOAD="libgomp.so.1:$LD_PRELOAD" ./app_no_plt'
        old_openblas = [LOADER, "plain", FIXTURES / "libold_openblas.so"]
        for name, reason, words in [
            ("app", "--without openmp", ["--without=openmp", APP]),
            ("app", "without the openmp adapter in LD_PRELOAD", ["env", "-u", "LD_PRELOAD", APP]),
            ("app_own_runtime", "linked in", [FIXTURES / "app_own_runtime"]),
            ("libregion", "dlmopen", ["-t1", LOADER, "isolated", REGION]),
            ("app_no_plt", "comes before the adapter", ["sh", "-c", preload_stock_first]),
            ("libold_openblas", "0.3.21", old_openblas),
            ("libold_openblas", "--without openblas", ["--without=openblas", *old_openblas]),
            ("libtbb", "its workers yield", [LOADER, "plain", "libtbb.so.12"]),
        ]:
            with self.subTest(reason):
                visit = self.visit(*words)
                self.assert_escapes(visit, name, reason)
                self.assertEqual([found["captured"] for found in visit["runtimes"]], [False])
                self.assertIn(reason, self.output(treadle("doctor", *words)))

    def test_a_librarys_own_copy_is_captured_if_it_calls_through_the_loader(self) -> None:
        visit = self.visit(LOADER, "plain", FIXTURES / "libown_pool.so")
        self.assertTrue(self.finding(visit["libraries"], "libown_pool")["captured"])
        missing = self.finding(visit["missing_symbols"], "libown_pool")
        self.assertEqual(missing["symbol"], "pthreadpool_from_the_future")
        visit = self.visit(LOADER, "plain", FIXTURES / "libsealed_pool.so")
        self.assert_escapes(visit, "libsealed_pool", "linked in")

    def test_a_pool_is_tamed_by_its_variable(self) -> None:
        words = [LOADER, "plain", FIXTURES / "librayon_user.so"]
        self.assert_escapes(self.visit(*words), "librayon_user", "counts the usable cores")
        finding = self.finding(self.visit("-t1", *words)["libraries"], "librayon_user")
        self.assertEqual((finding["captured"], finding["state"]), (False, "tamed"))
        page = self.output(treadle("doctor", "-t1", *words))
        self.assertIn("Tamed\n  Rayon: RAYON_NUM_THREADS=1 sizes it\n", page)

    def test_missing_symbols(self) -> None:
        words = [LOADER, "plain", FIXTURES / "liblacking.so"]
        missing = {one["symbol"]: one["aborts"] for one in self.visit(*words)["missing_symbols"]}
        self.assertEqual(missing, {"GOMP_from_the_future": True, "__kmpc_invoke_task_func": True})
        self.assertIn(
            "aborts: GOMP_from_the_future, __kmpc", self.output(treadle("doctor", *words))
        )

    def test_a_static_program(self) -> None:
        self.assertIn("statically linked", self.visit(FIXTURES / "static")["obstacle"])

    def test_a_library_that_is_gone_afterwards(self) -> None:
        copy = shutil.copy(REGION, self.folder)
        visit = self.visit("sh", "-c", './loader plain "$0" && rm "$0"', copy)
        self.assertEqual([file["path"] for file in visit["unreadable"]], [copy])

    def test_odd_names_stay_text(self) -> None:
        library = os.fsencode(self.folder) + b'/a "b"\n\x1b\xff.so'
        shutil.copy(REGION, library)
        visit = self.visit(LOADER, "plain", library)
        expected = f'{self.folder}/a "b"\n\x1b\\xff.so'
        self.assertEqual((visit["arguments"][2], visit["libraries"][0]["path"]), (expected,) * 2)
        page = self.output(treadle("doctor", LOADER, "plain", library))
        self.assertIn(r'/a "b"\n\u{1b}\xff.so', page)
        self.assertNotIn("\x1b", page)

    def test_watching_disturbs_nothing(self) -> None:
        file = self.folder / "file"
        script = 'exec 3>"$0"; echo mine >&3; ./app'
        self.visit("sh", "-c", script, file, TMPDIR=str(self.folder))
        self.assertEqual((list(self.folder.iterdir()), file.read_text()), ([file], "mine\n"))
        self.visit("env", "LD_PRELOAD=./libstatic_tls.so", "true")
        visit = self.visit(FIXTURES / "app_asan", ASAN_OPTIONS="detect_leaks=0", TMPDIR="/nowhere")
        self.assertTrue(self.finding(visit["libraries"], "app_asan")["captured"])

    def test_a_failed_command_is_still_reported(self) -> None:
        for ending, status in (("exit 7", 7), ("kill -KILL $$", 137)):
            result = treadle("doctor", "--json", "sh", "-c", f"./app; {ending}")
            self.assert_fails(result, status, "teams on Treadle")
            visit = json.loads(result.stdout)["command"]
            self.assertEqual((visit["status"], len(visit["libraries"])), (status, 1))

    def test_stopping_a_service_gives_the_report(self) -> None:
        with start("doctor", "--json", "sh", "-c", "./app; exec sleep 100") as process:
            process.stderr.readline()
            process.terminate()
            report, _ = process.communicate()
        self.assertEqual(process.returncode, -signal.SIGTERM)
        self.assertTrue(self.finding(json.loads(report)["command"]["libraries"], "app")["captured"])


if __name__ == "__main__":
    unittest.main()
