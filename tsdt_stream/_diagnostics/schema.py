"""What the names and the categories that a model has met show to be wrong."""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import islice

from tsdt_stream._core.limits import MAX_CATEGORIES
from tsdt_stream._data.binning import MAX_CUTS
from tsdt_stream._data.kinds import is_number
from tsdt_stream._data.scalars import Name, Scalar, show, suggestion
from tsdt_stream._data.schema import Schema
from tsdt_stream._data.spelling import normalised_name, normalised_value
from tsdt_stream._diagnostics.findings import FEWEST_ROWS, NOT_YET, Finding, Warnings

_NUMBER = re.compile(r"\s*[-+]?[$€£¥]?\d{1,15}([.,]\d{1,20}){0,2}\s?[%€]?\s*")
_FEW = 10  # whole numbers, which may well be codes
_MOST_OF_A_KIND = 10
_LIMITS = {
    "max_features": "new features are ignored until the rarest are forgotten; send fewer",
    "max_categories": f"a feature's rarest categories count as one (at most {MAX_CATEGORIES:,} "
    "are kept); group them, or leave the feature out",
    "max_thresholds": f"a feature is cut no finer (a tree has at most {MAX_CUTS} thresholds on "
    "each); use fewer classes, or send the feature's steps as categories",
    "max_size": "it holds fewer rows, or searches less; raise max_size",
}


class Inspector:
    """Finds a learner's warnings. It looks at a feature again only once that has changed."""

    def __init__(self) -> None:
        self._faults: dict[Name, tuple[int, str | None]] = {}  # with its number of categories
        self._twins: tuple[list[Name], list[tuple[Name, Name]]] = [], []  # among these names

    def warnings(self, schema: Schema, others: Iterable[Finding], limits: list[str]) -> Warnings:
        """The schema's warnings, a learner's other findings, and the limits that were met."""
        found: Warnings = dict(islice(self._odd_categories(schema), _MOST_OF_A_KIND))
        found |= islice(self._odd_features(schema), _MOST_OF_A_KIND)
        found |= islice(others, 2 * _MOST_OF_A_KIND)
        for limit in limits:
            found[limit] = f"the model met its limit {limit}, so {_LIMITS[limit]}"
        return found

    def _odd_categories(self, schema: Schema) -> Iterator[Finding]:
        known = self._faults
        self._faults = {
            name: known[name]
            if known.get(name, (None,))[0] == len(categories)
            else (len(categories), _fault_in(categories, is_nominal=schema.is_nominal(name)))
            for name, categories in schema.vocabularies.items()
        }
        for name, (_, fault) in self._faults.items():
            if fault:
                yield ("categories", name), f"feature {show(name)} holds {fault}"

    def _odd_features(self, schema: Schema) -> Iterator[Finding]:
        for name in sorted(schema.takes_text & schema.columns.keys(), key=repr):
            yield (
                ("text", name),
                f"feature {show(name)} holds numbers, and also text, which is learnt as missing; "
                "if its values are categories, list it in nominal_attributes of a new model",
            )
        if self._twins[0] != (names := [*schema.columns]):
            firsts: dict[str, Name] = {}
            pairs = ((firsts.setdefault(normalised_name(name), name), name) for name in names)
            self._twins = names, [(first, name) for first, name in pairs if first is not name]
        for first, name in self._twins[1][:1]:
            yield (
                "twins",
                f"feature {show(name)} looks like {show(first)}, but they are learnt as two; if "
                "they mean the same, spell them alike",
            )


def on_constraints(schema: Schema, min_leaf_rows: int, n_held: int) -> Iterator[Finding]:
    unmet = [("exclude", name) for name in sorted(schema.excluded - schema.withheld, key=repr)]
    unmet += [("monotone", name) for name in schema.monotone if name not in schema.columns]
    absent = schema.nominal - schema.columns.keys() - schema.excluded
    if n_held >= FEWEST_ROWS:
        unmet += [("nominal_attributes", name) for name in sorted(absent, key=repr)]
        no_times = (schema.named_times or frozenset()) - schema.zones.keys() - schema.excluded
        unmet += [("time_attributes", name) for name in sorted(no_times, key=repr)]
    for parameter, name in unmet if n_held else ():
        yield (
            (parameter, name),
            f"{parameter} has {show(name)}, which no row has had, so it does nothing"
            f"{suggestion(name, schema.columns) or '; check how it is spelt'}",
        )
    if min_leaf_rows > 1 and 0 < n_held < 2 * min_leaf_rows:
        yield (
            (NOT_YET, "split"),
            f"the {n_held:,} rows held are too few for "
            f"{'two leaves' if n_held >= min_leaf_rows else 'even one leaf'} of min_leaf_rows, "
            f"{min_leaf_rows:,}; give more rows, or lower it",
        )


def _fault_in(categories: Collection[Scalar], *, is_nominal: bool) -> str | None:
    texts = [value for value in categories if isinstance(value, str)]
    if 0 < len(texts) < len(categories):
        for text in texts:
            if not isinstance(twin := normalised_value(text), str) and twin in categories:
                return f"both {show(text)} and {show(twin)}, as two categories; send it one way"
    if is_nominal:
        return None
    if _are_numbers(categories):
        return (
            "numbers as strings, which are learnt as categories; to learn them as numbers, send "
            "them as numbers to a new model"
        )
    if texts and sum(map(is_number, categories)) > 1:
        return (
            f"numbers, and also text such as {show(texts[0])}, so all are learnt as categories; "
            "send None for a missing number, or list it in nominal_attributes"
        )
    return None


def _are_numbers(categories: Collection[Scalar]) -> bool:
    found = [_NUMBER.fullmatch(value) for value in categories if isinstance(value, str)]
    numbers = [match for match in found if match]
    is_telling = len(numbers) > _FEW or any(match[1] for match in numbers)
    return is_telling and 2 * len(numbers) > len(categories)
