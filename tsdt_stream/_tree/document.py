"""A tree to and from its JSON. Fields may be added to a format, so unknown ones are ignored."""

import json
import math
import sys
from collections.abc import Callable, Mapping
from functools import partial
from typing import Annotated, Any, TypeVar

import msgspec
import numpy as np
from msgspec import UNSET, Meta, Struct, UnsetType

from tsdt_stream._core.errors import require
from tsdt_stream._data.scalars import Name, Scalar, clean_name, show
from tsdt_stream._data.times import WEEKDAY, Zone, checked_zone, find_part
from tsdt_stream._tree.estimates import Estimates
from tsdt_stream._tree.flat import FlatTree
from tsdt_stream._tree.structure import CategoricalSplit, NumericSplit, Split, Structure, as_tuples

FORMAT = 1
WITH_TIMES = 2  # A program that knows only format 1 would take a time's parts for missing.
CLASSIFICATION, REGRESSION = "classification", "regression"
_MAX_DEPTH = 100  # above any learner's, and far below Python's limit on recursion

_Finite = Annotated[float, Meta(ge=-sys.float_info.max, le=sys.float_info.max)]
_Amount = Annotated[float, Meta(ge=0, le=sys.float_info.max)]
_Pseudocount = Annotated[float, Meta(ge=1, le=sys.float_info.max)]
_Share = Annotated[float, Meta(ge=0, le=1)]
_Count = Annotated[int, Meta(ge=0)]
_Target = Annotated[float, Meta(ge=-1e100, le=1e100)]
_Spread = Annotated[float, Meta(ge=0, le=1e100)]
_AnyLeaf = TypeVar("_AnyLeaf")


class _Accuracy(Struct):
    mean: _Share
    std: _Amount


class _Time(Struct):
    feature: Any
    zone: str | None


class _Header(Struct, kw_only=True):
    version: _Count
    n_seen: _Count
    split_penalty: _Amount
    optimal: bool
    root: dict[str, Any] | None
    objective: str | None = None
    times: tuple[_Time, ...] = ()


class _ClassHeader(_Header):
    classes: list[Scalar]
    accuracy: _Accuracy


class _NumberLeaf(Struct):
    prediction: _Target
    std: _Spread
    n_rows: _Spread
    mean: _Target | None = None
    weight: _Amount | None = None


class _Leaf(Struct):
    prediction: Scalar
    counts: list[_Amount]
    proba: list[_Share]
    alpha: _Pseudocount
    beta: _Pseudocount
    row_counts: list[_Amount] | None = None


class _Split(Struct):
    feature: Any
    missing: _Count
    children: list[dict[str, Any]]
    threshold: _Finite | UnsetType = UNSET
    categories: list[list[Scalar]] | UnsetType = UNSET
    other: _Count | UnsetType = UNSET
    text_is_missing: bool = False
    ordered: bool = False


def write_document(tree: FlatTree) -> dict[str, Any]:
    (mean, std), is_regression = tree.accuracy, bool(tree.estimates)
    times = [{"feature": name, "zone": zone} for name, zone in tree.structure.zones.items()]
    return {
        "format": WITH_TIMES if times else FORMAT,
        "version": tree.version,
        "n_seen": tree.n_seen,
        **({"task": REGRESSION} if is_regression else {"classes": list(tree.classes)}),
        "n_leaves": len(tree.structure.leaves) if tree.n_seen else 0,
        "n_splits": len(tree.structure.splits),
        **({"objective": tree.objective} if tree.objective else {}),
        "split_penalty": tree.split_penalty,
        "optimal": tree.optimal,
        **({} if is_regression else {"accuracy": {"mean": mean, "std": std}}),
        **({"times": times} if times else {}),
        "root": _write_node(tree, 0) if tree.n_seen else None,
    }


