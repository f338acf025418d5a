"""A model as pieces, each a stock session with one thread and a node of a Treadle graph."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import onnxruntime as ort

from ..graph import Graph
from ._partition import Operator, partition
from ._protos import GraphProto, ModelProto, NodeProto, TensorProto, ValueInfoProto
from ._screen import UnsplittableError
from ._survey import Feed, Survey, load


class Split:
    def __init__(self, survey: Survey, threads: int) -> None:
        whole = survey.model.graph
        weights = {tensor.name: tensor for tensor in whole.initializer}
        # Old models list their weights as inputs too.
        inputs = [value for value in whole.input if value.name not in weights]
        groups = _group(survey, threads)
        pieces = _cut(survey, inputs, [[whole.node[number] for number in each] for each in groups])

        self.graph, self._threads = Graph(), threads
        for group, (piece, names) in zip(groups, pieces, strict=True):
            reads, writes = ([value.name for value in each] for each in (piece.input, piece.output))
            # Python's wrapper would check each name again.
            run = _load(survey, piece, [weights[name] for name in names])._sess.run
            cost = sum(survey.costs[number] for number in group) / 1e6
            body = partial(_run_piece, run, reads, writes)
            self.graph.add(
                _label(len(self.graph), piece), body, reads=reads, writes=writes, cost=cost
            )

        self._outputs = dict.fromkeys(value.name for value in whole.output)
        self._inputs = {value.name for value in inputs}
        self._required = {
            value.name for value in inputs if not value.type.HasField("optional_type")
        }

    def accepts(self, output_names: object, feed: object) -> bool:
        """Whether a call is valid and of the usual form. The whole model answers any other."""
        names = () if output_names is None else output_names
        return (
            isinstance(names, list | tuple)
            and all(isinstance(name, str) and name in self._outputs for name in names)
            and isinstance(feed, dict)
            and self._required <= feed.keys() <= self._inputs
        )

    def run(
        self, output_names: Sequence[str] | None, feed: Feed, options: ort.RunOptions | None
    ) -> list[Any]:
        values = dict(feed)
        self.graph.run(values, options, max_in_flight=self._threads, on_caller=True)
        return [values[name] for name in output_names or self._outputs]


def _run_piece(
    run: Callable[..., list[Any]],
    reads: list[str],
    writes: list[str],
    values: dict[str, Any],
    options: ort.RunOptions | None,
) -> None:
    feed = {name: values[name] for name in reads if name in values}  # An input may be optional.
    values.update(zip(writes, run(writes, feed, options), strict=True))


def _group(survey: Survey, threads: int) -> list[list[int]]:
    """The numbers of each piece's nodes. A node that no output needs is in none."""
    nodes = survey.model.graph.node
    needed, live = {value.name for value in survey.model.graph.output}, []
    for number in reversed(range(len(nodes))):
        if needed.intersection(nodes[number].output):
            needed.update(filter(None, nodes[number].input))
            live.append(number)
    live.reverse()

    makers: dict[str, int] = {}
    operators: list[Operator] = []
    for number in live:
        made = [name for name in nodes[number].input if name in makers]
        tied = frozenset(makers[name] for name in made if name not in survey.types)
        makers |= dict.fromkeys(filter(None, nodes[number].output), len(operators))
        operators.append(
            Operator(survey.costs[number], frozenset(map(makers.__getitem__, made)), tied)
        )
    groups = partition(operators, threads) if operators else []
    if len(groups) < 2:
        raise UnsplittableError("the model has no independent branches that are worth a hand-over")
    return [[live[index] for index in group] for group in groups]


def _cut(
    survey: Survey, inputs: list[ValueInfoProto], groups: list[list[NodeProto]]
) -> list[tuple[GraphProto, list[str]]]:
    """Each piece's graph, and the names of the weights that it still lacks."""
    whole = survey.model.graph
    weights = {tensor.name for tensor in whole.initializer}
    declared = {value.name: value for value in inputs}
    outputs = {value.name: value for value in whole.output}
    made = [[name for node in nodes for name in node.output if name] for nodes in groups]
    taken = [
        {name for node in nodes for name in node.input if name}.difference(own)
        for nodes, own in zip(groups, made, strict=True)
    ]
    # The last piece checks the inputs that nothing reads, and gives the outputs that nothing makes.
    passed = [name for name in outputs if name in declared or name in weights]
    taken[-1] |= set(declared).difference(*taken).union(passed)
    made[-1] += passed
    wanted = set(outputs).union(*taken)

    pieces = []
    for nodes, reads, own in zip(groups, taken, made, strict=True):
        piece = GraphProto(node=nodes)
        for name in sorted(reads - weights):
            if name in declared:
                piece.input.append(declared[name])
            else:
                piece.input.add(name=name).type.tensor_type.elem_type = survey.types[name]
        writes = (name for name in own if name in wanted)
        piece.output.extend(outputs.get(name, ValueInfoProto(name=name)) for name in writes)
        pieces.append((piece, sorted(reads & weights)))
    return pieces


def _load(survey: Survey, graph: GraphProto, weights: list[TensorProto]) -> ort.InferenceSession:
    version = max(survey.model.ir_version, 4)  # Before that, weights had to be inputs.
    model = ModelProto(ir_version=version, opset_import=survey.model.opset_import, graph=graph)
    model.graph.name = "piece"
    model.graph.initializer.extend(weights)
    return load(model, survey.options, survey.folder)


def _label(number: int, piece: GraphProto) -> str:
    kinds = Counter(node.op_type for node in piece.node).most_common()
    return "\n".join([f"piece {number}", *(f"{count} {kind}" for kind, count in kinds)])
