"""Kernels, and the array types that they take. Numba is imported only when one is first called."""

import hashlib
import os
import re
import sys
from collections.abc import Callable, Sequence
from functools import cache, cached_property, update_wrapper
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Bytes = NDArray[np.uint8]
Flags = NDArray[np.bool_]
Words = NDArray[np.uint64]
Records = NDArray[Any]  # an array whose dtype comes from `record`
Calls = Sequence[tuple[Any, Sequence[Any]]]  # kernels, each with arguments

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Class = TypeVar("_Class", bound=type)

IS_COMPILING = os.environ.get("NUMBA_DISABLE_JIT", "0") == "0"
_SITE = Path(__file__).parents[2]
_IMPORT = re.compile(r"^from (tsdt_stream[\w.]*) import (\([^)]*|.*)", re.MULTILINE)
_BORROWED: list[type] = []


def record(fields: list[tuple[str, Any]], *, align: bool = True) -> np.dtype[Any]:
    """A dtype whose elements give their fields as attributes, in compiled and in plain Python."""
    return np.dtype((np.record, np.dtype(fields, align=align)))


def kernel(function: _Function) -> _Function:
    """Compile a function that works on the arrays it is given and allocates none."""
    # Compiled code lets integers wrap around and floats overflow, without a warning.
    return cast(
        _Function, Kernel(function) if IS_COMPILING else np.errstate(all="ignore")(function)
    )


def borrowed(kind: _Class) -> _Class:
    """Kernels take this named tuple by its address. They read its fields, and never make one.

    If a field `x` may be None, a property `is_x` is to say whether it is not. On a kernel's
    argument that is a constant, so code that does not apply is never compiled.
    """
    _BORROWED.append(kind)
    return kind


def uncompiled(function: _Function) -> _Function:
    """A kernel's Python source, for callers that should not wait for the compiler."""
    return cast(_Function, function.__wrapped__)  # type: ignore[attr-defined]


def is_compiled(calls: Calls) -> bool:
    """Whether these kernels are loaded or in a cache, each for arguments of these types."""
    return not IS_COMPILING or all(each.entry.has(each.signature(given)) for each, given in calls)


def compile_ahead(calls: Calls) -> None:
    """Have spare cores compile these kernels, in order, as far as there are any."""
    for each, arguments in (call for call in calls if not is_compiled([call])):
        if not compile_beside(Kernel.compile, each, each.signature(arguments)):
            return


def compile_beside(function: Callable[..., Any], *arguments: Any) -> bool:
    """Call a function on a spare core, to fill the cache. Return False if that cannot be done."""
    from tsdt_stream._core.compiling import helpers  # noqa: PLC0415

    return helpers.start(function, arguments)


class Kernel:
    __wrapped__: Callable[..., Any]
    __name__: str

    def __init__(self, function: Callable[..., Any]) -> None:
        update_wrapper(self, function)

    def __call__(self, *arguments: Any) -> Any:
        return self.entry(*arguments)

    def __reduce__(self) -> str:
        return self.__name__

    @cached_property
    def entry(self) -> Any:
        from tsdt_stream._core.compiling import borrowing, dispatch  # noqa: PLC0415

        while _BORROWED:
            borrowing.teach(_BORROWED.pop())
        return dispatch.Entry(self.__wrapped__, source_digest(self.__module__))

    def signature(self, arguments: Sequence[Any]) -> tuple[Any, ...]:
        return tuple(map(self.entry.typeof_pyval, arguments))

    def compile(self, signature: tuple[Any, ...]) -> None:
        self.entry.compile(signature)

    @cached_property
    def _part(self) -> Any:
        from tsdt_stream._core.compiling import dispatch  # noqa: PLC0415

        return dispatch.Part(self.__wrapped__)

    @property
    def _numba_type_(self) -> Any:
        return self._part._numba_type_


@cache
def source_digest(module: str) -> str:
    """A hash of a module's name and source, and of all that it imports from this package."""
    path = _SITE.joinpath(*module.split("."))
    path = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    source = Path(getattr(sys.modules.get(module), "__file__", path)).read_bytes()
    digest = hashlib.sha256(module.encode() + source)
    for parent, names in _IMPORT.findall(source.decode()):
        digest.update(source_digest(parent).encode())
        for name in re.findall(r"\w+", names):
            if _SITE.joinpath(*parent.split("."), f"{name}.py").is_file():
                digest.update(source_digest(f"{parent}.{name}").encode())
    return digest.hexdigest()
