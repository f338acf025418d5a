"""A split model gives what stock ONNX Runtime gives: outputs, descriptions and errors."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import onnx_models
import onnxruntime as ort
import pytest
from onnx import TensorProto, helper
from onnx_models import Builder, Model
from onnx_support import Pair, assert_same, fine_pieces, towers  # noqa: F401
from treadle.onnx import InferenceSession

pytestmark = pytest.mark.usefixtures("fine_pieces")


@pytest.mark.parametrize(
    ("build", "first", "later"),
    [
        (onnx_models.googlenet, {"batch": 1, "side": 64}, {"batch": 2, "side": 45}),
        (onnx_models.resnet18, {"batch": 1, "side": 32}, {"batch": 2, "side": 45}),
        (onnx_models.recommender, {}, {"batch": 3, "history": 20}),
        (onnx_models.transformer, {}, {"batch": 1, "length": 33}),
        (onnx_models.wide, {}, {"batch": 0}),
    ],
)
def test_models_at_two_shapes(
    build: Callable[[], Model], first: dict[str, int], later: dict[str, int]
) -> None:
    model = build()
    pair = Pair(model, model.feed(0, **first))
    pair.compare(None, model.feed(1, **later))
    ours, stock = (
        [(value.name, value.type, value.shape) for value in each.get_inputs() + each.get_outputs()]
        for each in (pair.ours, pair.stock)
    )
    assert ours == stock
    assert pair.ours.get_providers() == pair.stock.get_providers()


def test_random_graphs() -> None:
    reasons, options = [], ort.SessionOptions()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    for seed in range(30):
        model = onnx_models.random_graph(seed)
        stock = ort.InferenceSession(model.to_bytes(), options)
        ours = InferenceSession(model.to_bytes(), options, split=True)
        for batch in (4, 4, 1, 9):
            feed = model.feed(batch, batch=batch)
            assert_same(ours.run(None, feed), stock.run(None, feed))
        if not str(ours.choice).startswith("split"):
            reasons.append(str(ours.choice))
    assert all("no independent branches" in reason for reason in reasons), reasons
    assert len(reasons) <= 5


def test_clients_run_at_once_from_the_first_call() -> None:
    model = onnx_models.recommender(towers=3, width=32)
    stock = ort.InferenceSession(model.to_bytes())
    ours = InferenceSession(model.to_bytes(), split=True)
    feeds = [model.feed(seed, batch=1 + seed % 7) for seed in range(100)]
    with ThreadPoolExecutor(4) as clients:
        results = list(clients.map(lambda feed: ours.run(None, feed), feeds))
    assert str(ours.choice).startswith("split")
    assert_same(results, [stock.run(None, feed) for feed in feeds])


def test_any_outputs_in_any_order_also_inputs_and_weights() -> None:
    net, total = towers()
    inner = net.graph.node[1].output[0]
    model = net.finish(total, "x", "w0", inner, net.input("spare", [2]))
    model.proto.graph.output[1].CopyFrom(net.graph.input[0])
    model.proto.graph.output[4].CopyFrom(net.graph.input[1])
    pair = Pair(model)
    for names in ([], [inner], ["w0", total, "x"], [total, total], ["spare"]):
        pair.compare(names, model.feed(1))
    pair.ours.run(["w0"], model.feed())[0].fill(0)
    pair.compare(None, model.feed())


@pytest.mark.parametrize(
    "form", [lambda names: (name for name in names), iter, tuple, set, dict.fromkeys]
)
def test_names_in_other_forms(form: Callable[[list[str]], Any]) -> None:
    def outcome(session: ort.InferenceSession) -> object:
        try:
            return session.run(form([total]), model.feed())
        except TypeError:
            return TypeError

    net, total = towers()
    pair = Pair(model := net.finish(total, "w0"))
    for ours in (InferenceSession(model.to_bytes(), split=True), pair.ours):
        assert_same(outcome(ours), outcome(pair.stock))


def test_a_split_session_is_a_stock_one_in_all_else(monkeypatch: pytest.MonkeyPatch) -> None:
    net, total = towers()
    model = net.finish(total)
    helper.set_model_props(model.proto, {"character": "abc"})
    stock = ort.InferenceSession(model.to_bytes())
    expected = stock.run(None, model.feed())
    # The way to hand it to a library that makes its own sessions.
    monkeypatch.setattr(ort, "InferenceSession", InferenceSession)
    ours = ort.InferenceSession(model.to_bytes(), split=True)
    ours.run(None, model.feed())
    assert ours.choice.is_split and isinstance(ours, type(stock))
    assert set(dir(stock)) <= set(dir(ours))
    assert ours.get_modelmeta().custom_metadata_map == {"character": "abc"}
    assert ours.get_session_options().intra_op_num_threads == 0

    ours.set_providers(["CPUExecutionProvider"])
    binding = ours.io_binding()
    binding.bind_cpu_input("x", model.feed()["x"])
    binding.bind_output(total)
    ours.run_with_iobinding(binding)
    assert_same(binding.copy_outputs_to_cpu(), expected)
    assert ours.choice.is_split
    assert_same(ours.run(None, model.feed()), expected)


def test_inputs_in_other_forms() -> None:
    net, total = towers()
    pair = Pair(model := net.finish(total))
    x = model.feed()["x"]
    for form in (x.tolist(), np.asfortranarray(x), x[::2], ort.OrtValue.ortvalue_from_numpy(x)):
        pair.compare(None, {"x": form})


def test_strings_sequences_maps_and_optional_inputs() -> None:
    net, total = towers()
    floats = helper.make_tensor_type_proto(TensorProto.FLOAT, None)
    net.graph.input.extend(
        [
            helper.make_tensor_value_info("words", TensorProto.STRING, [None]),
            helper.make_value_info("list", helper.make_sequence_type_proto(floats)),
            helper.make_value_info("maybe", helper.make_optional_type_proto(floats)),
        ]
    )
    text = net.op("Cast", net.op("ArgMax", total), to=TensorProto.STRING)
    model = net.finish(
        net.op("Concat", net.op("Squeeze", text), "words", axis=0),
        net.op("Transpose", text),
        net.op("SequenceInsert", "list", total),
        net.op("ZipMap", total, domain="ai.onnx.ml", classlabels_int64s=list(range(32))),
        net.op("OptionalHasElement", "maybe"),
    )
    feed: dict[str, Any] = model.feed() | {"words": np.array(["é", ""], object)}
    feed["list"] = [feed["x"]]
    Pair(model, feed).compare(None, feed | {"maybe": feed["x"]})


def test_quantised_operators_stay_fused() -> None:
    net = Builder()
    scale, zero = net.constant(np.float32(0.05)), net.constant(np.uint8(128))

    def rounded(x: str) -> str:
        return net.op("DequantizeLinear", net.op("QuantizeLinear", x, scale, zero), scale, zero)

    x, ends = rounded(net.input("x", ["batch", 32])), []
    for _ in range(3):
        weight = net.constant(net.generator.integers(124, 132, (32, 32), np.uint8))
        ends.append(rounded(net.op("MatMul", x, net.op("DequantizeLinear", weight, scale, zero))))
    assert "QLinearMatMul" in Pair(net.finish(net.op("Sum", *ends))).ours.to_dot()


def test_an_old_model_that_lists_its_weights_as_inputs_and_names_no_node() -> None:
    net, total = towers()
    for weight in net.graph.initializer:
        net.graph.input.append(helper.make_tensor_value_info(weight.name, 1, weight.dims))
    for node in net.graph.node:
        node.name = ""
    model = net.finish(total)
    model.proto.ir_version, model.proto.opset_import[0].version = 3, 8
    Pair(model)


def test_session_options_reach_the_pieces_and_stay_as_they_were(tmp_path: Path) -> None:
    net = Builder()
    x, weight = net.input("x", ["batch", 32]), net.weight(32, 32)
    model = net.finish(*(net.op("MatMul", net.tower(x, 32), weight) for _ in range(2)))
    options, other = ort.SessionOptions(), ort.OrtValue.ortvalue_from_numpy(np.eye(32, dtype="f"))
    options.add_initializer(weight, other)
    options.add_free_dimension_override_by_name("batch", 8)
    options.optimized_model_filepath = str(saved := tmp_path / "saved.onnx")
    options.intra_op_num_threads, options.execution_mode = 2, ort.ExecutionMode.ORT_PARALLEL
    pair = Pair(model, options=options)
    assert "on 2 threads" in str(pair.ours.choice)
    assert (options.intra_op_num_threads, options.optimized_model_filepath) == (2, str(saved))
    assert len(ort.InferenceSession(saved).get_outputs()) == 2  # No piece was saved over it.
    with pytest.raises(Exception, match="invalid dimensions"):
        pair.ours.run(None, model.feed(batch=3))


def assert_same_error(call: Callable[[Any], object], ours: object, stock: object) -> None:
    with pytest.raises(Exception) as expected:  # noqa: B017
        call(stock)
    with pytest.raises(expected.type) as raised:
        call(ours)
    # pybind11 goes on to print the objects' addresses.
    assert str(raised.value).split("Invoked")[0] == str(expected.value).split("Invoked")[0]


def test_bad_input_gets_the_stock_error_before_and_after_the_choice() -> None:
    net, total = towers()
    model = net.finish(net.op("Gather", total, net.input("rows", [2], bound=4)), total)
    model.proto.graph.input.append(helper.make_tensor_value_info("spare", TensorProto.FLOAT, [1]))
    good = model.feed() | {"spare": np.ones(1, "f")}
    stop = ort.RunOptions()
    stop.terminate = True
    inner = net.graph.node[7].output[0]
    calls: list[tuple[Any, ...]] = [
        (None, {}),
        (None, model.feed()),
        (None, None),
        (None, good | {"stranger": good["x"]}),
        (None, good | {inner: good["x"]}),
        (None, good | {"w0": good["x"]}),
        (None, good | {"x": good["x"].astype("d")}),
        (None, good | {"x": good["x"][:, :3]}),
        (None, good | {"x": good["x"][0]}),
        (None, good | {"spare": good["x"]}),
        ([total], good | {"rows": np.array([0, 99])}),
        ([total, "stranger"], good),
        ([inner], good),
        (["x"], good),
        (total, good),
        (None, good, stop),
    ]
    pair, fresh = Pair(model, good), InferenceSession(model.to_bytes())
    for arguments in calls:
        for ours in (fresh, pair.ours):
            assert_same_error(lambda each, given=arguments: each.run(*given), ours, pair.stock)
    assert fresh.choice is None
    pair.compare(None, good)


def test_a_bad_file_gets_the_stock_error(tmp_path: Path) -> None:
    (junk := tmp_path / "junk.onnx").write_text("not a model")
    net, total = towers()
    unknown = net.finish(net.op("Unheard", total)).to_bytes()
    for bad in (junk, str(tmp_path / "absent.onnx"), tmp_path, b"", unknown[:99], unknown, 7):
        assert_same_error(
            lambda make, given=bad: make(given), InferenceSession, ort.InferenceSession
        )
    with pytest.raises(TypeError, match="split must be"):
        InferenceSession(junk, split="yes")
