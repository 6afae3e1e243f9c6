"""Tests that a person wrote, in a learner's terms and under its constraints."""

from collections.abc import Collection, Mapping
from itertools import chain
from typing import Protocol

from tsdt_stream._data.kinds import Kind
from tsdt_stream._data.nesting import Excluded
from tsdt_stream._data.orders import ranked
from tsdt_stream._data.scalars import Name, show
from tsdt_stream._data.schema import Declared, Schema
from tsdt_stream._tree.structure import CategoricalSplit, NumericSplit, Split, Structure, in_context


class Constraints(Protocol):
    """The parameters that say which tests a tree may have."""

    max_depth: int
    max_leaves: int | None
    monotone: Mapping[Name, int] | None
    exclude: Collection[Name] | None
    nominal_attributes: Collection[Name] | None
    time_attributes: Collection[Name] | None


def check_constraints(subject: str, tests: Structure, given: Constraints) -> None:
    """Refuse tests that break a constraint, by its name."""
    size = tests.size(is_empty=False)
    if size["n_leaves"] > (given.max_leaves or size["n_leaves"]):
        raise ValueError(
            f"{subject} has {size['n_leaves']:,} leaves, and max_leaves is {given.max_leaves:,}"
        )
    if (depth := size["height"] - 1) > given.max_depth:
        raise ValueError(f"{subject} is {depth} tests deep, and max_depth is {given.max_depth}")
    excluded = Excluded(given.exclude or ())
    for split in tests.splits.values():
        name, is_ranked = split.feature, isinstance(split, NumericSplit) or _is_ranked(split)
        causes = {
            "which is in exclude": name in excluded,
            "which is in time_attributes; test a part, such as its hour": name
            in (given.time_attributes or ()),
            "by its order, and it is in nominal_attributes": is_ranked
            and name in (given.nominal_attributes or ()),
            "by its categories, and monotone needs an order": not is_ranked
            and (given.monotone or {}).get(name),
        }
        for cause in (cause for cause, holds in causes.items() if holds):
            raise ValueError(f"{subject} tests {show(name)}{',' * (cause[0] == 'w')} {cause}")


def _is_ranked(split: Split) -> bool:
    return isinstance(split, CategoricalSplit) and split.is_ordered and split.n_children == 2


def unordered_features(tests: Structure) -> set[Name]:
    splits = (split for split in tests.splits.values() if isinstance(split, CategoricalSplit))
    return {split.feature for split in splits if not _is_ranked(split)}


def make_room(subject: str, tests: Structure, schema: Schema, *, may_add_features: bool) -> None:
    """Give a schema the features and categories that some tests name."""
    new_zones = {name: zone for name, zone in tests.zones.items() if name not in schema.zones}
    schema.declare(Declared(zones=new_zones if may_add_features else {}))
    for split in tests.splits.values():
        name, is_numeric = split.feature, isinstance(split, NumericSplit)
        categories = [] if isinstance(split, NumericSplit) else [*chain(*split.categories)]
        if name not in schema.columns:
            if not may_add_features:
                raise ValueError(f"{subject} tests {show(name)}, which no row has had")
            if _is_ranked(split):
                schema.declare(Declared(orders={name: ranked(name, categories, {})}))
            schema.add_feature(name, _kind_of(split))
        if name in schema.vocabularies and not is_numeric:
            for category in categories:
                schema.add_category(name, category)
        _check_fit(subject, split, schema)


def _kind_of(split: Split) -> Kind:
    if isinstance(split, NumericSplit):
        return Kind.NUMBERS_AND_TEXT if split.takes_text else Kind.NUMBERS
    return Kind.NUMBERS if _is_ranked(split) else Kind.CATEGORIES


def _check_fit(subject: str, split: Split, schema: Schema) -> None:
    name, known = split.feature, schema.lookups.get(split.feature)
    start = f"{subject} tests {show(name)}"
    if name not in schema.columns:
        raise ValueError(f"{start}, for which max_size leaves no room")
    if isinstance(split, NumericSplit):
        if known is not None:
            raise ValueError(f"{start} by a threshold, and its values are categories")
    elif known is None:
        raise ValueError(f"{start} by categories, and its values are numbers")
    elif name in schema.vocabularies:
        if lacking := [c for c in chain(*split.categories) if c not in known]:
            raise ValueError(f"{start} for {show(lacking[0])}, which cannot be a category of it")
    elif split.n_children > 2 or {*split.categories[0]} != {*[*known][: len(split.categories[0])]}:
        raise ValueError(
            f"{start}, whose categories are ordered, so it must send the lowest to its first child "
            "and all others to its second"
        )


def in_schema(tests: Structure, schema: Schema) -> Structure:
    """The tests as a learner holds them. The schema must have room for them."""

    def held(split: Split) -> Split:
        name = split.feature
        if isinstance(split, NumericSplit):
            split = split._replace(takes_text=name in schema.takes_text)
        elif name not in schema.vocabularies:
            highest = max((schema.lookups[name][c] for c in split.categories[0]), default=-1.0)
            split = NumericSplit(name, highest, split.missing, split.first_child)
        return in_context(split, schema)

    return Structure([split and held(split) for split in tests.nodes])
