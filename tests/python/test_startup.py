"""The hooks that Python runs at start-up, and after an import."""

import subprocess

import pytest
from conftest import COMMAND, Programs

# Makes the program's folder a place for hooks, and adds one that waits for `wanted`.
WAIT = """
        import sys, _treadle_hooks
        from _treadle_hooks.imports import after_import
        _treadle_hooks.__path__.append(os.getcwd())
        after_import("wanted", "counting")
"""


@pytest.fixture
def hooked(on_treadle: Programs) -> Programs:
    (on_treadle.folder / "counting.py").write_text("def attach(module): module.hooked += 1")
    (on_treadle.folder / "wanted.py").write_text("hooked = 0")
    return on_treadle


def test_a_hook_runs_once_and_leaves_no_trace(hooked: Programs) -> None:
    hooked.run(
        f"""{WAIT}
        import importlib.machinery, importlib.util
        assert importlib.util.find_spec("wanted").loader.get_source("wanted") == "hooked = 0"
        assert "wanted" not in sys.modules and "_treadle_hooks.counting" not in sys.modules
        import wanted
        after_import("wanted", "counting")
        assert wanted.hooked == 1
        assert type(wanted.__loader__) is importlib.machinery.SourceFileLoader
        assert wanted.__spec__.loader is wanted.__loader__
        """
    )


def test_a_module_may_come_first(hooked: Programs) -> None:
    hooked.run(f"\n        import wanted{WAIT}\n        assert wanted.hooked == 1")


def test_a_hook_outlasts_a_failed_import(hooked: Programs) -> None:
    (hooked.folder / "wanted.py").write_text("import os; hooked = int(os.environ['READY'])")
    hooked.run(
        f"""{WAIT}
        try:
            import wanted
        except KeyError:
            os.environ["READY"] = "10"
        import wanted
        assert wanted.hooked == 11
        """
    )


def test_a_failing_hook_does_not_fail_the_import(hooked: Programs) -> None:
    (hooked.folder / "wanted.py").write_text("")
    finished = hooked.run(f"{WAIT}\n        import wanted")
    assert "treadle: the counting hook failed: AttributeError" in finished.stderr


def test_children_have_the_hooks(on_treadle: Programs) -> None:
    on_treadle.run(
        """
        import subprocess, sys
        child = "import sys; assert '_treadle_hooks' in sys.modules"
        subprocess.run([sys.executable, "-c", child], check=True)
        """
    )


@pytest.mark.parametrize("has_own", [False, True])
def test_python_starts_as_without_treadle(programs: Programs, has_own: bool) -> None:
    if has_own:
        (programs.folder / "sitecustomize.py").write_text("print('their own')")
    show = "import sys; print(sys.path, sys.modules.get('sitecustomize'))"
    stock, ours = (
        subprocess.run(
            [*launcher, programs.python, "-c", show],
            env=programs.environment | {"PYTHONPATH": str(programs.folder)},
            capture_output=True,
            text=True,
        )
        for launcher in ([], [COMMAND, "run"])
    )
    assert ("their own" in stock.stdout) == has_own
    assert (ours.stdout, ours.stderr) == (stock.stdout, "")
