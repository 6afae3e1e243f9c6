"""Small tables from a folder, in the forms that published results use."""

from pathlib import Path
from typing import Literal

import pandas as pd


def read_table(folder: Path, name: str) -> pd.DataFrame:
    path = next(folder.rglob(f"{name}.csv"), None)
    if path is None:
        raise SystemExit(f"there is no {name}.csv under {folder}")
    return pd.read_csv(path)


def one_hot(X: pd.DataFrame, *, without: Literal["first", "last"]) -> pd.DataFrame:
    """A column of 0s and 1s for each value of each feature, but one."""
    kept = slice(1, None) if without == "first" else slice(-1)
    parts = [pd.get_dummies(X[name], str(name), dtype=int).iloc[:, kept] for name in X]
    return pd.concat(parts, axis=1)
