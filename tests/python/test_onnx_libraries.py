"""Under libraries that take or make sessions. `scripts/test-python --onnx-libraries` runs it."""

from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime as ort
import pytest
from onnx_support import assert_same, fine_pieces  # noqa: F401
from treadle.onnx import InferenceSession

rapidocr = pytest.importorskip("rapidocr", reason="needs --onnx-libraries")
pytestmark = pytest.mark.usefixtures("fine_pieces")

OCR_MODELS = {"Det": "PP-OCRv6_det_small", "Cls": "ch_ppocr_*_cls_*", "Rec": "PP-OCRv6_rec_small"}


@pytest.mark.parametrize("split", [None, True])
def test_rapidocr_makes_its_own_sessions(monkeypatch: pytest.MonkeyPatch, split: bool) -> None:
    import cv2
    from rapidocr.inference_engine.onnxruntime import main as engine

    image = np.full((120, 480, 3), 255, np.uint8)
    cv2.putText(image, "Treadle 2048", (20, 75), cv2.FONT_HERSHEY_SIMPLEX, 1.5, (0, 0, 0), 3)
    folder = Path(rapidocr.__file__).with_name("models")
    settings = {"Det.limit_side_len": 128} | {
        f"{step}.model_path": str(next(folder.glob(f"{name}.onnx")))
        for step, name in OCR_MODELS.items()
    }
    expected = rapidocr.RapidOCR(params=settings)(image)
    assert expected.txts == ("Treadle 2048",)

    monkeypatch.setattr(engine, "InferenceSession", partial(InferenceSession, split=split))
    reader = rapidocr.RapidOCR(params=settings)
    for _ in range(2):
        result = reader(image)
        assert (result.txts, result.scores) == (expected.txts, pytest.approx(expected.scores, 1e-4))
        np.testing.assert_array_equal(result.boxes, expected.boxes)
    steps = (reader.text_det, reader.text_cls, reader.text_rec)
    choices = [step.session.session.choice for step in steps]
    assert not any("failed" in choice.reason for choice in choices), choices
    assert not split or any(choice.is_split for choice in choices), choices


@pytest.mark.parametrize("use_io_binding", [False, True])
@pytest.mark.parametrize("split", [None, True])
def test_optimum_is_handed_a_session(split: bool, use_io_binding: bool) -> None:
    from huggingface_hub import hf_hub_download
    from optimum.onnxruntime import ORTModelForFeatureExtraction
    from transformers import AutoConfig, AutoTokenizer

    name = "Xenova/all-MiniLM-L6-v2"
    path, config = hf_hub_download(name, "onnx/model.onnx"), AutoConfig.from_pretrained(name)
    tokenise = partial(AutoTokenizer.from_pretrained(name), padding=True, return_tensors="pt")
    session = InferenceSession(path, split=split)
    assert split or session.choice, "the graph alone rules a split out"
    ours, stock = (
        ORTModelForFeatureExtraction(config=config, session=each, use_io_binding=use_io_binding)
        for each in (session, ort.InferenceSession(path))
    )
    for texts in (["One pool."], ["Two texts,", "of which this is the longer one."]):
        inputs = tokenise(texts)
        assert_same(*(model(**inputs).last_hidden_state.numpy() for model in (ours, stock)))
    assert use_io_binding or session.choice.is_split == bool(split), session.choice
