"""The packages on the oldest systems that they name: glibc 2.28, and Python 3.10."""

import os
from pathlib import Path

from using import ROOT, VERSION, pip_install, run

PYTHON = Path(os.environ["OLD_PYTHON"])
SYSTEM = Path(os.environ["OLD_SYSTEM"])
LOADER = [
    next(SYSTEM.glob("lib*/ld-linux*")),
    "--library-path",
    f"{SYSTEM}/lib64:{PYTHON.parents[1]}/lib",
]

PROGRAM = """if True:
    import ctypes, os, sys, treadle
    assert (os.confstr("CS_GNU_LIBC_VERSION"), sys.version[:4]) == ("glibc 2.28", "3.10")
    treadle.activate(threads=3, children=False)
    assert ctypes.CDLL(sys.argv[1]).count_members() == 3 and treadle.stats().teams == 1
    graph = treadle.Graph()
    graph.add("fails", lambda: 1 / 0)
    try:
        graph.run()
    except ZeroDivisionError:
        print("the node's error")
    """


def test_wheel(packages: dict[str, Path], folder: Path) -> None:
    pip_install(PYTHON, "--target", folder, packages[".whl"])
    compiler = SYSTEM.parents[1] / "bin" / f"{SYSTEM.parent.name}-gcc"
    region = folder / "libregion.so"
    source = ROOT / "tests/package/openmp_app/region.c"
    run(compiler, "-fopenmp", "-shared", "-fPIC", source, "-o", region)
    output = run(*LOADER, PYTHON, "-c", PROGRAM, region, PYTHONPATH=str(folder))
    assert output == "the node's error\n"

    hooks = "import sys; assert '_treadle_hooks' in sys.modules"
    run(folder / "bin/treadle", "run", "--", PYTHON, "-c", hooks)
    run(PYTHON, "-m", "compileall", "-q", folder / "treadle")


def test_tarball(packages: dict[str, Path], folder: Path) -> None:
    run("tar", "-xf", packages[".gz"], cwd=folder)
    (prefix,) = folder.iterdir()
    command, libraries = prefix / "bin/treadle", list(prefix.glob(f"lib/*.so.{VERSION}"))
    assert VERSION in run(*LOADER, command, "--version") and len(libraries) >= 5
    for file in (command, *libraries):
        assert "[/" not in run("readelf", "--dynamic", file), (
            "the builder's folder is in a run path"
        )
    # The loader binds every name at once, so one that this glibc lacks would fail.
    for library in libraries:
        load = f"import ctypes; ctypes.CDLL({str(library)!r})"
        run(*LOADER, PYTHON, "-c", load, LD_BIND_NOW="1")
