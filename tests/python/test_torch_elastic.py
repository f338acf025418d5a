"""Elastic counts in unmodified PyTorch, which `scripts/test-python --torch` provides.

The ceiling is above the cores, so every scope lowers the count, whatever else the machine is doing.
"""

import os

import pytest
from conftest import Programs

pytestmark = pytest.mark.skipif("TORCH_PYTHON" not in os.environ, reason="needs --torch")

CEILING = len(os.sched_getaffinity(0)) + 1

MODEL = """
import hashlib, torch

class Net(torch.nn.Module):
    "It has work for oneDNN, MKL and ATen, and a sum whose bits depend on the count."

    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.conv, self.linear = torch.nn.Conv2d(8, 32, 3), torch.nn.Linear(62 * 62, 256)
        self.data = torch.randn(4, 8, 64, 64)

    @torch.no_grad()
    def forward(self):
        features = self.conv(self.data).flatten(2)
        values = self.linear(features), *(features.sin().mul(n).sum() for n in range(1, 9))
        bits = b"".join(value.numpy().tobytes() for value in values)
        return torch.get_num_threads(), hashlib.sha256(bits).hexdigest()

net = Net()
"""


@pytest.fixture(autouse=True)
def with_torch(programs: Programs) -> None:
    programs.python = os.environ["TORCH_PYTHON"]


def test_each_request_has_stocks_bits_at_its_count(programs: Programs) -> None:
    programs.prologue = MODEL
    stock = programs.run(
        f"""
        print(dict(torch.set_num_threads(n) or net() for n in range(1, {CEILING + 1})))
        with treadle.elastic():
            pass
        """
    )
    assert "elastic counts do not reach PyTorch" in stock.stderr
    programs.under_command("--elastic")
    programs.run(
        f"""
        import asyncio, multiprocessing

        stock = {stock.stdout.strip()}
        assert stock[1] != stock[2]
        torch.set_num_threads({CEILING})  # This gives MKL a count of its own.

        def serve(_=None):
            count, bits = net()
            assert bits == stock[count] and torch.get_num_threads() == {CEILING}
            return count

        async def serve_together():
            return await asyncio.gather(*(asyncio.to_thread(serve) for _ in range(16)))

        assert max(asyncio.run(serve_together())) < {CEILING}
        with probes.crowd():
            assert serve() == 1 and probes.teams_during(serve) == 0
            with multiprocessing.get_context("fork").Pool(2) as workers:
                assert max(workers.map(serve, range(4))) < {CEILING}
        assert probes.teams_during(net.forward) > 0
        torch.set_num_threads(1)
        assert net() == (1, stock[1])
        """
    )


def test_activate_leaves_pytorchs_own_tools_working(programs: Programs) -> None:
    programs.run(
        f"""
        treadle.activate(elastic=True)
        import pickle, torch, unittest

        torch.set_num_threads({CEILING})
        model, data = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.ReLU()), torch.ones(1, 4)
        with unittest.TestCase().assertRaises(RuntimeError):
            model(torch.ones(3))
        assert torch.get_num_threads() == {CEILING}
        for copy in (
            pickle.loads(pickle.dumps(model)),
            torch.fx.symbolic_trace(model),
            torch.export.export(model, (data,)).module(),
            torch.export.export(model, (data,), strict=True).module(),
        ):
            assert torch.equal(copy(data), model(data))

        # More kinds of module than Dynamo compiles one function for.
        graphs = []
        for number in range(10):
            exec(f"def forward(self, x): return self.inner(x) + {{number}}")
            module = type("Net", (torch.nn.Module,), {{"forward": forward}})()
            module.inner = model
            model.register_forward_hook(lambda *_: None)
            note = lambda graph, _: graphs.append(graph) or graph
            compiled = torch.compile(module, fullgraph=True, backend=note)
            assert torch.equal(compiled(data), module(data))
        assert len(graphs) == 10

        counts = []
        model.register_forward_hook(lambda *_: counts.append(torch.get_num_threads()))
        with probes.crowd():
            model(data)
        assert counts == [1]
        """
    )


def test_compiled_kernels_follow_without_compiling_again(programs: Programs) -> None:
    programs.under_command()
    programs.run(
        f"""
        import contextlib, torch

        class Inner(torch.nn.Module):
            def forward(self, x):
                return x.sin() * 2

        class Outer(torch.nn.Module):
            def forward(self, x):
                return inner(x)

        torch.set_num_threads({CEILING})
        data = torch.ones(1 << 20)
        for is_automatic, scope in (False, treadle.elastic), (True, contextlib.nullcontext):
            treadle.activate(elastic=is_automatic)
            torch.compiler.reset()
            inner = torch.compile(Inner(), fullgraph=True)
            with scope():
                expected = inner(data)
            torch.testing.assert_close(expected, data.sin() * 2)
            with torch.compiler.set_stance("fail_on_recompile"):
                with probes.crowd(), scope():
                    for model in (inner, Outer()):
                        assert probes.teams_during(lambda: model(data)) == 0
                        assert torch.equal(model(data), expected)
                assert torch.get_num_threads() == {CEILING}
                assert is_automatic or probes.teams_during(lambda: inner(data)) == 1
        """,
        TORCHINDUCTOR_CACHE_DIR=str(programs.folder / "inductor"),
        TORCHINDUCTOR_COMPILE_THREADS="1",
        ATEN_CPU_CAPABILITY="default",  # Or it builds a program for each instruction set first.
    )
