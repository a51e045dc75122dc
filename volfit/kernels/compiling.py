"""numba, with its cache beside the kernels'."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba

from volfit.kernels import cache


def compiled(function: Callable[..., Any], **options: Any) -> Any:
    dispatcher = numba.njit(error_model="numpy", nogil=True, **options)(function)
    # numba notices changes to the function's own file alone, so the folder is named for the
    # kernels' sources, which the search's helpers are among.
    config: Any = numba.config
    usual, config.CACHE_DIR = config.CACHE_DIR, str(cache.folder())
    with suppress(RuntimeError):  # no writable folder: compile in each process
        dispatcher.enable_caching()
    config.CACHE_DIR = usual
    return dispatcher
