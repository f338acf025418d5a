"""Keeps elastic counts from making `torch.compile` compile again.

Dynamo guards its graphs on PyTorch's count. So inside compiled code the thread has its ceiling
back, and `elastic_inductor` lowers the count for each graph, once that has passed its guards.
"""

import os
import sys
from collections.abc import Callable
from types import ModuleType

import torch

from . import elastic

_set_count = elastic.openmp().omp_set_num_threads
_CPUS = os.cpu_count()


def attach(eval_frame: ModuleType) -> None:
    # A property also reaches what was compiled before the first scope.
    eval_frame._TorchDynamoContext.enter_exit_hooks = property(_hooks_with_ours, _set_hooks)
    if elastic.module_call:
        # As PyTorch's own is: all modules would share this frame's few compilations.
        eval_frame.skip_code(elastic.module_call)


def _set_hooks(context: object, hooks: list[object]) -> None:
    vars(context)["enter_exit_hooks"] = hooks


def _hooks_with_ours(context: object) -> list[object]:
    hooks: list[object] = vars(context)["enter_exit_hooks"]
    if _enter not in hooks:
        hooks.append(_enter)
    return hooks


def _enter() -> Callable[[], None]:
    thread = elastic.thread
    if not (thread.depth or elastic.module_call):
        return lambda: None
    elastic.begin()
    _leave_kernels_counts_open(thread.ceiling)
    count, outer = torch.get_num_threads(), thread.graph_count
    if count >= thread.ceiling:
        return elastic.end

    def leave() -> None:
        thread.graph_count = outer
        _set_count(count)
        elastic.end()

    thread.graph_count = count
    _set_count(thread.ceiling)
    return leave


def _leave_kernels_counts_open(ceiling: int) -> None:
    """Inductor writes the count into its kernels, unless that is the number of CPUs."""
    config = sys.modules.get("torch._inductor.config")
    if config and ceiling not in (1, _CPUS) and not config.cpp.dynamic_threads:
        config.cpp.dynamic_threads = True
