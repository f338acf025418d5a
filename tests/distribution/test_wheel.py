import os
import re
import shlex
import sys
import zipfile
from pathlib import Path

import pytest
from using import (
    PACKAGERS,
    ROOT,
    VERSION,
    build,
    check_command,
    check_installation,
    new_environment,
    pip_install,
    prefix_of,
    run,
)

AUDITWHEEL = [PACKAGERS / "python", "-m", "auditwheel"]
OPENMP_APP = ROOT / "tests/package/openmp_app"


def test_auditwheel_accepts_it_and_it_is_whole(packages: dict[str, Path]) -> None:
    wheel = packages[".whl"]
    tag = wheel.stem.split("-")[-1].split(".")[-1]
    assert tag.startswith("manylinux_2_28_")
    report = " ".join(run(*AUDITWHEEL, "show", wheel).split())
    (glibc,) = re.findall(r'consistent with the following platform tag: "manylinux_2_(\d+)', report)
    assert int(glibc) <= 28

    names = set(zipfile.ZipFile(wheel).namelist())
    for folder, place in [
        ("treadle", "treadle"),
        ("startup", "treadle/lib/treadle/python-startup"),
    ]:
        source = ROOT / "python" / folder
        modules = {f"{place}/{file.relative_to(source)}" for file in source.rglob("*.py")}
        assert modules and modules <= names
    assert "treadle/py.typed" in names
    assert not [name for name in names if name.startswith("treadle.libs")]


def test_main_job(python: Path, folder: Path) -> None:
    command = python.with_name("treadle")
    assert command.read_bytes().startswith(b"\x7fELF")
    check_installation(prefix_of(python), command, folder)
    assert run(python, "-c", "import treadle; print(treadle.__version__)").strip() == VERSION
    assert VERSION in run(python, "-m", "treadle", "--version")


def test_the_command_after_install_with_target(packages: dict[str, Path], folder: Path) -> None:
    pip_install(Path(sys.executable), "--target", folder, packages[".whl"])
    check_command(folder / "bin/treadle", folder / "treadle/lib")


@pytest.mark.parametrize("way", ["activate", "command"])
def test_threadpoolctl_reaches_the_wheels_runtime(python: Path, way: str) -> None:
    program = """if True:
        import threadpoolctl, treadle
        treadle.activate()
        import sklearn.utils._openmp_helpers as openmp
        with threadpoolctl.threadpool_limits(5):
            print(openmp._openmp_effective_n_threads(), len(treadle.info().adapters))
        """
    launcher = [python.with_name("treadle"), "run", "--"] if way == "command" else []
    libraries = str(Path(pytest.__file__).parents[1])
    output = run(*launcher, python, "-c", program, PYTHONPATH=libraries, OMP_NUM_THREADS="3")
    assert output == "5 4\n"


def test_openmp_programs_link_without_symbolic_links(python: Path, folder: Path) -> None:
    prefix = prefix_of(python)
    replace = f"-DCMAKE_PROJECT_INCLUDE={prefix}/lib/cmake/Treadle/ReplaceOpenMP.cmake"
    build(OPENMP_APP / "untouched", folder, replace)

    search = str(prefix / "lib/pkgconfig")
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "treadle", PKG_CONFIG_PATH=search))
    link = ["-ltreadle_omp", f"-Wl,-rpath,{prefix}/lib", "-o", folder / "by_name"]
    # The compiler's own runtime is linked as well, and must lose.
    run("gcc", "-fopenmp", "-Wl,--no-as-needed", *OPENMP_APP.glob("*.c"), *flags, *link)
    for program in ("by_target", "by_flags", "by_name"):
        assert run(folder / program, OMP_NUM_THREADS="3") == "3 members, 1 teams on Treadle\n"


def test_an_extensions_wheel_shares_the_pool(
    python: Path, packages: dict[str, Path], folder: Path
) -> None:
    source = Path(__file__).with_name("extension")
    pip = [PACKAGERS / "python", "-m", "pip", "wheel", "--no-deps", "--no-build-isolation"]
    run(*pip, source, cwd=folder, PYTHONPATH=str(prefix_of(python).parent))
    repair = ["repair", "--exclude", "libtreadle*", *folder.glob("*.whl")]
    run(*AUDITWHEEL, *repair, cwd=folder, PATH=f"{PACKAGERS}:{os.environ['PATH']}")

    user = new_environment(folder / "environment")
    pip_install(user, packages[".whl"], *folder.glob("wheelhouse/*manylinux*.whl"))
    program = """if True:
        import squares, treadle
        assert squares.by_loop() == squares.by_pragma() == sum(i * i for i in range(1000))
        assert (treadle.stats().loops, treadle.stats().teams) == (1, 1)
        treadle.activate()  # The extension's runtime is Treadle's, so this is not too late.
        """
    run(user, "-c", program)
    run(user.with_name("treadle"), "run", "--", user, "-c", program)
