"""Signs that a row to be predicted is not spelt as the rows were from which the tree was learnt."""

import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property

import numpy as np

from tsdt_stream._data.scalars import Name, Row, Scalar, show, suggestion
from tsdt_stream._data.schema import Schema
from tsdt_stream._data.spelling import normalised_name, normalised_value
from tsdt_stream._data.times import find_part
from tsdt_stream._data.window import Rows

_MOST_REMEMBERED = 2**16


def of_gaps(empty: Iterable[Name], rows: Rows, schema: Schema) -> Iterator[str]:
    """For a frame to be predicted that has no value of these features."""
    whole = (n for n in empty if not np.isnan(rows.values.column(schema.columns[n])).any())
    for name in dict.fromkeys(p.name if (p := find_part(n, schema.zones)) else n for n in whole):
        yield (
            f"feature {show(name)} is missing in every row of this frame, but the tree tests it, "
            "and the rows that were learnt all had it, so these answers are guesses; check how "
            "the column was made"
        )


class Misspellings:
    """Checks missing and unlisted values only, and remembers the names that are harmless."""

    def __init__(self, features: Mapping[Name, list[Scalar] | None]) -> None:
        self._features = features
        self._cleared: set[Name] = set(features)
        self._lookalikes: dict[Name, Name] = {}  # by tested feature
        self._warned_of: set[Name] = set()

    def about(self, feature: Name, value: Scalar | None, x: Row) -> str | None:
        return self._of_absence(feature, x) if value is None else self.of_value(feature, value)

    def warn(self, feature: Name, value: Scalar | None, x: Row) -> None:
        if feature not in self._warned_of and (sentence := self.about(feature, value, x)):
            self._warned_of.add(feature)
            warnings.warn(sentence, UserWarning, stacklevel=3)

    def of_value(self, feature: Name, value: Scalar) -> str | None:
        essence, listed = normalised_value(value), self._spellings.get(feature)
        if listed is None:
            if isinstance(value, str) and not isinstance(essence, str):
                return (
                    f"feature {show(feature)} has the text {show(value)}, which is read as "
                    "missing; send it as a number"
                )
        elif essence in listed and value not in listed[essence]:
            return (
                f"feature {show(feature)} has {show(value)}, which the tree takes for an unknown "
                f"category; it knows {show(listed[essence][0])}"
            )
        return None

    def of_columns(self, names: Collection[Name]) -> Iterator[str]:
        others = [name for name in names if name not in self._features]
        for feature in (feature for feature in self._features if feature not in names):
            yield (
                f"the frame has no column {show(feature)}, which the tree tests, so it is read as "
                f"missing{suggestion(feature, others)}"
            )

    def _of_absence(self, feature: Name, x: Row) -> str | None:
        if not self._cleared.issuperset(x):
            if len(self._cleared) > _MOST_REMEMBERED:
                self._cleared = set(self._features)
            for name in x.keys() - self._cleared:
                outer = str(name).partition(".")[0]
                meant = outer if outer in self._features else self._names.get(normalised_name(name))
                if meant is not None:
                    self._lookalikes[meant] = name
                else:
                    self._cleared.add(name)
        if feature in x or (name := self._lookalikes.get(feature)) not in x:
            return None
        return f"the row has {show(name)}, but the tree tests {show(feature)}, which is missing"

    @cached_property
    def _names(self) -> dict[str, Name]:
        return {normalised_name(name): name for name in self._features}

    @cached_property
    def _spellings(self) -> dict[Name, dict[object, list[Scalar]]]:
        """The listed categories, by feature and then by essence."""
        spellings: dict[Name, dict[object, list[Scalar]]] = {}
        for feature, categories in self._features.items():
            if categories is not None:
                by_spelling = spellings[feature] = {}
                for category in categories:
                    by_spelling.setdefault(normalised_value(category), []).append(category)
        return spellings
