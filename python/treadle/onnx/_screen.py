"""Tells from a model's graph alone whether a split could be right, and whether it could pay."""

import math

from ._protos import GraphProto, ModelProto, TensorProto

_DOMAINS = {"", "ai.onnx", "ai.onnx.ml", "com.microsoft", "com.microsoft.nchwc"}
_RANDOM = ("Random", "Bernoulli", "Multinomial", "Sampling", "BiasDropout", "Bitmask")

# An operator's work is taken to be the number of weights that it reads, plus this.
_LEAST_WORK = 1 << 10
# ONNX Runtime shares a product with this many weights between threads, even for one row.
_LARGE_WORK = 1 << 17
# They read only a few of their weights.
_LOOK_UPS = ("Gather", "EmbedLayerNormalization", "QEmbedLayerNormalization")
# The estimate is rough, so these rule out only clear cases.
_LEAST_PARALLELISM = 1.25
_MOST_IN_LARGE_OPERATORS = 2 / 3


class UnsplittableError(Exception):
    """Why the model runs whole."""


def parse(source: bytes) -> ModelProto:
    if source[4:8] == b"ORTM":
        raise UnsplittableError("the model is in ORT format")
    model = ModelProto()
    model.ParseFromString(source)
    return model


def check_operators(model: ModelProto) -> None:
    domains = _DOMAINS | {function.domain for function in model.functions}
    for node in model.graph.node:
        if any(attribute.HasField("g") or attribute.graphs for attribute in node.attribute):
            raise UnsplittableError(f"the model has control flow ({node.op_type})")
        if node.domain not in domains:
            raise UnsplittableError(
                f"the model has a custom operator ({node.domain}.{node.op_type})"
            )
        if node.op_type.startswith(_RANDOM) or (node.op_type == "Dropout" and any(node.input[2:])):
            raise UnsplittableError(f"the model draws random numbers ({node.op_type})")


def check_weights(graph: GraphProto) -> None:
    tensors = [*graph.initializer, *(each.t for node in graph.node for each in node.attribute)]
    if any(tensor.data_location == TensorProto.EXTERNAL for tensor in tensors):
        raise UnsplittableError("the model has external data")
    if graph.sparse_initializer:
        raise UnsplittableError("the model has sparse initialisers")


def check_prospects(model: ModelProto) -> None:
    """A split gains only where independent operators are too small to share between threads."""
    if model.functions:  # Their calls hide the work.
        return
    graph = model.graph
    sizes = {tensor.name: math.prod(tensor.dims) for tensor in graph.initializer}
    # The most work on a path to each value that depends on the inputs' contents.
    paths = {value.name: 0 for value in graph.input if value.name not in sizes}
    works = []
    for node in graph.node:
        weights = [sizes.get(name, 0) for name in node.input]
        before = [paths[name] for name in node.input if name in paths]
        if before and node.op_type not in ("Shape", "Size"):
            works.append(_LEAST_WORK + (0 if node.op_type.startswith(_LOOK_UPS) else sum(weights)))
            paths |= dict.fromkeys(filter(None, node.output), max(before) + works[-1])
        else:  # A weight in another form, or a sum on shapes.
            weights += (math.prod(each.t.dims) for each in node.attribute)
            sizes |= dict.fromkeys(filter(None, node.output), max(weights, default=0))

    if sum(works) <= _LEAST_PARALLELISM * max(paths.values(), default=0):
        raise UnsplittableError("little of the model's work is in independent branches")
    if sum(work for work in works if work >= _LARGE_WORK) > _MOST_IN_LARGE_OPERATORS * sum(works):
        raise UnsplittableError("the model's operators are large enough to share between threads")
