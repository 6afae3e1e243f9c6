import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tsdt_stream
from tsdt_stream._core.compiling import cache

CALL = """
import numpy as np
from tsdt_stream._search.rowsets import hash_rows
print(hash_rows(np.ones(1, np.uint64), 0), len(hash_rows.entry._cache_misses))
"""


def installed(folder):
    source = Path(tsdt_stream.__file__).parent
    return shutil.copytree(source, folder / "tsdt_stream", ignore=lambda *_: ["__pycache__"])


def call(package, folder, **variables):
    """The kernel's result, and whether it had to be compiled."""
    given = {"NUMBA_CACHE_DIR": str(folder), "NUMBA_DISABLE_JIT": "0", "PYTHONPATH": ""}
    command, variables = [sys.executable, "-B", "-c", CALL], os.environ | given | variables
    result, n_compiled = subprocess.check_output(command, cwd=package.parent, env=variables).split()
    return result, n_compiled != b"0"


@pytest.mark.slow
def test_a_cached_kernel_serves_another_copy_until_a_constant_that_it_imports_changes(tmp_path):
    first, second = installed(tmp_path / "first"), installed(tmp_path / "second")
    result, _ = call(first, tmp_path)
    assert call(second, tmp_path) == (result, False)
    bits = second / "_core" / "bits.py"
    bits.write_text(bits.read_text().replace("GOLDEN = Word(0x9E", "GOLDEN = Word(0x8E"))
    assert call(second, tmp_path)[0] != result


@pytest.mark.slow
@pytest.mark.skipif(not cache._has_baseline(), reason="This processor would compile.")
def test_a_wheels_kernels_load_with_no_folder_to_write_to(tmp_path):
    package = installed(tmp_path)
    result, _ = call(package, tmp_path, NUMBA_CPU_NAME=cache.BASELINE, NUMBA_CPU_FEATURES="")
    (tmp_path / "tsdt-stream").rename(package / "_kernels")
    assert call(package, package / "__init__.py" / "nowhere") == (result, False)


@pytest.mark.parametrize(("mode", "is_used"), [(0o700, True), (0o755, True), (0o777, False)])
def test_a_folder_that_others_can_write_to_is_no_cache(tmp_path, monkeypatch, mode, is_used):
    (tmp_path / "tsdt-stream").mkdir()
    (tmp_path / "tsdt-stream").chmod(mode)
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    assert bool(cache.own_folder.__wrapped__()) == is_used
