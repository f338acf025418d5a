"""`--elastic`: each outermost call of a PyTorch module is an elastic scope.

PyTorch's global forward hooks would put every module on its slow path, and turn fused layers off.
"""

import functools
import sys
from types import ModuleType
from typing import Any

from . import elastic


def attach(torch: ModuleType) -> None:
    call, is_compiling = torch.nn.Module.__call__, torch.compiler.is_dynamo_compiling
    thread, begin, end = elastic.thread, elastic.begin, elastic.end

    def call_in_scope(self: object, /, *args: Any, **kwargs: Any) -> Any:  # noqa: ANN401
        if is_compiling() or thread.depth:
            return call(self, *args, **kwargs)
        begin()
        try:
            return call(self, *args, **kwargs)
        finally:
            end()

    torch.nn.Module.__call__ = functools.wraps(call)(call_in_scope)
    elastic.module_call = call_in_scope.__code__
    if eval_frame := sys.modules.get("torch._dynamo.eval_frame"):
        eval_frame.skip_code(elastic.module_call)  # Or else `elastic_dynamo` will.
