"""Copies a data folder, model by model."""

import sqlite3
from pathlib import Path

from tsdt_service._api.errors import DamagedError
from tsdt_service._disk.folder import Folder


def back_up(data_dir: Path, destination: Path) -> int:
    """Return the number of models. A model that fails raises once the others are copied."""
    if not data_dir.is_dir():
        raise OSError(f"there is no data folder at {data_dir}")
    if destination.exists() and any(destination.iterdir()):
        raise OSError(f"{destination} is not empty")
    source, target = Folder(data_dir), Folder(destination)
    names, failures = source.names(), []
    with target.locked():
        for name in names:
            try:
                source.copy_to(target, name)
            except (sqlite3.Error, OSError, DamagedError, ValueError, TypeError) as error:
                failures.append(f"{name} ({error})")
    if failures:
        raise OSError(f"copied {len(names) - len(failures)} models, but not {', '.join(failures)}")
    return len(names)
