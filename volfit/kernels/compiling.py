"""numba, with its code kept in the kernels' cache."""

import gc
import inspect
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core.compiler_lock import global_compiler_lock
from numba.core.serialize import dumps

from volfit.kernels import cache


def compiled(function: Callable[..., Any], **options: Any) -> Any:
    dispatcher: Any = numba.njit(error_model="numpy", nogil=True, **options)(function)
    config: Any = numba.config
    usual, config.CACHE_DIR = config.CACHE_DIR, str(cache.folder())
    with suppress(RuntimeError):  # no writable folder: compile in each process
        dispatcher.enable_caching()
        dispatcher._cache._cache_file = _CheckedFiles(function)
    config.CACHE_DIR = usual
    return dispatcher


def plainly_compiled(function: Callable[..., Any]) -> Any:
    """In half the time, for code that allocates nothing and has no loop worth vectorising."""
    dispatcher = compiled(function, _nrt=False, no_cfunc_wrapper=True)
    dispatcher.compile = _in_haste()(dispatcher.compile)
    return dispatcher


@contextmanager
def _in_haste() -> Iterator[None]:
    config: Any = numba.config
    with global_compiler_lock:
        usual, was_collecting = (config.OPT, config.LOOP_VECTORIZE), gc.isenabled()
        config.OPT, config.LOOP_VECTORIZE = type(config.OPT)(1), False
        gc.disable()
        try:
            yield
        finally:
            config.OPT, config.LOOP_VECTORIZE = usual
            if was_collecting:
                gc.enable()


class _CheckedFiles:
    """In place of numba's own files, which have no checksum: it would run whatever they held."""

    def __init__(self, function: Callable[..., Any]) -> None:
        # The cache's folder is named for the kernels' sources, where shared helpers belong.
        source = cache.checksum(Path(inspect.getfile(function)).read_bytes())
        versions = sys.version, numba.__version__, llvmlite.__version__
        self._function = function.__module__, function.__qualname__, source, versions

    def load(self, key: object) -> object:
        code = cache.load(self._name(key))
        return code and pickle.loads(code)

    def save(self, key: object, data: object) -> None:
        cache.save(self._name(key), dumps(data))

    def _name(self, key: object) -> str:
        """numba's key has the types of the arguments, and the processor."""
        return cache.checksum(repr((self._function, key)).encode()).hex()
