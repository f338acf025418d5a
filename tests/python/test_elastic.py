"""treadle.elastic. test_torch_elastic.py has what it does to PyTorch."""

from collections.abc import AsyncIterator, Iterator

import pytest
import treadle
from conftest import Programs


def test_a_scope_caps_openmp_and_puts_it_back(on_treadle: Programs) -> None:
    on_treadle.run(
        """
        import pytest

        def members(_=None):
            "Its own words."
            return probes.region()[0]

        with probes.crowd():
            with pytest.raises(KeyError), treadle.elastic():
                with treadle.elastic():
                    assert members() == 1
                assert members() == 1 == treadle.info().threads
                raise KeyError
            assert members() == 3
            for decorated in (treadle.elastic(members), treadle.elastic()(members)):
                assert decorated(_=0) == 1 and decorated.__doc__ == "Its own words."
        assert members() == 3 == treadle.info().threads
        """
    )


def test_a_function_that_returns_before_its_work_is_refused() -> None:
    async def coroutine() -> None: ...

    def generator() -> Iterator[None]:
        yield

    async def stream() -> AsyncIterator[None]:
        yield

    for function in (coroutine, generator, stream):
        with pytest.raises(TypeError, match="returns before its work is done"):
            treadle.elastic(function)


def test_elastic_counts_need_openmp() -> None:
    with pytest.raises(ValueError, match="openmp"):
        treadle.activate(elastic=True, without="openmp")
