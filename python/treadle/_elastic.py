"""Elastic thread counts."""

import functools
import inspect
import threading
from collections.abc import Callable
from typing import ParamSpec, TypeVar, overload

from ._hooks import hook

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


class ElasticScope:
    """A context manager and a decorator, for any number of threads at once."""

    def __enter__(self) -> None:
        _begin()

    def __exit__(self, *error: object) -> None:
        _end()

    def __call__(self, function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
        lazy = inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction
        if any(is_lazy(function) for is_lazy in lazy):
            raise TypeError(
                f"{function!r} returns before its work is done. Put treadle.elastic on the plain "
                "function that runs the model."
            )

        @functools.wraps(function)
        def in_scope(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Result:
            with self:
                return function(*args, **kwargs)

        return in_scope


def _load_and_begin() -> None:
    global _begin, _end
    with _loading:  # A server's threads may come to their first scopes together.
        scope = hook("elastic")
    _end, _begin = scope.end, scope.begin
    _begin()


def _end_before_any_began() -> None:
    raise RuntimeError("no elastic scope is open")


_begin: Callable[[], None] = _load_and_begin
_end: Callable[[], None] = _end_before_any_began
_loading = threading.Lock()
_SCOPE = ElasticScope()


@overload
def elastic() -> ElasticScope: ...
@overload
def elastic(function: Callable[_Parameters, _Result], /) -> Callable[_Parameters, _Result]: ...
def elastic(function: Callable[..., object] | None = None, /) -> Callable[..., object]:
    """Gives the calling thread its fair share of the free cores, for one request.

    Use it in `with`, or as a decorator. It never raises a count. A count can change the last bits
    of a result.
    """
    return _SCOPE if function is None else _SCOPE(function)
