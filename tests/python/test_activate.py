import json
import shutil
import subprocess
from pathlib import Path

import pytest
import treadle
from conftest import Programs


def test_importing_changes_nothing(programs: Programs) -> None:
    programs.run(
        """
        assert not probes.mapped("treadle") and "LD_PRELOAD" not in os.environ
        assert probes.region() == (3, False)
        assert treadle.info().adapters == ()
        """,
        OMP_NUM_THREADS="3",
    )


def test_a_library_that_loads_later_runs_on_treadle(on_treadle: Programs) -> None:
    on_treadle.run(
        """
        assert probes.region() == (3, True)
        assert treadle.info().adapters == ("openmp", "pthreadpool", "tvm", "openblas")
        preload = os.environ["LD_PRELOAD"]
        treadle.activate()  # Not too late, as that library is Treadle's already.
        assert os.environ["LD_PRELOAD"] == preload
        assert len(probes.mapped("libtreadle.so")) == 1
        """
    )


def test_too_late_names_the_library_and_changes_nothing(programs: Programs) -> None:
    programs.run(
        """
        import pytest
        probes.region()
        before = dict(os.environ)
        for _ in range(2):
            with pytest.raises(treadle.TooLateError, match=r"libregion.so is loaded.*libgomp.so"):
                treadle.activate(threads=5)
        assert os.environ == before and treadle.info().adapters == ()

        treadle.activate(without="openmp")  # As the message advises.
        assert treadle.info().adapters == ("pthreadpool", "tvm", "openblas")
        assert not probes.region()[1]
        """
    )


def test_too_late_for_a_wheels_renamed_runtime(programs: Programs) -> None:
    programs.run(
        """
        import pytest, sklearn
        with pytest.raises(treadle.TooLateError, match=r"/sklearn/.* is loaded.*libgomp-"):
            treadle.activate()
        """
    )


@pytest.mark.parametrize(
    ("adapter", "function"),
    [("pthreadpool", "pthreadpool_create"), ("tvm", "TVMBackendParallelLaunch")],
)
def test_too_late_for_other_runtimes(programs: Programs, adapter: str, function: str) -> None:
    compiler = ["gcc", "-shared", "-xc", "-", "-o", programs.folder / "libown.so"]
    subprocess.run(compiler, input=f"void {function}(void) {{}}", text=True, check=True)
    programs.run(
        f"""
        import ctypes, pytest
        ctypes.CDLL("./libown.so")
        with pytest.raises(treadle.TooLateError, match="libown.so is loaded.*own {adapter} "):
            treadle.activate()
        """
    )


@pytest.mark.parametrize("order", ["import numpy; activate()", "activate(); import numpy"])
def test_numpy_may_come_first(programs: Programs, order: str) -> None:
    programs.run(
        f"""
        from treadle import activate
        {order}
        import threadpoolctl
        threadpoolctl.threadpool_limits(2)
        ones = numpy.ones((600, 600))
        assert probes.teams_during(lambda: ones @ ones) > 0
        assert (ones @ ones == 600).all()
        assert ": attached" in str(treadle.info())
        """
    )


def test_options_apply_after_the_pool_has_read_the_environment(programs: Programs) -> None:
    programs.run(
        """
        treadle.activate(children=False)
        assert "LD_PRELOAD" not in os.environ
        assert probes.region() == (2, True) and treadle.info().backend == "NATIVE"
        treadle.activate(threads=5, backend="serial")
        assert probes.region() == (5, True)
        assert (treadle.info().threads, treadle.info().backend) == (5, "SERIAL")
        """,
        OMP_NUM_THREADS="2",
    )


