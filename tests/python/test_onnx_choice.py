"""Which way a session chooses to run, what it says of that, and what it frees."""

import gc
import os
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx_models
import onnxruntime as ort
import pytest
from onnx import TensorProto, helper
from onnx_models import Builder, Model
from onnx_support import Pair, assert_same, fine_pieces, towers  # noqa: F401
from treadle.onnx import InferenceSession, _split, _trial
from treadle.onnx._screen import check_operators

pytestmark = pytest.mark.usefixtures("fine_pieces")


@pytest.fixture
def model() -> Model:
    net, total = towers()
    return net.finish(total)


def assert_runs_whole(
    source: bytes | Path,
    feed: dict[str, Any],
    reason: str,
    options: ort.SessionOptions | None = None,
) -> None:
    stock, ours = (
        ort.InferenceSession(source, options),
        InferenceSession(source, options, split=True),
    )
    for _ in range(2):
        assert_same(ours.run(None, feed), stock.run(None, feed))
    assert str(ours.choice).startswith("whole")
    assert reason in str(ours.choice)
    assert "whole: " in ours.to_dot()


@pytest.mark.parametrize(("seconds", "is_split"), [(0.5, True), (0.97, False), (2, False)])
def test_it_keeps_a_clear_winner_and_frees_a_split_that_lost(
    model: Model, monkeypatch: pytest.MonkeyPatch, seconds: float, is_split: bool
) -> None:
    runners = []

    def race(*ways: partial[Any]) -> tuple[float, float]:
        runners.extend(weakref.ref(way.func.__self__) for way in ways)
        return seconds, 1

    monkeypatch.setattr(_trial, "race", race)
    gc.disable()
    try:
        ours = InferenceSession(model.to_bytes())
        inputs = ours.get_inputs()
        assert ours.choice is None
        first = ours.run(None, model.feed())
        assert [runner() is not None for runner in runners] == [is_split, True]
    finally:
        gc.enable()
    choice = ours.choice
    assert (choice.is_split, choice.split_seconds, choice.whole_seconds) == (is_split, seconds, 1)
    assert "3 pieces" in choice.reason
    assert "n0 -> n2" in ours.to_dot()
    assert_same(ours.run(None, {inputs[0].name: model.feed()["x"]}), first)


def test_the_race_times_each_way(monkeypatch: pytest.MonkeyPatch) -> None:
    clock = [0.0]

    def taking(seconds: float) -> Callable[[], None]:
        return lambda: clock.append(clock[-1] + seconds)

    monkeypatch.setattr(_trial.time, "perf_counter", lambda: clock[-1])
    assert _trial.race(taking(0.002), taking(0.003)) == pytest.approx((0.002, 0.003))


