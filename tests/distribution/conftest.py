"""Everything starts from a git repository outside the checkout, and every path has a space."""

import os
from collections.abc import Iterator
from pathlib import Path

import pytest

pytest.register_assert_rewrite("using")

from using import ROOT, new_environment, pip_install, run  # noqa: E402

# Cargo goes by files' times, and scripts/test-packages has just built these very sources. With old
# times a clone reuses that build. A file that the clone lacks still fails it.
AGE_THE_FILES = """#!/bin/sh
find . -name .git -prune -o -exec touch --date=2020-01-01 {} +
"""


@pytest.fixture
def folder(tmp_path: Path) -> Path:
    (tmp_path / "a folder").mkdir()
    return tmp_path / "a folder"


@pytest.fixture(scope="session")
def shared(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return tmp_path_factory.mktemp("shared folder")


@pytest.fixture(scope="session")
def repository(shared: Path) -> Iterator[Path]:
    hook = shared / "hooks" / "post-checkout"
    hook.parent.mkdir()
    hook.write_text(AGE_THE_FILES)
    hook.chmod(0o755)
    (shared / "gitconfig").write_text(
        f'[core]\nhooksPath = "{hook.parent}"\n[user]\nname = test\nemail = test@example.invalid\n'
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GIT_CONFIG_GLOBAL", str(shared / "gitconfig"))
        patch.setenv("GIT_CONFIG_NOSYSTEM", "1")
        for name in ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE"):  # Set inside a user's hook.
            patch.delenv(name, raising=False)

        repository = shared / "repository"
        run("git", "init", "--initial-branch=main", repository)
        copy = 'source scripts/common.sh; source_files | tar --null -T - -c | tar -C "$1" -x'
        run("bash", "-c", copy, "copy", repository, cwd=ROOT)
        run("git", "add", "--all", cwd=repository)
        run("git", "commit", "--message=Treadle", cwd=repository)
        yield repository


@pytest.fixture(scope="session")
def packages(shared: Path, repository: Path) -> dict[str, Path]:
    """What scripts/package makes, by extension."""
    clone = shared / "clone"
    run("git", "clone", repository, clone)
    script = clone / "scripts" / "package"
    target = os.environ["MANYLINUX_TARGET"]
    made = run(script, "packages", cwd=shared, TREADLE_CARGO_TARGET_DIR=target).splitlines()
    assert run("git", "status", "--porcelain", cwd=clone) == ""
    run("rm", "-rf", clone)  # Nothing may depend on where it was built.
    return {Path(name).suffix: shared / name for name in made}


@pytest.fixture(scope="session")
def python(shared: Path, packages: dict[str, Path]) -> Path:
    """An interpreter that has the wheel."""
    python = new_environment(shared / "environment")
    pip_install(python, packages[".whl"])
    return python
