"""The pools that are sized or tamed, by either way in."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import COMMAND, HERE, Programs

SESSIONS = """
        import onnx_models, onnxruntime as ort, pytest, sys
        model = onnx_models.wide(1, 2, 512)
        SPIN, LIMIT = "session.intra_op.allow_spinning", "session.intra_op.spin_duration_us"

        def options_of(given=None, make=ort.InferenceSession):
            session = make(model.to_bytes(), sess_options=given)
            session.run(None, model.feed())
            return session.get_session_options()
"""


@pytest.fixture(params=["activate", "command"])
def plainly_on_treadle(request: pytest.FixtureRequest, programs: Programs) -> Programs:
    """Each way in, with no count."""
    if request.param == "activate":
        programs.prologue = "treadle.activate()"
    else:
        programs.under_command()
    return programs


@pytest.fixture
def under_a_quota(plainly_on_treadle: Programs) -> Programs:
    """Of one core, on a machine with more."""
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("it needs two CPUs")
    folder = plainly_on_treadle.folder
    files = {"proc/self/mountinfo": "", "sys/fs/cgroup/cpu.max": "100000 100000"}
    for cpu in range(2):
        files[f"sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list"] = str(cpu)
    for name, text in files.items():
        (file := folder / "container" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    library = folder / "container.so"
    subprocess.run(
        ["gcc", "-shared", "-fPIC", "-D_GNU_SOURCE", HERE / "container.c", "-o", library],
        check=True,
    )
    plainly_on_treadle.environment["LD_PRELOAD"] = str(library)
    return plainly_on_treadle


def test_sessions_follow_the_quota_unless_given_a_count(under_a_quota: Programs) -> None:
    under_a_quota.run(
        f"""{SESSIONS}
        class Theirs(ort.InferenceSession): ...

        assert options_of().intra_op_num_threads == 1
        assert options_of(ort.SessionOptions(), Theirs).intra_op_num_threads == 1
        given = ort.SessionOptions()
        given.intra_op_num_threads, given.execution_mode = 3, ort.ExecutionMode.ORT_PARALLEL
        options = options_of(given)
        assert (options.intra_op_num_threads, options.inter_op_num_threads) == (3, 1)
        os.environ["ORT_INTRA_OP_NUM_THREADS"] = "2"
        assert options_of().intra_op_num_threads == 2
        """
    )


def test_sessions_rest_unless_told_to_spin(plainly_on_treadle: Programs) -> None:
    plainly_on_treadle.run(
        f"""{SESSIONS}
        assert options_of().get_session_config_entry(LIMIT) == "30"
        given = ort.SessionOptions()
        given.add_session_config_entry(SPIN, "1")
        with pytest.raises(RuntimeError):
            options_of(given).get_session_config_entry(LIMIT)
        os.environ["TREADLE_WAIT_POLICY"] = "active"
        with pytest.raises(RuntimeError):
            options_of().get_session_config_entry(LIMIT)
        with pytest.raises(TypeError):
            options_of("not options")
        """
    )


def test_a_session_on_the_global_pool_is_left_alone(under_a_quota: Programs) -> None:
    finished = under_a_quota.run(
        f"""{SESSIONS}
        ort.capi._pybind_state.set_global_thread_pool_sizes(2, 1)
        given = ort.SessionOptions()
        given.use_per_session_threads = False
        assert options_of(given).intra_op_num_threads == 0
        """
    )
    assert finished.stderr == ""


def test_a_tamed_session_gives_stocks_bits_also_after_a_fork(plainly_on_treadle: Programs) -> None:
    plainly_on_treadle.run(
        f"""{SESSIONS}
        given = [ort.SessionOptions() for _ in range(2)]
        given[0].add_session_config_entry(SPIN, "1")
        given[0].intra_op_num_threads = given[1].intra_op_num_threads = 3
        stock, tamed = (ort.InferenceSession(model.to_bytes(), each) for each in given)
        expected = stock.run(None, model.feed())[0].tobytes()
        assert tamed.run(None, model.feed())[0].tobytes() == expected
        if (child := os.fork()) == 0:
            os._exit(tamed.run(None, model.feed())[0].tobytes() != expected)
        assert os.waitpid(child, 0)[1] == 0
        """
    )


def test_the_doctor_tells_whether_the_hook_ran(programs: Programs) -> None:
    def verdicts(*flags: str) -> set[tuple[str, str]]:
        command = [COMMAND, "doctor", "--json", programs.python, *flags, "-c", "import onnxruntime"]
        found = json.loads(subprocess.check_output(command))["command"]["libraries"]
        return {
            (each["runtime"], each["state"]) for each in found if "onnxruntime/" in each["path"]
        }

    assert verdicts() == {("ONNX Runtime", "tamed")}
    assert verdicts("-E") == {("ONNX Runtime", "left alone")}


def make_package(programs: Programs, name: str, source: str = "") -> None:
    (programs.folder / name).mkdir()
    (programs.folder / name / "__init__.py").write_text(source)


def test_an_untested_onnx_runtime_is_left_alone(plainly_on_treadle: Programs) -> None:
    source = "__version__ = '1.99.0'\nclass InferenceSession: ..."
    make_package(plainly_on_treadle, "onnxruntime", source)
    finished = plainly_on_treadle.run(
        """
        import onnxruntime
        assert "__init__" not in vars(onnxruntime.InferenceSession)
        """
    )
    assert finished.stderr == ""


@pytest.mark.parametrize(
    ("package", "variable"), [("jaxlib", "PJRT_NPROC"), ("tensorflow", "TF_NUM_INTRAOP_THREADS")]
)
def test_a_quota_sizes_the_pools_that_ignore_it(
    under_a_quota: Programs, package: str, variable: str
) -> None:
    make_package(under_a_quota, package)
    show = f"import {package}; print(os.environ.get({variable!r}), end='')"
    assert under_a_quota.run(show).stdout == "1"
    assert under_a_quota.run(show, **{variable: "5"}).stdout == "5"


def test_the_doctor_finds_tensorflow_whatever_its_path(
    programs: Programs, region_library: Path
) -> None:
    source = "import ctypes\nctypes.CDLL(__path__[0] + '/libtensorflow_framework.so')\n"
    make_package(programs, "tensorflow", f"{source}__path__.insert(0, __path__[0] + '/_api')")
    shutil.copy(region_library, programs.folder / "tensorflow" / "libtensorflow_framework.so")
    command = [COMMAND, "doctor", "--json", programs.python, "-c", "import tensorflow"]
    found = json.loads(subprocess.check_output(command, cwd=programs.folder))["command"][
        "libraries"
    ]
    [reason] = (each["reason"] for each in found if each["runtime"] == "TensorFlow")
    assert "usable cores" in reason


def test_a_count_sizes_other_pools_but_never_up_or_over_the_users(programs: Programs) -> None:
    programs.run(
        """
        treadle.activate(threads=1)
        assert (os.environ["RAYON_NUM_THREADS"], os.environ["POLARS_MAX_THREADS"]) == ("1", "5")
        treadle.activate(threads=treadle.info().usable_cores + 1)
        assert "RAYON_NUM_THREADS" not in os.environ and os.environ["POLARS_MAX_THREADS"] == "5"
        """,
        POLARS_MAX_THREADS="5",
        OMP_NUM_THREADS="5",
    )


def test_both_ways_in_set_the_same_variables(programs: Programs) -> None:
    show = "import json; print(json.dumps(dict(os.environ)))"
    counts = {f"{name}_NUM_THREADS": "5" for name in ("TREADLE", "MKL", "OPENBLAS", "GOTO", "TVM")}
    activated = json.loads(programs.run(f"treadle.activate(threads=1); {show}", **counts).stdout)
    programs.under_command("--threads", "1")
    launched = json.loads(programs.run(show, **counts).stdout)
    assert launched["RAYON_NUM_THREADS"] == "1" and not launched.keys() & counts.keys()
    assert activated == launched
