"""Processes that fill the cache on spare cores. If one fails, its parent compiles for itself."""

import atexit
import logging
import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

from tsdt_stream._core.compiling.cache import own_folder

_IS_HELPER = "TSDT_IS_COMPILING"
_PROGRAM = """import os, pickle, sys
sys.path[:] = pickle.load(sys.stdin.buffer)
function, arguments = pickle.load(sys.stdin.buffer)
function(*arguments)
os._exit(0)"""

_started: list[subprocess.Popen[bytes]] = []


@cache
def announce() -> None:
    folder = own_folder()
    kept = f"they are kept in {folder}" if folder else "set NUMBA_CACHE_DIR to keep them"
    logging.getLogger("tsdt").warning("compiling tsdt-stream's kernels, just this once; %s", kept)


def start(function: Callable[..., Any], arguments: tuple[Any, ...]) -> bool:
    announce()
    n_cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    is_spare = sum(each.poll() is None for each in _started) + 1 < (n_cores or 1)
    # A frozen program's executable is no Python.
    may_start = _IS_HELPER not in os.environ and sys.executable and not hasattr(sys, "frozen")
    if not (is_spare and may_start and (folder := own_folder()) and os.access(folder, os.W_OK)):
        return False
    with suppress(OSError):
        command, variables = [sys.executable, "-P", "-c", _PROGRAM], os.environ | {_IS_HELPER: "1"}
        quiet: Any = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
        _started.append(
            helper := subprocess.Popen(command, stdin=subprocess.PIPE, env=variables, **quiet)
        )
        with helper.stdin as job:  # type: ignore[union-attr]
            job.write(pickle.dumps(sys.path) + pickle.dumps((function, arguments)))
        return True
    return False


@atexit.register
def _stop_all() -> None:
    for helper in _started:
        helper.kill()
        helper.wait()