def test_a_real_trial_outlives_the_file_and_leaves_none(
    model: Model, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    (path := tmp_path / "my modèl.onnx").write_bytes(model.to_bytes())
    ours = InferenceSession(path, None, [("CPUExecutionProvider", {})])
    path.unlink()
    ours.run(None, model.feed())
    assert ours.choice.split_seconds > 0 and ours.choice.whole_seconds > 0
    assert os.listdir(tmp_path) == []


def test_pieces_share_weights_and_tensors(monkeypatch: pytest.MonkeyPatch) -> None:
    net, places, run_piece = Builder(), [], _split._run_piece

    def watched(run: Callable[..., list[Any]], *arguments: object) -> None:
        def noted(names: list[str], feed: dict[str, Any], options: None) -> list[Any]:
            outputs = run(names, feed, options)
            assert not any(each.flags.owndata for each in outputs)  # It is ONNX Runtime's memory.
            places.append([{each.ctypes.data for each in way} for way in (feed.values(), outputs)])
            return outputs

        run_piece(noted, *arguments)

    monkeypatch.setattr(_split, "_run_piece", watched)
    table = net.weight(100, 32)
    rows = (net.op("Gather", table, net.input(name, [8], bound=100)) for name in "ab")
    model = net.finish(net.op("Add", *(net.tower(each, 32) for each in rows)))
    ours = Pair(model).ours
    places.clear()
    ours.run(None, model.feed())
    assert places[2][0] == places[0][1] | places[1][1]
    # Both pieces map the table from one file, which has been deleted.
    mappings = [line.split() for line in Path("/proc/self/maps").read_text().splitlines()]
    tables = [fields[2:5] for fields in mappings if fields[-2].endswith("/weights")]
    assert max(map(tables.count, tables)) == 2


def control_flow(net: Builder, total: str) -> str:
    def branch(operator: str) -> onnx.GraphProto:
        result = helper.make_tensor_value_info(operator, TensorProto.FLOAT, None)
        return helper.make_graph(
            [helper.make_node(operator, [total], [operator])], "b", [], [result]
        )

    condition = net.op("Cast", net.op("ReduceMax", total, keepdims=0), to=TensorProto.BOOL)
    return net.op("If", condition, then_branch=branch("Neg"), else_branch=branch("Abs"))


def random_numbers(net: Builder, total: str) -> str:
    return net.op("RandomUniformLike", total, seed=1.0)


def overridable(net: Builder, total: str) -> str:
    net.input("w0", [32, 32])
    return total


@pytest.mark.parametrize(
    ("finish", "reason"),
    [
        (control_flow, "control flow (If)"),
        (random_numbers, "random numbers"),
        (overridable, "override initialisers, such as 'w0'"),
    ],
)
def test_models_that_run_whole(finish: Callable[[Builder, str], str], reason: str) -> None:
    net, total = towers()
    model = net.finish(finish(net, total))
    assert_runs_whole(model.to_bytes(), model.feed(), reason)


def test_a_chain_runs_whole() -> None:
    net = Builder()
    model = net.finish(net.tower(net.input("x", [8, 32]), 32))
    assert_runs_whole(model.to_bytes(), model.feed(), "no independent branches")


@pytest.mark.parametrize(
    ("build", "reason"),
    [
        (partial(onnx_models.transformer, width=384), "little of the model's work"),
        (onnx_models.resnet18, "little of the model's work"),
        (partial(onnx_models.wide, 2, 2, 512), "large enough to share"),
        (onnx_models.wide, None),
        (onnx_models.recommender, None),
    ],
)
def test_the_graph_tells_when_a_trial_is_futile(
    build: Callable[[], Model], reason: str | None
) -> None:
    choice = InferenceSession(build().to_bytes()).choice
    assert choice is None if reason is None else reason in choice.reason and not choice.is_split


def test_local_functions_are_split_unless_they_hide_an_obstacle() -> None:
    def with_function(operator: str, **attributes: float) -> Model:
        net, total = towers()
        model = net.finish(net.op("Mine", total, domain="mine"))
        body = [helper.make_node(operator, ["a"], ["b"], **attributes)]
        opsets = model.proto.opset_import[:1]
        model.proto.functions.append(
            helper.make_function("mine", "Mine", ["a"], ["b"], body, opsets)
        )
        return model

    Pair(with_function("Neg"))
    hidden = with_function("RandomNormalLike", seed=1.0)
    assert_runs_whole(hidden.to_bytes(), hidden.feed(), "random numbers")


def test_a_custom_operator_is_an_obstacle() -> None:
    net, total = towers()
    with pytest.raises(_split.UnsplittableError, match=r"custom operator \(mine.Op\)"):
        check_operators(net.finish(net.op("Op", total, domain="mine")).proto)


def test_external_data_and_ort_format_run_whole(model: Model, tmp_path: Path) -> None:
    options = ort.SessionOptions()
    options.optimized_model_filepath = str(tmp_path / "model.ort")
    ort.InferenceSession(model.to_bytes(), options)
    assert_runs_whole(tmp_path / "model.ort", model.feed(), "ORT format")
    onnx.save(model.proto, tmp_path / "model.onnx", save_as_external_data=True)
    assert_runs_whole(tmp_path / "model.onnx", model.feed(), "external data")


@pytest.mark.parametrize(
    ("option", "reason"),
    [
        ("intra_op_num_threads", "only one thread"),
        ("enable_profiling", "enable_profiling"),
        ("use_deterministic_compute", "use_deterministic_compute"),
    ],
)
def test_options_that_keep_it_whole(model: Model, tmp_path: Path, option: str, reason: str) -> None:
    options = ort.SessionOptions()
    options.profile_file_prefix = str(tmp_path / "profile")
    setattr(options, option, True)
    assert_runs_whole(model.to_bytes(), model.feed(), reason, options)


def test_split_false_chooses_at_once(model: Model) -> None:
    assert str(InferenceSession(model.to_bytes(), split=False).choice).startswith("whole: split=")


def test_a_split_that_fails_or_differs_is_dropped(
    model: Model, monkeypatch: pytest.MonkeyPatch, tmp_path: Path
) -> None:
    run = _split.Split.run
    monkeypatch.setattr(_split.Split, "run", lambda *given: [run(*given)[0] * np.float32(1.01)])
    assert_runs_whole(model.to_bytes(), model.feed(), "outputs differ")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    assert_runs_whole(model.to_bytes(), model.feed(), "FileNotFoundError")


def test_ctrl_c_in_the_trial_leaves_the_choice_to_the_next_run(
    model: Model, monkeypatch: pytest.MonkeyPatch
) -> None:
    def interrupted(*_: object) -> None:
        monkeypatch.setattr(_trial, "race", lambda *_: (1, 2))
        raise KeyboardInterrupt

    monkeypatch.setattr(_trial, "race", interrupted)
    ours = InferenceSession(model.to_bytes())
    with pytest.raises(KeyboardInterrupt):
        ours.run(None, model.feed())
    assert ours.choice is None
    ours.run(None, model.feed())
    assert ours.choice.is_split


def test_a_forked_child_runs_a_session_from_before_or_after_the_choice() -> None:
    program = """if True:
        import os, onnx_models, onnxruntime, treadle.onnx
        model, options = onnx_models.wide(2), onnxruntime.SessionOptions()
        options.intra_op_num_threads = 2
        session = treadle.onnx.InferenceSession(model.to_bytes(), options, split=True)
        for _ in range(2):
            if (child := os.fork()) != 0:
                os.waitpid(child, 0)
            session.run(None, model.feed(batch=64))
            print(session.choice.is_split, session.run(None, model.feed())[0].sum(), flush=True)
            if child == 0:
                os._exit(0)
    """
    path = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    environment = os.environ | {"PYTHONPATH": path, "TREADLE_NUM_THREADS": "2"}
    command = [sys.executable, "-c", program]
    lines = subprocess.check_output(command, env=environment, text=True, timeout=120).splitlines()
    assert lines == [lines[0]] * 4
    assert lines[0].startswith("True")


def test_the_slow_onnx_package_is_not_imported_and_still_works() -> None:
    program = """if True:
        import pickle, sys, treadle.onnx
        assert "onnx" not in sys.modules
        import onnx
        model = onnx.helper.make_model(onnx.helper.make_graph([], "empty", [], []))
        assert pickle.loads(pickle.dumps(model)) == model
        assert isinstance(model, treadle.onnx._protos.ModelProto)
    """
    subprocess.run([sys.executable, "-c", program], check=True)