def _write_node(tree: FlatTree, node: int) -> dict[str, Any]:
    split = tree.structure.nodes[node]
    counts = [_tidy(count) for count in tree.counts[node].tolist()]
    sizes = {"n_rows": _tidy(tree.row_counts.item(node))} if tree.estimates else {"counts": counts}
    if split is None and tree.estimates:
        prediction, mean, std = (column.item(node) for column in tree.estimates)
        weight = {"weight": counts[0]} if counts[0] != sizes["n_rows"] else {}
        return {"prediction": prediction, "mean": mean, "std": std, **sizes, **weight}
    if split is None:
        hits, misses = tree.scores[node].tolist()
        row_counts = [_tidy(count) for count in tree.row_counts[node].tolist()]
        return {
            "prediction": tree.prediction(node),
            "counts": counts,
            **({"row_counts": row_counts} if row_counts != counts else {}),
            **({"n_rows": sum(row_counts)} if tree.knows_rows else {}),
            "proba": tree.proba(node),
            "alpha": _tidy(1 + hits),
            "beta": _tidy(1 + misses),
        }
    if isinstance(split, NumericSplit):
        test: dict[str, Any] = {"threshold": split.threshold, "missing": split.missing}
        test |= {"text_is_missing": True} if split.takes_text else {}
    else:
        categories = [list(group) for group in split.categories]
        test = {"categories": categories, "missing": split.missing, "other": split.other}
        test |= {"ordered": True} if split.is_ordered else {}
    children = [_write_node(tree, child) for child in tree.structure.children(node)]
    return {"feature": split.feature, **test, **sizes, "children": children}


def _tidy(count: float) -> float:
    return int(count) if count.is_integer() and count < 2**53 else count


def read_document(document: Mapping[str, Any] | str | bytes) -> FlatTree:
    try:
        fields = json.loads(document) if isinstance(document, str | bytes) else document
        require(
            isinstance(fields, Mapping) and "format" in fields,
            f"it has no `format` field, which format {FORMAT} has",
        )
        require(
            fields["format"] in (FORMAT, WITH_TIMES),
            f"it is in format {show(fields['format'])}, and this release reads formats "
            f"{FORMAT} and {WITH_TIMES}; upgrade tsdt-stream",
        )
        if (task := fields.get("task", CLASSIFICATION)) == REGRESSION:
            return _read_regression(msgspec.convert(fields, _Header))
        require(task == CLASSIFICATION, f"its task {show(task)} is unknown")
        return _read_tree(msgspec.convert(fields, _ClassHeader))
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise ValueError(f"this is not a tree's JSON: {error}") from None


def _read_regression(header: _Header) -> FlatTree:
    require((header.root is None) == (not header.n_seen), "`root` does not fit `n_seen`")
    structure, leaves = _read_nodes(header, partial(msgspec.convert, type=_NumberLeaf))
    table = np.zeros((len(structure.nodes), 5))
    for node, leaf in leaves.items():
        mean = leaf.prediction if leaf.mean is None else leaf.mean
        table[node] = leaf.prediction, mean, leaf.std, leaf.weight or leaf.n_rows, leaf.n_rows
    weights, n_rows = table[:, 3:4], table[:, 4:]
    is_counted = n_rows.any() and weights.max() < 1e200
    require(is_counted or not leaves, "the leaves' `n_rows` are out of range")
    history = header.version, header.n_seen, header.split_penalty, header.optimal
    return FlatTree(
        structure, (), weights, np.zeros((len(table), 2)), *history, (0.0, 0.0),
        leaf_rows=n_rows,
        objective=header.objective or "squared_error",
        leaf_estimates=Estimates(*table.T[:3]),
    )  # fmt: skip


def _read_tree(header: _ClassHeader) -> FlatTree:
    codes = {label: code for code, label in enumerate(header.classes)}
    require(len(codes) == len(header.classes), "`classes` has a class twice")
    require(_are_finite(header.classes), "`classes` has a number that is not finite")
    is_empty = header.root is None
    require(is_empty == (not header.n_seen) == (not codes), "`root` does not fit `n_seen`")
    structure, leaves = _read_nodes(header, partial(_read_leaf, codes=codes))
    counts, row_counts, proba = np.zeros((3, len(structure.nodes), len(codes)))
    scores, answers = np.zeros((len(counts), 2)), np.zeros(len(counts), np.int32)
    for node, leaf in leaves.items():
        counts[node], scores[node] = leaf.counts, (leaf.alpha - 1, leaf.beta - 1)
        answers[node], proba[node] = codes[leaf.prediction], leaf.proba
        row_counts[node] = leaf.row_counts or leaf.counts
    for table in () if is_empty else (counts, row_counts):
        require(0 < table.max() < 1e200, "the leaves' `counts` are out of range")
    return FlatTree(
        structure,
        tuple(codes),
        counts,
        scores,
        header.version,
        header.n_seen,
        header.split_penalty,
        header.optimal,
        (header.accuracy.mean, header.accuracy.std),
        (answers, proba),
        row_counts,
        header.objective,
    )


