"""A file's rows as a saved tree reads them: the features that it tests, and a few more columns."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd
import pyarrow as pa

from tsdt_cli.files.kinds import CellKind, feature_kinds
from tsdt_cli.files.table import Table
from tsdt_stream._data.schema import Features


class TreeReader:
    def __init__(
        self,
        table: Table,
        tested: Features,
        others: Mapping[str, CellKind | None] | None = None,
        outcomes: Sequence[str] = (),
        by: str | None = None,
    ) -> None:
        """`others` has further columns, each with its kind, or with None to have that sniffed."""
        self._table, kinds = table, feature_kinds(tested)
        self._features = {name: (table.find(str(name)), kinds[name]) for name in tested}
        if len(columns := dict(self._features.values())) < len(tested):
            raise ValueError(
                "the tree tests names that differ only in case, and the file lacks one"
            )
        known = {name: kind for name, kind in (others or {}).items() if kind} | columns
        self.kinds: dict[str, CellKind] = {}
        if names := [*dict.fromkeys([*columns, *(others or ())])]:
            self.kinds = table.kinds(
                sample := table.sample(names, outcomes), known, [by] if by else []
            )
            table.times.settle(sample, [name for name in columns if columns[name] == "time"])

    def batches(
        self, more: Sequence[tuple[str, CellKind | None]]
    ) -> Iterator[tuple[Any, list[pa.Array]]]:
        """A pandas frame, since a model's feature names need not be strings; and `more`."""
        features = self._features
        for read in self._table.batches([*features.values(), *more]):
            X = {name: column.to_pandas() for name, column in zip(features, read, strict=False)}
            yield pd.DataFrame(X, range(len(read[0]))), read[len(features) :]
