"""Compiled kernels on disk: those that a wheel brings, and those that this user has compiled.

A file is named by all that its code depends on, and not by a path, so any environment finds it. It
is a pickle, so it is read only from the package, or from a folder that only this user can write.
"""

import hashlib
import os
import pickle
import platform
import sys
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm
import numba
import platformdirs
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult

from tsdt_stream._core.files import replacing

SHIPPED = Path(__file__).parents[2] / "_kernels"
# The processor that a wheel is compiled for, and the features that a host must have to load it.
_X86 = "x86-64-v3", ("avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "popcnt")
BASELINE, _NEEDS = _X86 if platform.machine().lower() in ("x86_64", "amd64") else ("generic", ())
_KEPT_SECONDS = 90 * 24 * 3600


class KernelCache(NullCache):  # type: ignore[misc]
    def __init__(self, name: str, digest: str) -> None:
        self._name, self._digest = name, digest

    def has(self, signature: Any) -> bool:
        return any(path.exists() for path in self._paths(signature))

    def own_path(self, signature: Any) -> Path | None:
        folder = own_folder()
        return folder and folder / self._file_name(signature, _own_processor())

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        for path in self._paths(sig):
            with suppress(OSError, EOFError, pickle.UnpicklingError):
                return CompileResult._rebuild(target_context, *pickle.loads(path.read_bytes()))
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        if path := self.own_path(sig):
            with suppress(OSError), replacing(path) as file:
                # Annotations are for debugging, and are slow to write.
                file.write(serialize.dumps(cres._replace(type_annotation="")._reduce()))

    def _paths(self, signature: Any) -> list[Path]:
        paths = [path] if (path := self.own_path(signature)) else []
        return paths + [SHIPPED / self._file_name(signature, BASELINE)] * _has_baseline()

    def _file_name(self, signature: Any, processor: str) -> str:
        key = f"{self._digest} {tuple(signature)} {processor} {_toolchain()}"
        return f"{self._name}-{hashlib.sha256(key.encode()).hexdigest()[:24]}.kernel"


@cache
def own_folder() -> Path | None:
    """None if it cannot be made, or if another user could have put a file in it."""
    parent = numba.config.CACHE_DIR
    folder = Path(parent, "tsdt-stream") if parent else platformdirs.user_cache_path("tsdt-stream")
    with suppress(OSError):
        folder.mkdir(0o700, parents=True, exist_ok=True)
        found = folder.stat()
        is_own = sys.platform == "win32" or (found.st_uid, found.st_mode & 0o22) == (
            os.geteuid(),
            0,
        )
        return folder if is_own else None
    return None


@cache
def remove_unused() -> None:
    """Each release and each edit leaves files that no later run reads."""
    for path in folder.iterdir() if (folder := own_folder()) else ():
        with suppress(OSError):
            if max((found := path.stat()).st_atime, found.st_mtime) < time.time() - _KEPT_SECONDS:
                path.unlink()


@cache
def _toolchain() -> str:
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    versions = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__
    options = bool(numba.config.BOUNDSCHECK), int(numba.config.OPT)
    return f"{versions} {sys.platform} {options} {hashlib.sha256(sources).hexdigest()}"


@cache
def _own_processor() -> str:
    name, features = numba.config.CPU_NAME, numba.config.CPU_FEATURES
    features = llvm.get_host_cpu_features().flatten() if features is None else features
    return f"{name or llvm.get_host_cpu_name()}{features}"


@cache
def _has_baseline() -> bool:
    features = llvm.get_host_cpu_features() if _NEEDS else {}
    return all(features.get(name) for name in _NEEDS)
