"""The session that users see, and its choice between the split and the whole model."""

import contextlib
import ctypes
import os
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import onnxruntime as ort

from .._library import core
from ..graph import Graph
from . import _trial
from ._screen import UnsplittableError, check_operators, check_prospects, check_weights, parse
from ._split import Split
from ._survey import Feed, survey

# The second is in some builds' default list, and takes only its own custom operators.
_CPU_PROVIDERS = {"CPUExecutionProvider", "AzureExecutionProvider"}


@dataclass(frozen=True)
class Choice:
    """How a session runs, and why. The times are per run, if the two ways were timed."""

    is_split: bool
    reason: str
    split_seconds: float | None = None
    whole_seconds: float | None = None

    def __str__(self) -> str:
        return f"{'split' if self.is_split else 'whole'}: {self.reason}"


class InferenceSession(ort.InferenceSession):  # type: ignore[misc]
    """An onnxruntime.InferenceSession whose `run` may use a split of the model.

    Unless the graph shows that to be futile, the first run that succeeds also splits the model,
    times both ways and keeps the faster, while other runs wait. `split=True` keeps a split without
    timing it, and `split=False` makes none.
    """

    def __init__(
        self,
        path_or_bytes: str | bytes | os.PathLike[str],
        sess_options: ort.SessionOptions | None = None,
        providers: Sequence[str | tuple[str, dict[Any, Any]]] | None = None,
        provider_options: Sequence[dict[Any, Any]] | None = None,
        *,
        split: bool | None = None,
        **kwargs: object,
    ) -> None:
        if not isinstance(split, bool | None):
            raise TypeError(f"split must be True, False or None, not {split!r}")
        if isinstance(names := kwargs.get("disabled_optimizers"), Iterator):
            kwargs["disabled_optimizers"] = set(names)  # They are needed twice.
        self._keywords, self._is_forced = kwargs, bool(split)
        self._locks: dict[int, threading.Lock] = {}  # By process, so that no fork strands one.
        self._choice: Choice | None = None
        self._split: Split | None = None
        self._source, self._drawing = b"", ""
        # Now, as the file may be gone by the first run. And first, so that the copies that this
        # makes are freed before ONNX Runtime makes its own.
        try:
            self._source = _screened(path_or_bytes, split)
        except Exception as error:
            self._choice = _refusal(error)
        super().__init__(path_or_bytes, sess_options, providers, provider_options, **kwargs)
        self._keep_whole_if_needed()

    @property
    def choice(self) -> Choice | None:
        """None until it has been made."""
        return self._choice

    def set_providers(
        self,
        providers: Sequence[str | tuple[str, dict[Any, Any]]] | None = None,
        provider_options: Sequence[dict[Any, Any]] | None = None,
    ) -> None:
        super().set_providers(providers, provider_options)
        self._keep_whole_if_needed()

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Feed,
        run_options: ort.RunOptions | None = None,
    ) -> list[Any]:
        """The named outputs, or all of them."""
        whole: Callable[..., list[Any]] = super().run
        if self._choice is None:
            with self._locks.setdefault(os.getpid(), threading.Lock()):
                if self._choice is None:
                    outputs = whole(output_names, input_feed, run_options)
                    self._choose(input_feed)
                    return outputs
        if (split := self._split) and split.accepts(output_names, input_feed):
            return split.run(output_names, input_feed, run_options)
        return whole(output_names, input_feed, run_options)

    def to_dot(self) -> str:
        """The split in Graphviz's DOT language, also one that lost. Without one, a single node."""
        if self._split:
            return self._split.graph.to_dot()
        whole = Graph()
        whole.add(str(self._choice or "not run yet"), self.run)
        return self._drawing or whole.to_dot()

    def _keep_whole_if_needed(self) -> None:
        try:
            _check_session(self)
        except UnsplittableError as error:
            self._choice, self._split, self._source = _refusal(error), None, b""

    def _choose(self, feed: Feed) -> None:
        try:
            self._choice = self._try_split(feed)
        except Exception as error:
            self._choice = _refusal(error)
        self._source = b""
        # glibc keeps what the trial freed unless it is asked.
        if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
            trim(0)

    def _try_split(self, feed: Feed) -> Choice:
        options = self._sess.session_options  # A new copy.
        threads = core().treadle_get_num_threads()
        if options.intra_op_num_threads > 0:
            threads = min(threads, options.intra_op_num_threads)
        if threads == 1:
            raise UnsplittableError("only one thread is allowed")
        with self._source_as_file() as source:
            split = Split(survey(source, options, feed, **self._keywords), threads)
            ways = [partial(run, None, feed, None) for run in (split.run, super().run)]
            if not _trial.agree(*(way() for way in ways)):
                raise UnsplittableError("the split's outputs differ from the whole model's")
            times = None if self._is_forced else _trial.race(*ways)

        pieces = f"{len(split.graph)} pieces on {threads} threads"
        choice = Choice(True, f"split=True was given; {pieces}")
        if times:
            ours, theirs = times
            reason = f"{pieces} take {ours * 1e3:.3g} ms, and the whole model {theirs * 1e3:.3g} ms"
            choice = Choice(ours * _trial.MARGIN < theirs, reason, ours, theirs)
        if choice.is_split:
            self._split = split
        else:
            self._drawing = split.graph.to_dot()
        return choice

    @contextlib.contextmanager
    def _source_as_file(self) -> Iterator[Path]:
        """Moves the model out of memory, to a temporary folder."""
        with tempfile.TemporaryDirectory(prefix="treadle-") as folder:
            (path := Path(folder, "source.onnx")).write_bytes(self._source)
            try:
                self._source = b""
                yield path
            except (KeyboardInterrupt, SystemExit):  # The next run will try again.
                self._source = path.read_bytes()
                raise


def _screened(model: str | bytes | os.PathLike[str], split: bool | None) -> bytes:
    """The model's bytes, if a split is worth trying."""
    if split is False:
        raise UnsplittableError("split=False was given")
    if not isinstance(model, bytes) and not Path(model).is_file():  # A pipe can be read only once.
        raise UnsplittableError("the model is not in a regular file")
    source = model if isinstance(model, bytes) else Path(model).read_bytes()
    parsed = parse(source)
    check_operators(parsed)
    check_weights(parsed.graph)
    if split is None:
        check_prospects(parsed)
    return source


def _check_session(whole: ort.InferenceSession) -> None:
    options = whole.get_session_options()
    if others := [name for name in whole.get_providers() if name not in _CPU_PROVIDERS]:
        raise UnsplittableError(f"the session uses {others[0]}")
    for option in ("enable_profiling", "use_deterministic_compute"):
        if getattr(options, option):
            raise UnsplittableError(f"{option} is set")
    # Run options can override them too, with an adapter that Python cannot see or divide.
    if names := [value.name for value in whole.get_overridable_initializers()]:
        raise UnsplittableError(f"a run may override initialisers, such as {names[0]!r}")


def _refusal(error: Exception) -> Choice:
    """Stock ONNX Runtime accepts the model, so no failure to split it is the user's problem."""
    if isinstance(error, UnsplittableError):
        return Choice(False, str(error))
    return Choice(False, f"splitting failed with {type(error).__name__}: {error}")
