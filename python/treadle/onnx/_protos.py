"""The onnx package's message classes, without the package, whose import can take a second."""

import importlib.machinery
import importlib.util
from types import ModuleType
from typing import TYPE_CHECKING

__all__ = ["GraphProto", "ModelProto", "NodeProto", "TensorProto", "ValueInfoProto"]


def _generated_module() -> ModuleType:
    """Protobuf gives the package these same classes, if the program imports it too."""
    package = importlib.util.find_spec("onnx")
    folders = package and package.submodule_search_locations
    spec = importlib.machinery.PathFinder.find_spec("onnx.onnx_ml_pb2", folders or [])
    if not spec or not spec.loader:
        raise ModuleNotFoundError("No module named 'onnx'", name="onnx")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


if TYPE_CHECKING:
    from onnx import GraphProto, ModelProto, NodeProto, TensorProto, ValueInfoProto
else:
    _module = _generated_module()
    GraphProto, ModelProto, NodeProto = _module.GraphProto, _module.ModelProto, _module.NodeProto
    TensorProto, ValueInfoProto = _module.TensorProto, _module.ValueInfoProto
