"""A tree as the page draws it: nested nodes, in the words of the exports."""

import hashlib
import heapq
from typing import Any

from tsdt_service._dashboard.editing import handle_of
from tsdt_service._dashboard.trying import fields_of
from tsdt_stream._data.spelling import amount, spell
from tsdt_stream._tree.diff import differences
from tsdt_stream._tree.exports.conditions import merged
from tsdt_stream._tree.exports.rules import rate_in
from tsdt_stream._tree.exports.svg import COLOURS, height_of
from tsdt_stream._tree.exports.wording import condition, legend, subject
from tsdt_stream._tree.flat import FlatTree

_MOST_MIXED = 8  # classes that a node lists
_MOST_RANKED = 100  # classes, by any of which the rules can be ranked


def outline(tree: FlatTree, previous: FlatTree | None) -> dict[str, Any]:
    """The tree's nodes, with the changes from `previous` marked."""
    structure, classes = tree.structure, list(map(spell, tree.classes))
    figures = _of_numbers if tree.estimates else _of_classes
    entries = [_entry(tree, node) | figures(tree, node) for node in range(len(structure.nodes))]
    entries[0] |= {"key": "", "subject": "", "test": "All rows", "condition": "All rows"}
    for node, split in structure.splits.items():
        children = [entries[child] for child in structure.children(node)]
        entries[node] |= {"children": children, "handle": handle_of(split)}
        for position, child in enumerate(children):
            # The key outlasts a moved threshold, so that the page keeps what is open and in focus.
            place = repr((entries[node]["key"], split.feature, position))
            name, words = subject(split), condition(split, position)
            is_named_first = words.startswith(f"{name} ")
            child |= {
                "key": hashlib.blake2b(place.encode()).hexdigest()[:16],
                "subject": name * is_named_first,
                "test": words.removeprefix(f"{name} "),
                "condition": words,
            }
    for changed, what in differences(previous, tree):
        entries[changed]["change"] = what
    for entry in reversed(entries):
        children = entry.get("children", [])
        entry["n_leaves"] = sum(child["n_leaves"] for child in children) or 1
        entry["n_changes_below"] = sum(c["n_changes_below"] + ("change" in c) for c in children)
    return {
        "classes": classes,
        # "Risk of 1" would read as a figure.
        "nouns": [
            "class " * (not isinstance(c, str) or c.isdigit()) + spell(c) for c in tree.classes
        ],
        "labels": [label if isinstance(label, str) else repr(label) for label in tree.classes],
        "shares": tree.proba(0),
        "palette": COLOURS,
        "scale": _scale(tree),
        "is_rare": tree.usual_class is not None,
        "is_weighted": tree.is_weighted,
        "notes": legend(tree),
        "features": fields_of(structure),
        "root": entries[0],
    }


def _entry(tree: FlatTree, node: int) -> dict[str, Any]:
    n_rows, conditions = float(tree.row_counts[node].sum()), [*merged((tree.structure, node))]
    return {
        "n_rows": n_rows,
        "share": n_rows / (float(tree.row_counts[0].sum()) or 1),
        "where": [each.plain for each in conditions],
        "rule": [each.marked for each in conditions if node not in tree.structure.splits],
        "number": tree.structure.rules.item(node),
    }


def _of_classes(tree: FlatTree, node: int) -> dict[str, Any]:
    proba, rate, code = tree.proba(node), rate_in(tree, node), tree.codes.item(node)
    is_ranked = len(proba) <= _MOST_RANKED and node not in tree.structure.splits
    likeliest = heapq.nlargest(_MOST_MIXED, range(len(proba)), proba.__getitem__)
    return {
        "prediction": spell(tree.classes[code]),
        "code": code,
        "probability": proba[code],
        "mix": [(each, proba[each]) for each in sorted(likeliest) if proba[each]],
        "rate": rate and rate._asdict() | {"probability": proba[rate.code]},
        "chances": [float(f"{chance:.6g}") for chance in proba] if is_ranked else None,
    }


def _of_numbers(tree: FlatTree, node: int) -> dict[str, Any]:
    """Branches and leaves alike have their rows' mean. A node's height mixes two colours."""
    assert tree.estimates
    prediction, mean, std = (column.item(node) for column in tree.estimates)
    spread, height = std or tree.estimates.stds.item(0), height_of(tree.estimates, node)
    return {
        "prediction": amount(prediction, spread),
        "mean": amount(mean, spread),
        "std": amount(std, std),
        "values": {"prediction": prediction, "mean": mean, "std": std},
        "mix": [(0, 1 - height), (1, height)],
    }


def _scale(tree: FlatTree) -> list[str] | None:
    """What a regression's two colours stand for."""
    if not tree.estimates:
        return None
    predictions, _, stds = tree.estimates
    return [amount(float(end), stds.item(0)) for end in (predictions.min(), predictions.max())]
