"""The tests in a tree's JSON, whether a model or a person wrote them."""

import sys
import zlib
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from tsdt_stream._core.errors import require
from tsdt_stream._data.scalars import Name, Scalar, clean_name, show, suggestion
from tsdt_stream._data.times import WEEKDAY, Zone, find_part
from tsdt_stream._tree.structure import CategoricalSplit, NumericSplit, Split, Structure, as_tuples

_MAX_DEPTH = 100  # above any learner's, and far below Python's limit on recursion

_Finite = Annotated[float, Meta(ge=-sys.float_info.max, le=sys.float_info.max)]
Count = Annotated[int, Meta(ge=0)]


class _Split(Struct):
    feature: Any
    children: list[dict[str, Any]]
    missing: Count | UnsetType = UNSET
    threshold: _Finite | UnsetType = UNSET
    categories: list[list[Scalar]] | UnsetType = UNSET
    other: Count | UnsetType = UNSET
    text_is_missing: bool = False
    ordered: bool = False


_FIELDS = {*_Split.__struct_fields__, "counts", "n_rows"}


class Leaf(NamedTuple):
    fields: dict[str, Any]  # none, if its answer is left open
    path: tuple[int, ...]


def write_test(split: Split) -> dict[str, Any]:
    if isinstance(split, NumericSplit):
        test: dict[str, Any] = {"threshold": split.threshold, "missing": split.missing}
        test |= {"text_is_missing": True} if split.takes_text else {}
    else:
        categories = [list(group) for group in split.categories]
        test = {"categories": categories, "missing": split.missing, "other": split.other}
        test |= {"ordered": True} if split.is_ordered else {}
    return {"feature": split.feature, **test}


def read_nodes(
    root: dict[str, Any], zones: Mapping[Name, Zone]
) -> tuple[Structure, dict[int, Leaf]]:
    queue: list[tuple[dict[str, Any], tuple[int, ...]]] = [(root, ())]
    splits: list[Split | None] = []
    kinds: dict[Name, type] = {}
    leaves, met = {}, set[int]()
    for fields, path in queue:
        try:
            require(len(path) <= _MAX_DEPTH, f"the tree is over {_MAX_DEPTH} tests deep")
            if "prediction" in fields or not fields:
                leaves[len(splits)] = Leaf(fields, path)
                splits.append(None)
                continue
            require("children" in fields, "it has no `prediction` or `children`; {} is a new leaf")
            # In a dict, unlike in text, a split could be a child of itself, or of many splits.
            require(id(fields["children"]) not in met, "it is in the tree twice")
            met.add(id(fields["children"]))
            stated = msgspec.convert(fields, _Split)
            # A later release may add a field to its trees, but in a person's own it is a slip.
            for key in fields.keys() - _FIELDS if {} in stated.children else ():
                raise ValueError(f"a test has no field {show(key)}{suggestion(key, _FIELDS)}")
            splits.append(split := _read_split(stated, len(queue), zones))
            is_alike = kinds.setdefault(split.feature, type(split)) is type(split)
            require(is_alike, f"{show(split.feature)} is both numeric and categorical")
            queue += [(child, (*path, at)) for at, child in enumerate(stated.children)]
        except (ValueError, msgspec.ValidationError) as error:
            raise placed(error, path) from None
    return Structure(splits), leaves


def placed(error: Exception, path: tuple[int, ...]) -> ValueError:
    place = "root" + "".join(f".children[{at}]" for at in path[:8]) + "…" * (len(path) > 8)
    return ValueError(f"in {place}, {error}")


def _read_split(stated: _Split, first_child: int, zones: Mapping[Name, Zone]) -> Split:
    feature, missing = clean_name(as_tuples(stated.feature)), stated.missing
    split: Split
    if stated.threshold is not UNSET and stated.categories is UNSET:
        missing = 0 if missing is UNSET else missing
        split = NumericSplit(
            feature, stated.threshold, missing, first_child, stated.text_is_missing
        )
    elif stated.threshold is UNSET and stated.categories is not UNSET:
        listed = [category for group in stated.categories for category in group]
        require(len(set(listed)) == len(listed), "a category is listed twice")
        require(are_finite(listed), "a category is not finite")
        other = len(stated.children) - 1 if stated.other is UNSET else stated.other
        require(other < len(stated.children), "`other` names no child")
        groups, missing = (
            tuple(map(tuple, stated.categories)),
            other if missing is UNSET else missing,
        )
        split = CategoricalSplit(
            feature, groups, missing, other, first_child, is_ordered=stated.ordered
        )
    else:
        raise ValueError("a split needs either `threshold`, or `categories` and `other`")
    require(1 < len(stated.children) == split.n_children, "`children` does not fit the test")
    require(split.missing < split.n_children, "`missing` names no child")
    time = find_part(feature, zones)
    is_fitting = not time or (time.part == WEEKDAY) == isinstance(split, CategoricalSplit)
    require(is_fitting, "a weekday needs `categories`, and an hour or a month `threshold`")
    return split._replace(time=time)


def are_finite(values: list[Scalar]) -> bool:
    return all(isinstance(value, str) or abs(value) <= sys.float_info.max for value in values)


def fingerprint(structure: Structure, contents: Iterable[Any]) -> str:
    """Of the tests and the leaves' contents. It is stored, so its arithmetic must never change."""
    tests = [
        split
        and (str(split.feature).casefold(), split[1], split.missing, getattr(split, "other", 0))
        for split in structure.nodes
    ]
    text = ascii(_as_floats([tests, list(contents), list(structure.zones.values())]))
    return f"{zlib.crc32(text.encode()):08x}"


def _as_floats(value: Any) -> Any:
    """Other languages write 1.0 as 1, and round large integers."""
    if isinstance(value, list | tuple):
        return list(map(_as_floats, value))
    return value + 0.0 if isinstance(value, int | float) else value
