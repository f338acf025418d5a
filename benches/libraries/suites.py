"""The work that is timed. A suite imports its libraries late, once the runtime is chosen."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np

Cases = dict[str, Callable[[], object]]
IN_TURN, AT_ONCE = "the two in turn", "the two at once"
# How often a mixed case calls each of the pair.
CALLS = {IN_TURN: 1, AT_ONCE: 4}


def product(side: int) -> Callable[[], object]:
    import numpy as np

    a, b, c = np.random.default_rng(0).random((3, side, side))
    return lambda: np.matmul(a, b, out=c)


def openblas(_on_treadle: bool) -> Cases:
    import numpy as np

    a = np.random.default_rng(0).random((1000, 1000))
    small = a[:400, :400] @ a[:400, :400].T + np.eye(400)
    return {
        **{f"product, {side}": product(side) for side in (100, 350, 1000)},
        "matrix by vector, 1000": lambda: a @ a[0],
        "LU, 400": lambda: np.linalg.slogdet(small),
        "Cholesky, 400": lambda: np.linalg.cholesky(small),
    }


def tvm(on_treadle: bool) -> Cases:
    from block import Block
    from main import as_graph

    block = Block()
    graph = as_graph(block)
    operators = {operator.name: operator.run for operator in block.operators}
    return {
        **{f"operator {name}": operators[name] for name in ("5x5 reduce", "3x3")},
        "block in order": block.run_in_order,
        "block as a graph": (lambda: graph.run(on_caller=True))
        if on_treadle
        else block.run_in_order,
    }


def mixed(pair: Cases) -> Cases:
    """Each of the pair takes about a millisecond on two cores."""
    (first, second), beside = pair.values(), ThreadPoolExecutor(1)

    def repeat(case: Callable[[], object]) -> None:
        for _ in range(CALLS[AT_ONCE]):
            case()

    def at_once() -> None:
        other = beside.submit(repeat, second)
        repeat(first)
        other.result()

    return pair | {IN_TURN: lambda: (second(), first()), AT_ONCE: at_once}


def scikit_learn(_on_treadle: bool) -> Cases:
    import numpy as np
    from sklearn.cluster import KMeans

    points = np.random.default_rng(0).random((20_000, 16))
    model = KMeans(32, n_init=1, max_iter=2, random_state=0).fit(points)
    return mixed({"k-means": lambda: model.predict(points), "numpy product": product(350)})


def grid_search(_on_treadle: bool) -> Cases:
    """LightGBM takes every core in each of joblib's workers, unless it is given a count."""
    from lightgbm import LGBMClassifier
    from sklearn.datasets import make_classification
    from sklearn.model_selection import GridSearchCV

    data = make_classification(5000, 20, random_state=0)

    def search(workers: int | None, threads: int | None) -> Callable[[], object]:
        model = LGBMClassifier(n_estimators=20, n_jobs=threads, verbose=-1)
        grid = {"num_leaves": [15, 31], "learning_rate": [0.05, 0.1]}
        return lambda: GridSearchCV(model, grid, cv=3, n_jobs=workers).fit(*data)

    return {
        "n_jobs=-1": search(-1, None),
        "and one thread a model": search(-1, 1),
        "one model at a time": search(None, None),
    }


def beside_torch(name: str, case: Callable[[], object]) -> Cases:
    import torch

    image, weights = torch.rand(1, 64, 40, 40), torch.rand(64, 64, 3, 3)
    convolve = torch.nn.functional.conv2d
    return mixed({"PyTorch": lambda: convolve(image, weights, padding=1), name: case})


def torch(_on_treadle: bool) -> Cases:
    return beside_torch("numpy product", product(350))


def onnxruntime(_on_treadle: bool) -> Cases:
    import onnx_models
    import onnxruntime

    model = onnx_models.wide(1, 4, 512)
    session, feed = onnxruntime.InferenceSession(model.to_bytes()), model.feed(batch=96)
    return beside_torch("ONNX Runtime", lambda: session.run(None, feed))


def openvino(_on_treadle: bool) -> Cases:
    import onnx_models
    import openvino

    model, core = onnx_models.wide(1, 4, 512), openvino.Core()
    compiled = core.compile_model(
        core.read_model(model.to_bytes()), "CPU", {"INFERENCE_PRECISION_HINT": "f32"}
    )
    request, feed = compiled.create_infer_request(), model.feed(batch=96)
    return beside_torch("OpenVINO", lambda: request.infer(feed))


def photograph() -> "np.ndarray":
    import cv2
    import numpy as np

    noise = np.random.default_rng(0).integers(256, size=(45, 60, 3), dtype=np.uint8)
    return cv2.resize(noise, (960, 720), interpolation=cv2.INTER_CUBIC)


def opencv(_on_treadle: bool) -> Cases:
    import cv2

    image = photograph()
    blurred = image.copy()
    return beside_torch("OpenCV", lambda: cv2.GaussianBlur(image, (9, 9), 2, blurred))


def pipeline(_on_treadle: bool) -> Cases:
    """Image search: OpenCV decodes, ONNX Runtime runs ResNet-18, and PyTorch ranks a gallery."""
    import cv2
    import onnx_models
    import onnxruntime
    import torch

    file, gallery = cv2.imencode(".jpg", photograph())[1], torch.rand(2000, 1000)
    session = onnxruntime.InferenceSession(onnx_models.resnet18().to_bytes())

    def search() -> object:
        image = cv2.GaussianBlur(cv2.imdecode(file, cv2.IMREAD_COLOR), (9, 9), 2)
        batch = cv2.dnn.blobFromImage(image, 1 / 255, (224, 224), swapRB=True)
        features = torch.from_numpy(session.run(None, {"image": batch})[0])
        return torch.cosine_similarity(features, gallery).topk(5)

    return {"one image": search}


SUITES = {
    suite.__name__.replace("_", "-"): suite
    for suite in (
        *(openblas, tvm, scikit_learn, grid_search),
        *(torch, onnxruntime, opencv, openvino, pipeline),
    )
}