def test_bad_options_change_nothing(programs: Programs) -> None:
    programs.run(
        r"""
        import pytest
        before = dict(os.environ)
        for options, error, message in [
            ({"threads": 0}, ValueError, "from 1 to 1024, not 0"),
            ({"threads": 2**32 + 2}, ValueError, "from 1 to 1024"),
            ({"threads": 2.5}, TypeError, "float"),
            ({"without": ["tvm", "mkl"]}, ValueError, "no adapter 'mkl'; choose from openmp"),
            ({"threads": 2, "summary": True, "backend": "fastest"}, treadle.Error, "(?i)fastest"),
            ({"backend": "serial\0"}, ValueError, "null character"),
            ({"threads": 2, "trace": "a\0b"}, ValueError, "null character"),
        ]:
            with pytest.raises(error, match=message):
                treadle.activate(**options)
        assert os.environ == before and treadle.info().adapters == ()
        """
    )


def install_copy(programs: Programs, name: str) -> Path:
    """Makes the programs use a copy of the package, and gives the folder of its files."""
    package = programs.folder / name / "treadle"
    prefix = Path(treadle.cmake_prefix_path)
    shutil.copytree(prefix, package, ignore=shutil.ignore_patterns("lib", "include"))
    shutil.copytree(prefix / "lib", package / "lib", symlinks=True)
    (programs.folder / "treadle").symlink_to(package)  # The script's folder is searched first.
    return package


@pytest.mark.parametrize("folder", ["plain", "with spaces"])
@pytest.mark.parametrize(
    ("options", "arguments"),
    [
        ("", ""),
        ("--threads 1", "threads=1"),
        ("--without openblas,tvm", "without=['openblas', 'tvm']"),
        ("--elastic", "elastic=True"),
        ("--threads 3 --backend serial --summary", "threads=3, backend='serial', summary=True"),
    ],
)
def test_children_get_the_commands_environment(
    programs: Programs, folder: str, options: str, arguments: str
) -> None:
    package = install_copy(programs, folder)
    programs.environment |= {"LD_PRELOAD": "libm.so.6", "MKL_NUM_THREADS": "7"}
    show = "import json; print(json.dumps(dict(os.environ)))"
    activated = json.loads(programs.run(f"treadle.activate({arguments}); {show}").stdout)
    programs.launcher = [package / "bin" / "treadle", "run", *options.split(), "--"]
    launched = json.loads(programs.run(show).stdout)
    launched.pop("TREADLE_SUMMARY_TO", None)  # Only the command gathers its children's summaries.
    assert activated == launched


def test_a_child_preloads_from_a_path_with_spaces(programs: Programs) -> None:
    install_copy(programs, "with spaces")
    programs.run(
        """
        import subprocess, sys
        treadle.activate(threads=3)
        child = "import probes; assert probes.region() == (3, True)"
        subprocess.run([sys.executable, "-c", child], check=True)
        """
    )


def test_a_path_that_cannot_be_preloaded_gets_a_message(programs: Programs) -> None:
    install_copy(programs, "a:b")
    programs.run(
        """
        import pytest
        with pytest.raises(treadle.Error, match="cannot preload from .*a:b.*children=False"):
            treadle.activate()
        treadle.activate(threads=3, children=False)
        assert probes.region() == (3, True)
        """
    )


def test_the_package_joins_another_installations_pool(programs: Programs) -> None:
    package = install_copy(programs, "second")
    programs.under_command("--without", "openmp")
    programs.run(
        f"""
        treadle.activate(threads=3)
        assert probes.region() == (3, True)
        assert os.path.samefile(treadle.cmake_prefix_path, {str(package)!r})
        (folder,) = {{file.parent for file in probes.mapped("treadle")}}
        assert folder == treadle.info().library.parent and "second" not in folder.parts
        """
    )


def test_missing_libraries_get_a_message(programs: Programs) -> None:
    shutil.rmtree(install_copy(programs, "broken") / "lib")
    programs.run(
        """
        import pytest
        with pytest.raises(treadle.Error, match="cannot load.*libtreadle.so.0"):
            treadle.activate()
        """
    )


def test_the_module_is_the_command(programs: Programs) -> None:
    command = [programs.python, "-m", "treadle", "run", "--", "sh", "-c"]
    assert subprocess.run([*command, "exit 7"], env=programs.environment).returncode == 7
    assert subprocess.run([*command, "kill -PIPE $$"], env=programs.environment).returncode == -13
