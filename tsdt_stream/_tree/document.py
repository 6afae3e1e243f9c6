"""A tree to and from its JSON. Fields may be added to a format, so unknown ones are ignored."""

import json
import math
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal, TypeVar

import msgspec
import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import astuple

from tsdt_stream._core.errors import require
from tsdt_stream._core.jit import Floats, Ints
from tsdt_stream._data.scalars import Scalar, clean_name, show
from tsdt_stream._data.times import checked_zone
from tsdt_stream._tree.estimates import Estimates
from tsdt_stream._tree.figures.costs import stated_costs
from tsdt_stream._tree.flat import Difference, FlatTree
from tsdt_stream._tree.nodes import (
    Count,
    Leaf,
    are_finite,
    fingerprint,
    placed,
    read_nodes,
    write_test,
)
from tsdt_stream._tree.structure import Structure, as_tuples

FORMAT = 1
WITH_TIMES = 2  # A program that knows only format 1 would take a time's parts for missing.
CLASSIFICATION, REGRESSION = "classification", "regression"

_Amount = Annotated[float, Meta(ge=0, le=sys.float_info.max)]
_Pseudocount = Annotated[float, Meta(ge=1, le=sys.float_info.max)]
_Share = Annotated[float, Meta(ge=0, le=1)]
_Cost = Annotated[float, Meta(ge=1e-9, le=1e9)]
_Target = Annotated[float, Meta(ge=-1e100, le=1e100)]
_Spread = Annotated[float, Meta(ge=0, le=1e100)]
_AnyLeaf = TypeVar("_AnyLeaf")


class _Accuracy(Struct):
    mean: _Share
    std: _Amount


class _Time(Struct):
    feature: Any
    zone: str | None


class _Direction(Struct):
    feature: Any
    direction: Literal[1, -1]


class _Draft(Struct, kw_only=True):
    """All that a tree needs which a person has written or edited."""

    root: dict[str, Any] | None
    task: str = CLASSIFICATION
    classes: list[Scalar] = []
    version: Count = 0
    n_seen: Count = 0
    split_penalty: _Amount = 0.0
    objective: str | None = None
    times: tuple[_Time, ...] = ()
    class_costs: list[_Cost] | Literal["balanced"] | None = None
    monotone: tuple[_Direction, ...] = ()
    fingerprint: str | None = None


class _Difference(Struct):
    metric: str
    score: float
    mean: float
    std: _Amount


class _Header(Struct, kw_only=True):
    difference: _Difference | None = None
    version: Count
    n_seen: Count
    split_penalty: _Amount
    optimal: bool


class _ClassHeader(_Header):
    classes: list[Scalar]
    accuracy: _Accuracy


class _Answer(Struct):
    prediction: Scalar
    proba: list[_Share] | None = None


class _Number(Struct):
    prediction: _Target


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


def write_document(tree: FlatTree) -> dict[str, Any]:
    (mean, std), is_regression, structure = tree.accuracy, bool(tree.estimates), tree.structure
    times = _times(structure)
    is_scored = not is_regression and (tree.has_figures or tree.is_empty)
    optional = {
        "accuracy": is_scored and {"mean": mean, "std": std},
        "times": times,
        "class_costs": stated_costs(tree.class_costs, tree.classes),
        "monotone": [{"feature": name, "direction": sign} for name, sign in tree.monotone.items()],
        "difference": tree.difference and tree.difference._asdict(),
        "fingerprint": tree.has_figures and tree.is_vouched_for and _fingerprint(tree),
    }
    return {
        "format": WITH_TIMES if times else FORMAT,
        "version": tree.version,
        "n_seen": tree.n_seen,
        **({"task": REGRESSION} if is_regression else {"classes": list(tree.classes)}),
        "n_leaves": 0 if tree.is_empty else len(structure.leaves),
        "n_splits": len(structure.splits),
        **({"objective": tree.objective} if tree.objective else {}),
        "split_penalty": tree.split_penalty,
        "optimal": tree.optimal,
        **{name: value for name, value in optional.items() if value},
        "root": None if tree.is_empty else _write_node(tree, 0),
    }


def _fingerprint(tree: FlatTree) -> str:
    leaves = tree.structure.leaves
    outputs = tree.estimates.stds if tree.estimates else tree.probabilities
    figures = (table[leaves].tolist() for table in (outputs, tree.row_counts))
    return fingerprint(tree.structure, [tree.classes, [*map(tree.prediction, leaves)], *figures])


