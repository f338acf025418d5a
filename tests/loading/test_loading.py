"""What Treadle does as a process loads stock runtimes and their users."""

import os
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).parent
ADAPTER, GCC, CLANG, LIBOMP = (os.environ[name] for name in ("ADAPTER", "GCC", "CLANG", "LIBOMP"))
CORE = Path(ADAPTER).with_name("libtreadle.so")
CPUS = sorted(os.sched_getaffinity(0))
PRELOAD = os.path.basename(ADAPTER)  # LD_PRELOAD would split a path at its spaces.
PRELUDE = f"""
import ctypes, os
from ctypes import CDLL
from os import environ
def counts(library): return library.max_threads(), library.team_size()
def cores(): return CDLL({str(CORE)!r}).treadle_internal_usable_cores()
"""
ACTIVATE = f"CDLL({ADAPTER!r}, os.RTLD_GLOBAL)\n"


class Loading(unittest.TestCase):
    folder: Path

    @classmethod
    def setUpClass(cls) -> None:
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))

        def build(compiler: str, name: str, source: str, *options: str) -> None:
            flags = ["-O2", "-D_GNU_SOURCE", "-shared", "-fPIC", "-Wl,-rpath,$ORIGIN", "-L."]
            command = [compiler, *flags, str(HERE / source), "-o", name, *options]
            subprocess.run(command, cwd=cls.folder, check=True)

        # A second copy under another name, as a wheel has it.
        libgomp = subprocess.check_output([GCC, "-print-file-name=libgomp.so"], text=True).strip()
        renamed = Path(libgomp).read_bytes().replace(b"libgomp.so.1\0", b"libgomp-a.so\0")
        (cls.folder / "libgomp-a.so").write_bytes(renamed)
        build(GCC, "gnu.so", "library.c", "-fopenmp")
        build(GCC, "wheel.so", "library.c", "-fopenmp", "-Wl,--as-needed,-z,now", "-lgomp-a")
        build(CLANG, "llvm.so", "library.c", "-fopenmp", f"-Wl,-rpath,{Path(LIBOMP).parent}")
        build(GCC, "libgomp-future.so", "future_runtime.c")
        build(GCC, "lazy.so", "future_user.c", "-fopenmp", "-lgomp-future")
        build(GCC, "sealed.so", "future_user.c", "-fopenmp", "-lgomp-future", "-Wl,-z,now,-z,relro")

    def start(self, code: str, **variables: str) -> subprocess.CompletedProcess[str]:
        folders = ":".join(filter(None, [os.path.dirname(ADAPTER), os.getenv("LD_LIBRARY_PATH")]))
        return subprocess.run(
            [sys.executable, "-S", "-c", PRELUDE + code],
            env=os.environ | {"LD_PRELOAD": PRELOAD, "LD_LIBRARY_PATH": folders} | variables,
            cwd=self.folder,
            capture_output=True,
            text=True,
            check=False,
        )

    def check(self, code: str, **variables: str) -> str:
        done = self.start(code, **variables)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stderr

    def test_each_library_has_the_count_that_its_runtime_read(self) -> None:
        code = """
environ["OMP_NUM_THREADS"] = "3"
first = CDLL("./gnu.so")
environ["OMP_NUM_THREADS"] = "5"
second = CDLL("./wheel.so")
environ["OMP_NUM_THREADS"] = "1"
assert (counts(first), counts(second)) == ((3, 3), (5, 5))
assert CDLL("libgomp-a.so").omp_get_max_threads() == 5
CDLL(None).omp_set_num_threads(2)
assert counts(first) == counts(second) == (2, 2)
"""
        self.check(code)
        self.check(ACTIVATE + code, LD_PRELOAD="")

    def test_a_count_that_was_set_for_one_import_only(self) -> None:
        self.check("""
environ["OMP_NUM_THREADS"] = "7"
first = CDLL("./gnu.so")
del environ["OMP_NUM_THREADS"]
assert (counts(CDLL("./wheel.so")), counts(first)) == ((cores(), cores()), (7, 7))
""")

    def test_a_global_runtime_serves_later_libraries(self) -> None:
        code = """
CDLL("libgomp.so.1", os.RTLD_GLOBAL)
environ["OMP_NUM_THREADS"] = "5"
assert counts(CDLL("./wheel.so")) == (3, 3)
"""
        self.check(code, OMP_NUM_THREADS="3")

    def test_libomp_reads_at_its_first_use(self) -> None:
        self.check(
            'it = CDLL("./llvm.so"); environ["OMP_NUM_THREADS"] = "5"; assert counts(it) == (5, 5)'
        )

    def test_a_runtimes_own_handle_reaches_treadle(self) -> None:
        for library, runtime in [
            ("gnu", "libgomp.so.1"),
            ("wheel", "libgomp-a.so"),
            ("llvm", LIBOMP),
        ]:
            self.check(f"""
it = CDLL("./{library}.so")
CDLL({runtime!r}).omp_set_num_threads(5)
assert counts(it) == (5, 5)
""")

    def test_deep_binding_reaches_treadle(self) -> None:
        self.check("""
it = CDLL("./wheel.so", os.RTLD_DEEPBIND)
CDLL(None).omp_set_num_threads(5)
assert counts(it) == (5, 5)
""")

    def test_treadle_in_a_local_scope_leaves_other_libraries_alone(self) -> None:
        code = f"""
own = CDLL({ADAPTER!r})
it = CDLL("./gnu.so")
own.omp_set_num_threads(5)
CDLL("libgomp.so.1").omp_set_num_threads(3)
assert counts(it) == (3, 3) and own.omp_get_max_threads() == 5
"""
        self.check(code, LD_PRELOAD="")

    def test_defaults_follow_the_family(self) -> None:
        self.check('assert CDLL("./gnu.so").runtime_schedule() == 2')
        self.check('assert CDLL("./llvm.so").runtime_schedule() == 1')
        for library, is_bound in ("gnu", False), ("llvm", True):
            code = f'assert bool(CDLL("./{library}.so").omp_get_proc_bind()) == {is_bound}'
            self.check(code, KMP_AFFINITY="granularity=fine,compact,1,0")

    def test_stacks(self) -> None:
        load, is_large = 'it = CDLL("./llvm.so")\n', "assert it.worker_stack_mib() >= 100"
        self.check(load + is_large, KMP_STACKSIZE="100m")
        self.check(load + "it.kmp_set_stacksize_s(ctypes.c_size_t(100 << 20))\n" + is_large)
        restore = 'it = CDLL("./gnu.so"); del environ["OMP_STACKSIZE"]\n'
        self.check(restore + is_large, OMP_STACKSIZE="100m")

    def test_libgomps_constructor_hides_no_cpus(self) -> None:
        code = f'CDLL("./gnu.so"); assert sorted(os.sched_getaffinity(0)) == {CPUS}'
        self.check(code, OMP_PROC_BIND="true")
        # Without the adapter it does bind, here in a mask that has widened since the start.
        code = f"""
os.sched_setaffinity(0, {CPUS[-1:]})
core = CDLL({str(CORE)!r})
os.sched_setaffinity(0, {CPUS})
CDLL("./gnu.so")
count = ctypes.c_size_t()
core.treadle_internal_allowed_cpus(ctypes.byref(count))
assert (len(os.sched_getaffinity(0)), count.value) == (1, {len(CPUS)})
"""
        self.check(code, OMP_PLACES="threads", LD_PRELOAD="")

    def test_a_name_that_treadle_lacks(self) -> None:
        load = "it = CDLL(None, handle=dlopen(b'./{}.so', os.RTLD_LAZY))\n"
        lazily = "dlopen = CDLL(None).dlopen; dlopen.restype = ctypes.c_void_p\n" + load
        for prologue, preload in [
            (lazily.format("lazy"), PRELOAD),
            (lazily.format("sealed"), PRELOAD),
            (ACTIVATE + lazily.format("lazy"), ""),
            ("it = CDLL(None)\n", f"{PRELOAD}:./sealed.so"),
        ]:
            with self.subTest(prologue):
                harmless = "assert (it.routine(), it.optional()) == (308, -1)"
                said = self.check(prologue + harmless, LD_PRELOAD=preload)
                self.assertEqual(said.count("which Treadle lacks"), 2, said)
                for call, name in ("construct", "GOMP"), ("routine_in_a_region", "omp"):
                    done = self.start(f"{prologue}it.{call}()", LD_PRELOAD=preload)
                    self.assertEqual(done.returncode, -signal.SIGABRT)
                    self.assertIn(f'.so" called {name}_made_up, which Treadle lacks', done.stderr)


if __name__ == "__main__":
    unittest.main()
