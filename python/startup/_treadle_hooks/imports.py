"""Runs a hook when the program has imported a given module."""

import sys

TYPE_CHECKING = False  # `typing` takes longer to import than Python takes to start.
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

_known: set[tuple[str, str]] = set()
_waiting: dict[str, list[str]] = {}


def after_import(name: str, hook: str) -> None:
    """Calls `attach(module)` of this package's file `hook`, once, when `name` has been imported.

    That is at once if it has been already, and otherwise before the importer gets the module.
    """
    if (name, hook) in _known:
        return
    _known.add((name, hook))
    if module := sys.modules.get(name):
        _run(hook, module)
        return
    _waiting.setdefault(name, []).append(hook)
    if _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)


def _run(hook: str, module: "ModuleType") -> None:
    try:
        __import__(f"{__package__}.{hook}", fromlist=["attach"]).attach(module)
    except Exception as error:  # The program's import must succeed, as it would without Treadle.
        if sys.stderr:
            print(f"treadle: the {hook} hook failed: {error!r}", file=sys.stderr)


class _Finder:
    """Lets the other finders find a module that a hook waits for, and wraps their loader."""

    def __init__(self) -> None:
        # Another finder may delegate as this one does, and so come back here.
        self._searching: set[str] = set()

    def find_spec(
        self, name: str, path: "Sequence[str] | None" = None, target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        if name not in _waiting or name in self._searching:
            return None
        self._searching.add(name)
        try:
            finders = (finder for finder in sys.meta_path if hasattr(finder, "find_spec"))
            spec = next(filter(None, (f.find_spec(name, path, target) for f in finders)), None)
        finally:
            self._searching.discard(name)
        if spec and hasattr(spec.loader, "exec_module"):
            spec.loader = _Loader(spec)  # type: ignore[assignment]
        return spec


class _Loader:
    """Stands in for a module's loader until the module's code runs."""

    def __init__(self, spec: "ModuleSpec") -> None:
        self._spec = spec
        self._loader: Any = spec.loader

    def __getattr__(self, name: str) -> object:
        return getattr(object.__getattribute__(self, "_loader"), name)

    def exec_module(self, module: "ModuleType") -> None:
        name = self._spec.name
        if self._spec.loader is self:  # type: ignore[comparison-overlap]
            self._spec.loader = module.__loader__ = self._loader
        # Taken first, as a package may import its own name again while it loads.
        hooks = _waiting.pop(name, [])
        try:
            self._loader.exec_module(module)
        except BaseException:
            _waiting.setdefault(name, []).extend(hooks)  # The program may try again.
            raise
        for hook in hooks:
            _run(hook, sys.modules.get(name, module))


_finder = _Finder()
