"""The one way in which kernels are compiled, and the array types that they take."""

import hashlib
from collections.abc import Callable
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
# A structured array. Inside a kernel, the fields of an element read as attributes.
Records = NDArray[Any]

_Function = TypeVar("_Function", bound=Callable[..., Any])


def _digest_of_kernel_sources() -> str:
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    kernel_sources = b"".join(source for source in sources if b"@kernel" in source)
    return hashlib.sha256(kernel_sources).hexdigest()[:8]


_DIGEST = _digest_of_kernel_sources()


def kernel(function: _Function) -> _Function:
    """Compile a function that works on the arrays it is given and allocates none."""
    # Numba's cache notices an edit to a kernel's own file, but not to its callees' files.
    function.__qualname__ += f"_{_DIGEST}"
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
    # To cut compile time, other kernels call a twin that has no wrapper for Python, and is not
    # compiled again for each constant or integer width passed to it. It is always inlined: a
    # real call would copy hundreds of words of array descriptors.
    twin = numba.njit(no_cpython_wrapper=True, forceinline=True, **options)(function)
    entry.get_call_template = lambda args, kws: twin.get_call_template([*map(_widen, args)], kws)
    entry.get_overload = twin.get_overload
    return cast(_Function, entry)


def _widen(argument_type: Any) -> Any:
    plain = types.unliteral(argument_type)
    return types.int64 if isinstance(plain, types.Integer) and plain != types.uint64 else plain
