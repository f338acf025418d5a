"""Asks ONNX Runtime what it makes of a model: the optimised graph, and each operator's time.

Cutting that graph, rather than the original, keeps every fusion and layout that the whole model
gets. So the pieces run the same kernels, also where a quantised fusion changes the result.

Its weights are saved in a file of their own. Every session here maps that file, so however many
there are, they hold the weights once.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import onnxruntime as ort
from onnxruntime import InferenceSession  # By name, as a program may put ours in its place.

from ._protos import ModelProto, TensorProto
from ._screen import check_operators, parse

Feed = Mapping[str, Any]

# What ONNX Runtime and numpy hand each other without a copy.
_NUMPY_TYPES = {
    TensorProto.FLOAT: "float32",
    TensorProto.DOUBLE: "float64",
    TensorProto.FLOAT16: "float16",
    TensorProto.BOOL: "bool",
    **{
        TensorProto.DataType.Value(name.upper()): name
        for bits in (8, 16, 32, 64)
        for name in (f"int{bits}", f"uint{bits}")
    },
}
_TYPES_BY_NAME = {TensorProto.DataType.Name(kind).lower(): kind for kind in _NUMPY_TYPES}
_PROFILED_RUNS = 3
_ERRORS_ONLY = 3
_WEIGHTS_FILE = "session.optimized_model_external_initializers_file_name"


class Survey(NamedTuple):
    model: ModelProto
    # Each node's time in microseconds.
    costs: list[float]
    # The element type of each value that may pass between pieces.
    types: dict[str, int]
    # Options that load part of `model` as it is, for one thread.
    options: ort.SessionOptions
    # Where the weights are.
    folder: Path


def load(model: ModelProto, options: ort.SessionOptions, folder: Path) -> InferenceSession:
    (path := folder / "part.onnx").write_bytes(model.SerializeToString())
    return _session(path, options)


def _session(path: Path, options: ort.SessionOptions, **keywords: object) -> InferenceSession:
    keywords |= {"enable_fallback": 0, "read_config_from_model": 0}
    return InferenceSession(path, options, ["CPUExecutionProvider"], **keywords)


def survey(source: Path, options: ort.SessionOptions, feed: Feed, **keywords: object) -> Survey:
    """Writes beside `source`. `options` is a copy of the whole model's, which this changes."""
    folder = source.parent
    options.intra_op_num_threads = 1
    options.execution_mode = ort.ExecutionMode.ORT_SEQUENTIAL
    options.log_severity_level = _ERRORS_ONLY  # The whole model has given its warnings.
    options.optimized_model_filepath = str(optimised := folder / "optimised.onnx")
    options.add_session_config_entry(_WEIGHTS_FILE, "weights")
    options = _session(source, options, **keywords).get_session_options()
    model = parse(optimised.read_bytes())
    check_operators(model)
    options.optimized_model_filepath = ""
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.enable_profiling, options.profile_file_prefix = True, str(folder / "profile")
    events = _profile(model, options, feed, folder)
    options.enable_profiling = False

    costs, types = [], {}
    for number, node in enumerate(model.graph.node):
        runs = events.get(f"{number}_kernel_time", [])
        costs.append(max(1.0, min((run["dur"] for run in runs), default=0)))
        outputs = [name for name in node.output if name]
        tensors = runs[0]["args"]["output_type_shape"] if runs else []
        if len(tensors) == len(outputs):  # The profile leaves out what is not a tensor.
            for name, [kind] in zip(outputs, tensors, strict=True):
                if kind in _TYPES_BY_NAME:
                    types[name] = _TYPES_BY_NAME[kind]
    return Survey(model, costs, types, options, folder)


def _profile(
    model: ModelProto, options: ort.SessionOptions, feed: Feed, folder: Path
) -> dict[str, list[Any]]:
    """The events by name. Nodes go by their numbers there, since they need have no names."""
    names = [node.name for node in model.graph.node]
    for number, node in enumerate(model.graph.node):
        node.name = str(number)
    session = load(model, options, folder)
    for node, name in zip(model.graph.node, names, strict=True):
        node.name = name
    try:
        for _ in range(_PROFILED_RUNS):
            session.run(None, feed)
    finally:
        profile = Path(session.end_profiling())
    events: dict[str, list[Any]] = {}
    for event in json.loads(profile.read_bytes()):
        events.setdefault(event["name"], []).append(event)
    return events
