"""Runs Inductor's graphs at the elastic count, which `elastic_dynamo` hides from their guards."""

import functools
from types import ModuleType

from . import elastic


def attach(output_code: ModuleType) -> None:
    call, thread = output_code.CompiledFxGraph.__call__, elastic.thread
    set_count = elastic.openmp().omp_set_num_threads

    @functools.wraps(call)
    def call_at_count(self: object, inputs: object) -> object:
        if not thread.graph_count:
            return call(self, inputs)
        set_count(thread.graph_count)
        try:
            return call(self, inputs)
        finally:
            set_count(thread.ceiling)

    output_code.CompiledFxGraph.__call__ = call_at_count
