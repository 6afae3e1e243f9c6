import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tsdt_stream

CALL = """
import numpy as np
from tsdt_stream._search.rowsets import hash_rows
print(hash_rows(np.ones(1, np.uint64), 0))
"""


@pytest.mark.slow
def test_a_cached_kernel_follows_a_constant_in_another_file(tmp_path):
    copy = tmp_path / "tsdt_stream"
    shutil.copytree(Path(tsdt_stream.__file__).parent, copy, ignore=lambda *_: ["__pycache__"])
    (copy / "__init__.py").write_text("")  # River is slow to import.
    variables = {"NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_DISABLE_JIT": "0"}

    def call():
        command = [sys.executable, "-B", "-c", CALL]
        return subprocess.check_output(command, cwd=tmp_path, env=os.environ | variables)

    before, bits = call(), copy / "_core" / "bits.py"
    assert list(tmp_path.rglob("*hash_rows*.nbi"))
    bits.write_text(bits.read_text().replace("GOLDEN = Word(0x9E", "GOLDEN = Word(0x8E"))
    assert call() != before