def _read_nodes(
    header: _Header, read_leaf: Callable[[dict[str, Any]], _AnyLeaf]
) -> tuple[Structure, dict[int, _AnyLeaf]]:
    if (root := header.root) is None:
        return Structure(), {}
    zones = {
        clean_name(as_tuples(t.feature)): t.zone and checked_zone(t.zone) for t in header.times
    }
    queue: list[tuple[dict[str, Any], tuple[int, ...]]] = [(root, ())]
    splits: list[Split | None] = []
    kinds: dict[Name, type] = {}
    leaves, met = {}, set[int]()
    for fields, path in queue:
        try:
            require(len(path) <= _MAX_DEPTH, f"the tree is over {_MAX_DEPTH} tests deep")
            if "prediction" in fields:
                leaves[len(splits)] = read_leaf(fields)
                splits.append(None)
                continue
            # In a dict, unlike in text, a split could be a child of itself, or of many splits.
            require(id(fields["children"]) not in met, "it is in the tree twice")
            met.add(id(fields["children"]))
            stated = msgspec.convert(fields, _Split)
            splits.append(split := _read_split(stated, len(queue), zones))
            is_alike = kinds.setdefault(split.feature, type(split)) is type(split)
            require(is_alike, f"{show(split.feature)} is both numeric and categorical")
            queue += [(child, (*path, at)) for at, child in enumerate(stated.children)]
        except (KeyError, ValueError, msgspec.ValidationError) as error:
            cause = "it has no `prediction` or `children`" if type(error) is KeyError else error
            place = "root" + "".join(f".children[{at}]" for at in path[:8]) + "…" * (len(path) > 8)
            raise ValueError(f"in {place}, {cause}") from None
    return Structure(splits), leaves


def _read_leaf(fields: dict[str, Any], codes: dict[Scalar, int]) -> _Leaf:
    leaf = msgspec.convert(fields, _Leaf)
    require(leaf.prediction in codes, f"the prediction {show(leaf.prediction)} is not in `classes`")
    require(
        len(leaf.counts) == len(leaf.proba) == len(leaf.row_counts or leaf.counts) == len(codes),
        "`counts` and `proba` need a number for each class",
    )
    require(math.isclose(sum(leaf.proba), 1, abs_tol=0.01), "`proba` does not sum to 1")
    return leaf


def _read_split(stated: _Split, first_child: int, zones: Mapping[Name, Zone]) -> Split:
    feature = clean_name(as_tuples(stated.feature))
    split: Split
    if stated.threshold is not UNSET and stated.categories is UNSET:
        split = NumericSplit(
            feature, stated.threshold, stated.missing, first_child, stated.text_is_missing
        )
    elif stated.threshold is UNSET and stated.categories is not UNSET and stated.other is not UNSET:
        listed = [category for group in stated.categories for category in group]
        require(len(set(listed)) == len(listed), "a category is listed twice")
        require(_are_finite(listed), "a category is not finite")
        require(stated.other < len(stated.children), "`other` names no child")
        groups = tuple(map(tuple, stated.categories))
        split = CategoricalSplit(
            feature, groups, stated.missing, stated.other, first_child, is_ordered=stated.ordered
        )
    else:
        raise ValueError("a split needs either `threshold`, or `categories` and `other`")
    require(1 < len(stated.children) == split.n_children, "`children` does not fit the test")
    require(split.missing < split.n_children, "`missing` names no child")
    time = find_part(feature, zones)
    is_fitting = not time or (time.part == WEEKDAY) == isinstance(split, CategoricalSplit)
    require(is_fitting, "a weekday needs `categories`, and an hour or a month `threshold`")
    return split._replace(time=time)


def _are_finite(values: list[Scalar]) -> bool:
    return all(isinstance(value, str) or abs(value) <= sys.float_info.max for value in values)
