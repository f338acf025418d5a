"""Sentence embeddings behind FastAPI. It knows nothing of Treadle."""

import contextlib
import os
import threading
from collections.abc import AsyncIterator
from typing import Annotated

import torch
from fastapi import Body, FastAPI
from transformers import AutoModel, AutoTokenizer

request = threading.local()


def note_threads(*_: object) -> None:
    request.threads = torch.get_num_threads()


@contextlib.asynccontextmanager
async def load(app: FastAPI) -> AsyncIterator[None]:
    """In each worker, since libgomp hangs in the child of a process that has used it."""
    app.state.tokenizer = AutoTokenizer.from_pretrained(os.environ["MODEL"])
    app.state.model = AutoModel.from_pretrained(os.environ["MODEL"])
    app.state.model.register_forward_hook(note_threads)
    yield


app = FastAPI(lifespan=load)


@app.post("/embed")
def embed(text: Annotated[str, Body(embed=True)]) -> dict[str, int | list[float]]:
    with torch.inference_mode():
        tokens = app.state.tokenizer(text, return_tensors="pt")
        embedding = app.state.model(**tokens).last_hidden_state.mean(dim=1)[0]
    return {"embedding": embedding.tolist(), "threads": request.threads, "pid": os.getpid()}