def _write_node(tree: FlatTree, node: int) -> dict[str, Any]:
    counts = [_tidy(count) for count in tree.counts[node].tolist()]
    sizes = {"n_rows": _tidy(tree.row_counts.item(node))} if tree.estimates else {"counts": counts}
    if split := tree.structure.nodes[node]:
        children = [_write_node(tree, child) for child in tree.structure.children(node)]
        return {**write_test(split), **(sizes if tree.has_figures else {}), "children": children}
    if not tree.has_figures:
        proba = {} if tree.estimates else {"proba": tree.proba(node)}
        return {"prediction": tree.prediction(node), **proba} if tree.n_seen else {}
    if tree.estimates:
        prediction, mean, std = (column.item(node) for column in tree.estimates)
        weight = {"weight": counts[0]} if counts[0] != sizes["n_rows"] else {}
        return {"prediction": prediction, "mean": mean, "std": std, **sizes, **weight}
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


def _tidy(count: float) -> float:
    return int(count) if count.is_integer() and count < 2**53 else count


def write_tests(structure: Structure) -> dict[str, Any]:
    """The root with `{}` for each leaf; inside a document, if it needs one for its times."""

    def write(node: int) -> dict[str, Any]:
        split = structure.nodes[node]
        return (
            {**write_test(split), "children": [*map(write, structure.children(node))]}
            if split
            else {}
        )

    return {"times": _times(structure), "root": write(0)} if structure.zones else write(0)


def _times(structure: Structure) -> list[dict[str, Any]]:
    return [{"feature": name, "zone": zone} for name, zone in structure.zones.items()]


def read_tests(given: Any) -> Structure:
    """Those of a tree's JSON, or of one of its nodes. Its figures are not read."""
    try:
        fields = msgspec.convert(given, dict[str, Any])
        draft = msgspec.convert(fields if "root" in fields else _as_document(fields), _Draft)
        return _read_draft(draft)[0].structure
    except (RecursionError, msgspec.ValidationError) as error:
        raise ValueError(str(error)) from None


def _as_document(node: Mapping[str, Any]) -> dict[str, Any]:
    """A bare node may have a document's own fields, such as its task."""
    own = {name: value for name, value in node.items() if name in _Draft.__struct_fields__}
    return own | {"root": {name: value for name, value in node.items() if name not in own}}


def read_document(document: Mapping[str, Any] | str | bytes) -> FlatTree:
    try:
        fields = json.loads(document) if isinstance(document, str | bytes) else document
        if isinstance(fields, Mapping) and "format" not in fields:  # A person may leave it out.
            fields = _as_document(fields) if "children" in fields else fields
            fields = {"format": FORMAT, **fields} if "root" in fields else fields
        require(
            isinstance(fields, Mapping) and "format" in fields,
            f"it has no `format` field, which format {FORMAT} has",
        )
        require(
            fields["format"] in (FORMAT, WITH_TIMES),
            f"it is in format {show(fields['format'])}, and this release reads formats "
            f"{FORMAT} and {WITH_TIMES}; upgrade tsdt-stream",
        )
        return _read_tree(fields)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise ValueError(f"this is not a tree's JSON: {error}") from None


def _read_tree(fields: Mapping[str, Any]) -> FlatTree:
    tree, leaves, stated = _read_draft(msgspec.convert(fields, _Draft))
    if any(leaf.fields.keys() <= {"prediction", "proba"} for leaf in leaves.values()):
        return _with_answers(tree, leaves)
    header = msgspec.convert(fields, _Header if tree.leaf_estimates else _ClassHeader)
    require(bool(leaves) == bool(header.n_seen), "`root` does not fit `n_seen`")
    difference = Difference(*astuple(header.difference)) if header.difference else None
    counted = replace(
        tree, optimal=header.optimal, difference=difference, is_vouched_for=bool(stated)
    )
    if isinstance(header, _ClassHeader):
        counted = _with_counts(counted, leaves, header.accuracy)
    else:
        counted = _with_moments(counted, leaves)
    is_edited = stated is not None and stated != _fingerprint(counted)
    return _with_answers(replace(tree, version=0), leaves) if is_edited else counted


def _read_draft(draft: _Draft) -> tuple[FlatTree, dict[int, Leaf], str | None]:
    """The tree with no figures and no answers; its leaves as they are written; its fingerprint."""
    require(draft.task in (CLASSIFICATION, REGRESSION), f"its task {show(draft.task)} is unknown")
    is_regression, costs = draft.task == REGRESSION, draft.class_costs
    classes = () if is_regression else tuple(draft.classes)
    require(len(set(classes)) == len(classes), "`classes` has a class twice")
    require(are_finite(draft.classes), "`classes` has a number that is not finite")
    is_listed = isinstance(costs, list)
    require(
        not is_listed or len(costs or ()) == len(classes), "`class_costs` does not fit `classes`"
    )
    zones = {clean_name(as_tuples(t.feature)): t.zone and checked_zone(t.zone) for t in draft.times}
    structure, leaves = (Structure(), {}) if draft.root is None else read_nodes(draft.root, zones)
    n_nodes, objective = len(structure.nodes), draft.objective
    tree = FlatTree(
        structure, classes, np.zeros((n_nodes, len(classes) + is_regression)),
        np.zeros((n_nodes, 2)), draft.version, draft.n_seen, draft.split_penalty, False, (0.0, 0.0),
        objective=objective or ("squared_error" if is_regression else None),
        leaf_estimates=Estimates(*np.zeros((3, n_nodes))) if is_regression else None,
        class_costs=dict(zip(classes, costs, strict=True)) if isinstance(costs, list) else costs,
        monotone={clean_name(as_tuples(each.feature)): each.direction for each in draft.monotone},
    )  # fmt: skip
    return tree, leaves, draft.fingerprint


