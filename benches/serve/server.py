"""app.py under uvicorn or gunicorn, on a loopback port of its own."""

import contextlib
import http.client
import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

# What follows `python -m`, and the number of workers.
KINDS = {
    "uvicorn": ("uvicorn app:app --fd {} --log-level warning", 1),
    "gunicorn": (
        "gunicorn app:app --bind fd://{} --log-level warning --preload --no-control-socket"
        " --workers 2 --worker-class uvicorn_worker.UvicornWorker --timeout 300",
        2,
    ),
}
PATIENCE_SECONDS = 300
SENTENCE = "A kernel that is cut for two threads costs more on one core than one cut for one. "
BODY = json.dumps({"text": SENTENCE * 7}).encode()


class Server:
    def __init__(self, port: int, workers: int) -> None:
        self.port, self.workers = port, workers

    def ask(self) -> dict[str, Any]:
        """On a new connection: kept ones would stay with a worker, however unevenly they fell."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, PATIENCE_SECONDS)
        with contextlib.closing(connection):
            connection.request("POST", "/embed", BODY, {"Content-Type": "application/json"})
            answer = connection.getresponse()
            if answer.status != http.HTTPStatus.OK:
                raise RuntimeError(f"the server answered {answer.status} {answer.reason}")
            return json.load(answer)

    def await_workers(self) -> None:
        pids, end = set(), time.monotonic() + PATIENCE_SECONDS
        while len(pids) < self.workers:
            if time.monotonic() > end:
                raise TimeoutError(f"only {len(pids)} of {self.workers} workers answer")
            pids.add(self.ask()["pid"])


@contextlib.contextmanager
def running(kind: str, launcher: list[str], variables: dict[str, str]) -> Iterator[Server]:
    line, workers = KINDS[kind]
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        port, descriptor = listener.getsockname()[1], listener.fileno()
        process = subprocess.Popen(
            [*launcher, sys.executable, "-m", *line.format(descriptor).split()],
            cwd=Path(__file__).parent,
            env=os.environ | variables,
            pass_fds=[descriptor],
        )
    try:
        yield Server(port, workers)
    finally:
        process.terminate()
        process.wait()
