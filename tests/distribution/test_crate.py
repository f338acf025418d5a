"""The Rust crate, from the repository's URL: in a program, and in extensions that share a pool."""

import shutil
from pathlib import Path

import pytest
from using import ROOT, run

MANIFEST = """
[package]
name = "user"
edition = "2024"

[lib]
crate-type = ["cdylib"]

[dependencies]
treadle = {{ git = "{}" }}
"""

TWO_EXTENSIONS = """if True:
    import _ctypes, ctypes, os, sys, treadle
    first, second = map(ctypes.CDLL, sys.argv[2:])
    exec(sys.argv[1])
    assert second.count_in_a_loop() == first.count_in_a_loop() == 1000

    def loops(library):
        stats = (ctypes.c_uint64 * 11)(88)
        assert library.treadle_get_stats(stats) == 0
        return stats[1]

    print(loops(first), loops(second), treadle.stats().loops)
    _ctypes.dlclose(first._handle)
    assert second.count_in_a_loop() == 1000
    """


@pytest.fixture(scope="module")
def built(shared: Path, repository: Path) -> Path:
    project = Path(shutil.copytree(Path(__file__).with_name("crate"), shared / "crate"))
    (project / "Cargo.toml").write_text(MANIFEST.format(repository.as_uri()))
    shutil.copy(ROOT / "rust/examples/mandelbrot.rs", project / "src/main.rs")
    shutil.copy(ROOT / "Cargo.lock", project)  # For the versions of other crates.
    run("cargo", "build", cwd=project, CARGO_PROFILE_DEV_DEBUG="false")
    built = project / "target/debug"
    shutil.copy(built / "libuser.so", built / "libsecond.so")
    return built


def test_a_program_has_a_pool_of_its_own_unless_it_is_given_one(built: Path, python: Path) -> None:
    with_errors = ["sh", "-c", '"$@" 2>&1', "sh"]
    for launcher in ([], [python.with_name("treadle"), "run", "--summary", "--"]):
        words = [*with_errors, *launcher, built / "user"]
        output = run(*words, TREADLE_SUMMARY="1", OMP_NUM_THREADS="3")
        assert "Its area is about 1.6. Drawn with up to 3 threads." in output
        assert output.count("summary of") == 1 and ": 2 loops" in output


@pytest.mark.parametrize(
    ("way", "loops"),
    [
        ("pass", "2 0 0"),
        ("treadle.load()", "0 0 2"),
        ("treadle.activate()", "0 0 2"),
        ("", "0 0 2"),
    ],
)
def test_extensions_share_one_pool(built: Path, python: Path, way: str, loops: str) -> None:
    launcher = [] if way else [python.with_name("treadle"), "run", "--"]
    libraries = [built / "libuser.so", built / "libsecond.so"]
    assert run(*launcher, python, "-c", TWO_EXTENSIONS, way, *libraries).strip() == loops