def _with_answers(tree: FlatTree, leaves: dict[int, Leaf]) -> FlatTree:
    """An edited tree. Its old figures were of other rows, so only its answers stay, if all do."""
    if not all(leaf.fields for leaf in leaves.values()):
        require(bool(tree.structure.splits), "it has neither a test nor a `prediction`")
        return replace(tree, n_seen=0)
    tree = replace(tree, n_seen=tree.n_seen or 1)
    if tree.leaf_estimates:
        predictions = np.zeros(len(tree.scores))
        for node, leaf in _read_leaves(leaves, partial(msgspec.convert, type=_Number)):
            predictions[node] = leaf.prediction
        return replace(tree, leaf_estimates=Estimates(predictions, predictions, 0 * predictions))
    given = dict(_read_leaves(leaves, partial(msgspec.convert, type=_Answer)))
    classes = tree.classes or tuple(dict.fromkeys(leaf.prediction for leaf in given.values()))
    tree = replace(tree, classes=classes, leaf_counts=np.zeros((len(tree.scores), len(classes))))
    return replace(tree, stated=_read_outputs(tree, leaves))


def _with_moments(tree: FlatTree, leaves: dict[int, Leaf]) -> FlatTree:
    table = np.zeros((len(tree.structure.nodes), 5))
    for node, leaf in _read_leaves(leaves, partial(msgspec.convert, type=_NumberLeaf)):
        mean = leaf.prediction if leaf.mean is None else leaf.mean
        table[node] = leaf.prediction, mean, leaf.std, leaf.weight or leaf.n_rows, leaf.n_rows
    weights, n_rows = table[:, 3:4], table[:, 4:]
    is_counted = n_rows.any() and weights.max() < 1e200
    require(is_counted or not leaves, "the leaves' `n_rows` are out of range")
    estimates = Estimates(*table.T[:3])
    return replace(tree, leaf_counts=weights, leaf_rows=n_rows, leaf_estimates=estimates)


def _with_counts(tree: FlatTree, leaves: dict[int, Leaf], accuracy: _Accuracy) -> FlatTree:
    def read(fields: dict[str, Any]) -> _Leaf:
        leaf = msgspec.convert(fields, _Leaf)
        lengths = {len(leaf.counts), len(leaf.proba), len(leaf.row_counts or leaf.counts)}
        require(lengths == {len(tree.classes)}, "`counts` and `proba` need a number for each class")
        return leaf

    require(bool(leaves) == bool(tree.classes), "`root` does not fit `n_seen`")
    (counts, row_counts), scores = np.zeros((2, *tree.leaf_counts.shape)), tree.scores.copy()
    for node, leaf in _read_leaves(leaves, read):
        counts[node], scores[node] = leaf.counts, (leaf.alpha - 1, leaf.beta - 1)
        row_counts[node] = leaf.row_counts or leaf.counts
    for table in (counts, row_counts) if leaves else ():
        require(0 < table.max() < 1e200, "the leaves' `counts` are out of range")
    return replace(
        tree,
        leaf_counts=counts,
        leaf_rows=row_counts,
        scores=scores,
        accuracy=(accuracy.mean, accuracy.std),
        stated=_read_outputs(tree, leaves),
    )


def _read_outputs(tree: FlatTree, leaves: dict[int, Leaf]) -> tuple[Ints, Floats]:
    codes = {label: code for code, label in enumerate(tree.classes)}

    def read(fields: dict[str, Any]) -> tuple[int, list[float]]:
        leaf = msgspec.convert(fields, _Answer)
        label = leaf.prediction
        require(label in codes, f"the prediction {show(label)} is not in `classes`")
        proba = leaf.proba or [float(each == label) for each in codes]
        require(len(proba) == len(codes), "`proba` needs a number for each class")
        require(math.isclose(sum(proba), 1, abs_tol=0.01), "`proba` does not sum to 1")
        return codes[label], proba

    answers, proba = np.zeros(len(tree.scores), np.int32), np.zeros(tree.leaf_counts.shape)
    for node, outputs in _read_leaves(leaves, read):
        answers[node], proba[node] = outputs
    return answers, proba


def _read_leaves(
    leaves: dict[int, Leaf], read: Callable[[dict[str, Any]], _AnyLeaf]
) -> Iterator[tuple[int, _AnyLeaf]]:
    for node, (fields, path) in leaves.items():
        try:
            yield node, read(fields)
        except (ValueError, msgspec.ValidationError) as error:
            raise placed(error, path) from None
