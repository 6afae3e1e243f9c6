"""The one way in which kernels are compiled, and the array types that they take.

This module uses private parts of Numba, so pyproject.toml admits only the versions tested.
"""

import hashlib
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba import types
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Bytes = NDArray[np.uint8]
Flags = NDArray[np.bool_]
Words = NDArray[np.uint64]
Records = NDArray[Any]  # an array whose dtype comes from `record`

_Function = TypeVar("_Function", bound=Callable[..., Any])

_SITE = Path(__file__).parents[2]
_IMPORT = re.compile(rb"^from (tsdt_stream[\w.]*) import (\([^)]*|.*)", re.MULTILINE)


def record(fields: list[tuple[str, Any]], *, align: bool = True) -> np.dtype[Any]:
    """A dtype whose elements give their fields as attributes, in compiled and in plain Python."""
    return np.dtype((np.record, np.dtype(fields, align=align)))


def kernel(function: _Function) -> _Function:
    """Compile a function that works on the arrays it is given and allocates none."""
    if numba.config.DISABLE_JIT:
        # Compiled code lets integers wrap around and floats overflow, without a warning.
        return np.errstate(all="ignore")(function)
    # Numba's cache notices an edit to a kernel's own file, but not one to the constants and the
    # kernels that it imports. The name is part of the cache's key, so it carries their digest.
    function.__qualname__ += f"_{source_digest(function.__module__)}"
    # Without allocation there is no need for reference counts, which dominate small calls.
    options: dict[str, Any] = {
        "nogil": True,
        "error_model": "numpy",
        "no_cfunc_wrapper": True,
        "_nrt": False,
    }
    try:
        entry = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # no cache folder is writable
        entry = numba.njit(**options)(function)
    # To cut compile time, other kernels call a copy that has no wrapper for Python, and is not
    # compiled again for each constant or integer width passed to it. It is always inlined: a
    # real call would copy hundreds of words of array descriptors.
    inner = numba.njit(no_cpython_wrapper=True, forceinline=True, **options)(function)
    entry.get_call_template = lambda args, kws: inner.get_call_template([*map(_widen, args)], kws)
    entry.get_overload = inner.get_overload
    return cast(_Function, entry)


def uncompiled(function: _Function) -> _Function:
    """A kernel's Python source, for callers that should not wait for the compiler."""
    return cast(_Function, function.__wrapped__)  # type: ignore[attr-defined]


@cache
def source_digest(module: str) -> str:
    """A hash of a module's source, and of all that it imports from this package, however far."""
    path = _SITE.joinpath(*module.split(".")).with_suffix(".py")
    source = path.read_bytes() if path.is_file() else b""
    digest = hashlib.sha256(source)
    for parent, names in _IMPORT.findall(source):
        digest.update(source_digest(parent.decode()).encode())
        if _SITE.joinpath(*parent.decode().split(".")).is_dir():  # the names are modules
            for name in re.findall(rb"\w+", names):
                digest.update(source_digest(f"{parent.decode()}.{name.decode()}").encode())
    return digest.hexdigest()[:12]


def _widen(argument_type: Any) -> Any:
    plain = types.unliteral(argument_type)
    return types.int64 if isinstance(plain, types.Integer) and plain != types.uint64 else plain
