"""The files that a folder, a pattern or several paths stand for."""

import glob
import os
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def matches(path: Path) -> list[Path]:
    """The path itself if it exists, and otherwise what it matches as a pattern."""
    if path.exists():
        return [path]
    return [Path(found) for found in glob.glob(str(path), recursive=True)]  # noqa: PTH207


def files_in(paths: Sequence[Path]) -> dict[Path, dict[str, str | None]]:
    """Each file, in order, with the values that folders such as `region=EU` give to its rows."""
    found = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100 (links stay as named)
    root = os.path.commonpath([path if path.is_dir() else path.parent for path in found])
    files = {file for path in found for file in (path, *path.rglob("*")) if file.is_file()}
    steps = {file: file.relative_to(root).parts for file in sorted(files, key=_in_number_order)}
    return {
        file: dict(_key_and_value(folder) for folder in parts[:-1] if "=" in folder)
        for file, parts in steps.items()
        # Spark and its kin keep their own records under such names.
        if not any(part.startswith(("_", ".")) and "=" not in part for part in parts)
    }


def _key_and_value(folder: str) -> tuple[str, str | None]:
    key, _, value = folder.partition("=")
    return unquote(key), None if value == _NO_VALUE else unquote(value)


def _in_number_order(file: Path) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(file))
