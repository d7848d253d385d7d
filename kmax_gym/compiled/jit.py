"""Compile options, and a disk cache that notices edits to any file a kernel depends on."""

import contextlib
import functools
import hashlib
import importlib.util
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels never allocate, so they run without numba's reference counting, which would cost more than a round.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_IMPORT = re.compile(r"^ *import ([\w.]+)", re.MULTILINE)
_FROM_IMPORT = re.compile(r"^ *from ([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)


def inline(function: Function) -> Function:
    """Compile a helper that only kernels call. Its types come from the caller."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)


def dispatcher(function: Callable[..., Any], **options: bool) -> Any:
    """Wrap `function` for compiling, cached under a digest of its module and all that it imports.

    numba checks only the function's own file. It names cache files after `__qualname__`, so a digest
    there makes an edit to any other source miss the cache too.
    """
    function.__qualname__ += "_" + source_digest(function.__module__)
    return numba.njit(**_OPTIONS, **options)(function)


def compile_cached(function: Any, signature: Any) -> Any:
    """Compile a dispatcher for one signature, or load it from disk, and return numba's record of it."""
    if not function.overloads:
        # A script's or a notebook's classes cannot be found again by another process.
        module = function.py_func.__module__
        if module not in ("__main__", "__mp_main__") and hasattr(sys.modules.get(module), "__file__"):
            with contextlib.suppress(RuntimeError):  # nowhere to write: compile in each process
                function.enable_caching()
        function.compile(signature)
    return function.overloads[signature.args]


def source_digest(module: str) -> str:
    """Hash a module with all that it imports, even lazily, from its own package and from this project."""
    packages = {module.partition(".")[0], "kmax_gym", "kmax_agents"}
    digests: dict[str, str] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name not in digests and name.partition(".")[0] in packages and (path := _source_file(name)):
            digests[name], imported = _scan(name, path, os.stat(path).st_mtime_ns)
            waiting += imported
    return hashlib.sha256(repr(sorted(digests.items())).encode()).hexdigest()[:12]


def _source_file(name: str) -> str | None:
    """Find a module's file without importing it. Its top package is already loaded."""
    path = getattr(sys.modules.get(name), "__file__", None)
    if path:
        return path if os.path.isfile(path) else None
    top, *rest = name.split(".")
    stems = [os.path.join(folder, *rest) for folder in getattr(sys.modules.get(top), "__path__", [])]
    return next(filter(os.path.isfile, (stem + end for stem in stems for end in (".py", "/__init__.py"))), None)


@functools.cache
def _scan(name: str, path: str, modified: int) -> tuple[str, list[str]]:
    source = Path(path).read_bytes()
    text, package = source.decode("latin-1"), name if path.endswith("__init__.py") else name.rpartition(".")[0]
    imported = _IMPORT.findall(text)
    for origin, names in _FROM_IMPORT.findall(text):
        with contextlib.suppress(ImportError):  # a relative import in a script
            origin = importlib.util.resolve_name(origin, package)
            members = [f"{origin}.{each}" for each in re.findall(r"\w+", names)]
            modules = list(filter(_source_file, members))
            imported += modules if len(modules) == len(members) else [origin, *modules]
    return hashlib.sha256(source).hexdigest(), imported
