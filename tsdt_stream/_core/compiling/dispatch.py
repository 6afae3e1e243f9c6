"""A kernel's two forms: the entry that Python calls, and the part that other kernels call."""

import gc
import os
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from numba import types
from numba.core.registry import CPUDispatcher

from tsdt_stream._core.compiling.cache import KernelCache, remove_unused
from tsdt_stream._core.compiling.helpers import announce
from tsdt_stream._core.compiling.pipeline import EntryCompiler, PartCompiler

# Without allocation there is no need for reference counts, which dominate small calls.
_OPTIONS = {
    "nopython": True,
    "nogil": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,
}
_SILENT_SECONDS = 3


class Part(CPUDispatcher):  # type: ignore[misc]
    """It is not compiled again for each constant or width of integer that is passed to it."""

    def __init__(self, function: Callable[..., Any]) -> None:
        # Parts are inlined, since a call passes each array as seven words and the search has many.
        options = _OPTIONS | {"no_cpython_wrapper": True, "forceinline": True}
        super().__init__(function, {}, options, PartCompiler)

    def get_call_template(self, args: Any, kws: Any) -> Any:
        return super().get_call_template([*map(_widened, args)], kws)


class Entry(CPUDispatcher):  # type: ignore[misc]
    _seconds = 0.0  # that this process has spent on compiling

    def __init__(self, function: Callable[..., Any], digest: str) -> None:
        super().__init__(function, {}, _OPTIONS, EntryCompiler)
        self._cache = KernelCache(function.__name__, digest)

    def compile(self, sig: Any) -> Any:
        """Processes take turns at a kernel, so that the second finds it in the cache."""
        if self._cache.has(sig):
            return super().compile(sig)
        if Entry._seconds > _SILENT_SECONDS:
            announce()
        started = time.monotonic()
        remove_unused()
        with self._turn(sig), _without_collection():
            compiled = super().compile(sig)
        Entry._seconds += time.monotonic() - started
        return compiled

    def has(self, signature: tuple[Any, ...]) -> bool:
        return signature in self.overloads or self._cache.has(signature)

    def _turn(self, signature: Any) -> AbstractContextManager[Any]:
        import filelock  # noqa: PLC0415 (slow to import)

        path = self._cache.own_path(signature)
        if path and os.access(path.parent, os.W_OK):
            return filelock.FileLock(path.with_suffix(".lock"))
        return nullcontext()


@contextmanager
def _without_collection() -> Iterator[None]:
    """The compiler makes millions of objects, and next to no garbage."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_collecting:
            gc.enable()


def _widened(argument_type: Any) -> Any:
    plain = types.unliteral(argument_type)
    return types.int64 if isinstance(plain, types.Integer) and plain != types.uint64 else plain
