"""ONNX Runtime's InferenceSession, with a model's independent branches run side by side."""

try:
    from ._session import Choice, InferenceSession
except ModuleNotFoundError as error:
    error.msg += ": treadle.onnx needs the packages of Treadle's extra, treadle[onnx]"
    raise

__all__ = ["Choice", "InferenceSession"]
