"""A tree as the page draws it: nested nodes, in the words of the exports."""

import hashlib
import heapq
from typing import Any

from tsdt_stream import Tree
from tsdt_stream._tree.diff import differences
from tsdt_stream._tree.exports.outline import Node, Test, to_outline

_MOST_MIXED = 8  # classes that a node lists


def outline(tree: Tree, previous: Tree | None) -> dict[str, Any]:
    """The tree's nodes, with the changes from `previous` marked."""
    whole = to_outline(tree._flat)
    nodes = whole.nodes
    entries = [_entry(node, whole.classes, nodes[0].n_rows) for node in nodes]
    entries[0] |= {"key": "", "subject": "", "test": nodes[0].condition}
    for node, entry in zip(nodes, entries, strict=True):
        if node.test:
            entry |= {"split": _split(node.test), "children": [entries[c] for c in node.children]}
            for position, child in enumerate(entry["children"]):
                child.update(_arrival(entry["key"], node.test.feature, position, child))
    for changed, what in differences(previous._flat if previous else None, tree._flat):
        entries[changed]["change"] = what
    for entry in reversed(entries):
        children = entry.get("children", ())
        entry["n_leaves"] = sum(child["n_leaves"] for child in children) or 1
        entry["n_changes_below"] = sum(c["n_changes_below"] + ("change" in c) for c in children)
    return {
        "classes": whole.classes,
        "labels": [label if isinstance(label, str) else repr(label) for label in tree.classes],
        "shares": nodes[0].proba,
        "palette": whole.palette,
        "is_rare": whole.usual_class is not None,
        "is_weighted": tree._flat.is_weighted,
        "notes": whole.notes,
        "features": _features([node.test for node in nodes if node.test]),
        "root": entries[0],
    }


def _entry(node: Node, classes: list[str], n_all_rows: float) -> dict[str, Any]:
    entry = {
        "n_rows": node.n_rows,
        "share": node.n_rows / (n_all_rows or 1),
        "plain_condition": node.condition,
        "condition": node.edge_label,
        "rule": node.rule,
        "number": node.number,
    }
    if node.estimate:  # A regression node mixes two colours by the size of its prediction.
        number, std, value, height = node.estimate
        mix = [(0, 1 - height), (1, height)]
        return entry | {"prediction": number, "std": std, "value": value, "mix": mix}
    proba, rate = node.proba, node.rate
    likeliest = heapq.nlargest(_MOST_MIXED, range(len(proba)), proba.__getitem__)
    return entry | {
        "prediction": classes[node.prediction],
        "code": node.prediction,
        "probability": proba[node.prediction],
        "mix": [(code, proba[code]) for code in sorted(likeliest) if proba[code]],
        "rate": rate and rate._asdict() | {"probability": proba[rate.code]},
    }


def _arrival(parent_key: str, subject: str, position: int, entry: dict[str, Any]) -> dict[str, str]:
    """The key outlasts a moved threshold, so that the page keeps what is open and in focus."""
    return {
        "key": hashlib.blake2b(repr((parent_key, subject, position)).encode()).hexdigest()[:16],
        "subject": subject,
        "test": entry["plain_condition"].removeprefix(f"{subject} "),
    }


def _split(test: Test) -> dict[str, Any]:
    split = {"feature": test.feature, "missing": test.missing}
    if test.categories is None:
        return split | {"threshold": test.threshold}
    groups = [[spelt for spelt, _ in group] for group in test.categories]
    return split | {"categories": groups, "other": test.other}


def _features(tests: list[Test]) -> list[dict[str, Any]]:
    named: dict[str, set[tuple[str, Any]] | None] = {}
    for test in tests:
        listed = {pair for group in test.categories or () for pair in group}
        is_numeric = test.categories is None
        named[test.feature] = None if is_numeric else listed | (named.get(test.feature) or set())
    return [
        {
            "name": name,
            "categories": None if known is None else [*map(_category, sorted(known, key=repr))],
        }
        for name, known in named.items()
    ]


def _category(pair: tuple[str, Any]) -> dict[str, Any]:
    """JavaScript would round a large integer, so a large one is sent as text."""
    spelt, value = pair
    return {"spelt": spelt, "value": spelt if type(value) is int and abs(value) >= 2**53 else value}
