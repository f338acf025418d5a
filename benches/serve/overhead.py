"""What `treadle.elastic` and the hooks of `--elastic` cost, on one thread so that counts agree."""

import statistics
import timeit
from collections.abc import Callable

import treadle

treadle.activate(threads=1, elastic=True)

import torch  # noqa: E402
import workloads  # noqa: E402

PAIRS = 101
SECONDS = 0.01
HOOKED = torch.nn.Module.__call__


def empty_scope() -> None:
    with treadle.elastic():
        pass


def added_by_hooks(model: Callable[[], object]) -> float:
    """In microseconds."""
    repeats = max(1, int(SECONDS / min(timeit.repeat(model, number=1))))

    def micros(call: object) -> float:
        torch.nn.Module.__call__ = call
        return 1e6 * timeit.timeit(model, number=repeats) / repeats

    pairs = [(micros(HOOKED.__wrapped__), micros(HOOKED)) for _ in range(PAIRS)]
    return statistics.median(hooked - plain for plain, hooked in pairs)


def chain(modules: int) -> Callable[[], object]:
    model = torch.nn.Sequential(*(torch.nn.Identity() for _ in range(modules)))
    return lambda: model(None)


def main() -> None:
    scope = statistics.median(timeit.repeat(empty_scope, number=10_000, repeat=21)) * 100
    print(f"An empty scope: {scope:.2f} us")
    outermost, whole = (added_by_hooks(chain(modules)) for modules in (0, 100))
    inner = (whole - outermost) / 100
    print(f"The hooks: {outermost:.2f} us for the outermost module, {inner:.2f} for each inside it")
    calls: list[int] = []
    for name, model in workloads.pytorch().items():
        calls.clear()
        with torch.nn.modules.module.register_module_forward_pre_hook(lambda *_: calls.append(0)):
            model()
        plain = 1e6 * statistics.median(timeit.repeat(model, number=1, repeat=11))
        share = (outermost + inner * (len(calls) - 1)) / plain
        print(f"{name}: {len(calls)} module calls in {plain:.0f} us, so {share:.2%}")


if __name__ == "__main__":
    main()
