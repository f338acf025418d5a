"""What a user does with an installed Treadle. scripts/test-packages sets the variables."""

import os
import subprocess
import sys
from pathlib import Path

import tomllib

ROOT = Path(__file__).parents[2]
VERSION = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]["version"]
CARGO_TARGET = os.environ["CARGO_TARGET"]
PACKAGERS = Path(os.environ["PACKAGERS"], "bin")


def run(*command: str | Path, cwd: Path = Path("/"), **variables: str) -> str:
    """The command must succeed. Gives its standard output."""
    finished = subprocess.run(
        command, cwd=cwd, env=os.environ | variables, capture_output=True, text=True, timeout=1800
    )
    assert finished.returncode == 0, f"{command}\n{finished.stdout}{finished.stderr}"
    return finished.stdout


def new_environment(folder: Path) -> Path:
    """Gives the interpreter of a new virtual environment."""
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    return folder / "bin" / "python"


def pip_install(python: Path, *arguments: str | Path) -> None:
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", *arguments)


def prefix_of(python: Path) -> Path:
    return Path(run(python, "-c", "import treadle; print(treadle.cmake_prefix_path)").strip())


def build(source: Path, folder: Path, *options: str) -> None:
    # Lightly optimised, as compiling takes longer than running.
    speed = ["-DCMAKE_BUILD_TYPE=None", "-DCMAKE_CXX_FLAGS=-Og"]
    run("cmake", "-S", source, "-B", folder, *speed, *options)
    run("cmake", "--build", folder, "--parallel", str(len(os.sched_getaffinity(0))))


def check_mobilenet(program: Path, libraries: Path) -> None:
    """The program compares each layer with a reference, and fails on a difference."""
    assert f"libtreadle.so.0 => {libraries}/" in run("ldd", program)
    assert "Every layer matches" in run(program, "--quick", "--runtimes", "treadle")


def check_command(command: Path, libraries: Path) -> None:
    assert VERSION in run(command, "--version").split()
    maps = run(command, "run", "--", "cat", "/proc/self/maps").splitlines()
    files = {Path(line.split(maxsplit=5)[-1]) for line in maps}
    loaded = {file for file in files if file.match("lib*treadle*.so*")}
    assert {file.parent for file in loaded} == {libraries} and len(loaded) == 5, loaded


def check_installation(prefix: Path, command: Path, folder: Path) -> None:
    """The command works, and the main job builds in `folder` and runs."""
    check_command(command, prefix / "lib")
    build(ROOT / "c_examples" / "mobilenet", folder, f"-DCMAKE_PREFIX_PATH={prefix}")
    check_mobilenet(folder / "mobilenet", prefix / "lib")
