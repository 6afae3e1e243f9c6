"""A tree as the page draws it: nested nodes, in the words of the exports."""

import hashlib
import json
from typing import Any

import numpy as np

from tsdt_stream import Tree, _engine

_GREY = "#8d98a7"


def outline(tree: Tree, previous: Tree | None) -> dict[str, Any]:
    (classes, nodes, palette), changes = _engine.outline(tree, previous)
    # The commonest classes get a colour each, and any others share one.
    by_weight = np.argsort(np.negative(nodes[0].counts), kind="stable")
    coloured = sorted(by_weight[: len(palette)].tolist())
    if nodes[0].estimate:  # A node's two colours are mixed by the height of its prediction.
        names = ["low prediction", "high prediction"]
    else:
        names = [classes[code] for code in coloured]
        names += ["other classes"] * (len(classes) > len(coloured))
    entries = [_entry(node, classes, coloured, sum(nodes[0].counts)) for node in nodes]
    entries[0] |= {"key": "", "test": nodes[0].condition}
    for node, entry in zip(nodes, entries, strict=True):
        if node.test:
            entry |= {"split": _split(node.test), "children": [entries[c] for c in node.children]}
            for position, child in enumerate(entry["children"]):
                child.update(_arrival(entry["key"], node.test.feature, position, child))
    for entry in reversed(entries):
        entry["n_leaves"] = sum(child["n_leaves"] for child in entry.get("children", ())) or 1
    for changed in changes:
        entries[changed]["is_changed"] = True
    return {
        "version": tree.version,
        "classes": [
            {"name": n, "colour": c} for n, c in zip(names, [*palette, _GREY], strict=False)
        ],
        "features": _features([node.test for node in nodes if node.test]),
        "root": entries[0],
        "changes": [
            {
                "where": ", and ".join(nodes[n].condition for n in nodes[changed].path[1:])
                or "At the root",
                "what": what,
            }
            for changed, what in changes.items()
        ],
    }


def _entry(
    node: _engine.Node, classes: list[str], coloured: list[int], total: float
) -> dict[str, Any]:
    entry = {
        "weight": sum(node.counts),
        "share": sum(node.counts) / total,
        "plain_condition": node.condition,
        "condition": node.edge_label,
    }
    if node.estimate:
        number, std, height = node.estimate
        mix = [1 - height, height]
        return entry | {"mix": mix, "prediction": number, "std": std, "colour": round(height)}
    shares, top = node.proba, node.prediction
    mix = [shares[code] for code in coloured]
    return entry | {
        "mix": mix + [np.delete(shares, coloured).sum().item()] * (len(shares) > len(mix)),
        "prediction": classes[top],
        "purity": shares[top],
        "colour": coloured.index(top) if top in coloured else len(coloured),
        "interval": node.interval,
    }


def _arrival(parent_key: str, subject: str, position: int, entry: dict[str, Any]) -> dict[str, str]:
    """The key outlasts a moved threshold, so that the page keeps what is open and in focus."""
    return {
        "key": hashlib.blake2b(repr((parent_key, subject, position)).encode()).hexdigest()[:16],
        "subject": subject,
        "test": entry["plain_condition"].removeprefix(f"{subject} "),
    }


def _split(test: _engine.Test) -> dict[str, Any]:
    split = {"feature": test.feature, "missing": test.missing}
    if test.categories is None:
        return split | {"threshold": test.threshold}
    groups = [[text for pair in group for text in _spellings(*pair)] for group in test.categories]
    return split | {"categories": groups, "other": test.other}


def _spellings(spelt: str, category: Any) -> list[Any]:
    """What a person may type for a category. A number stands for all its spellings."""
    is_exact = isinstance(category, str) or (
        not isinstance(category, bool) and abs(category) < 2**53
    )
    return [spelt, category if is_exact else json.dumps(category)]


def _features(tests: list[_engine.Test]) -> list[dict[str, Any]]:
    named: dict[str, set[str] | None] = {}
    for test in tests:
        listed = {spelt for group in test.categories or () for spelt, _ in group}
        is_numeric = test.categories is None
        named[test.feature] = None if is_numeric else listed.union(named.get(test.feature) or ())
    return [
        {"name": name, "categories": None if known is None else sorted(known)}
        for name, known in sorted(named.items(), key=lambda item: item[0].casefold())
    ]
