"""A tree as the page draws it: nested nodes, in the words of the exports."""

import dataclasses
import hashlib
import json
from typing import Any

import numpy as np

from tsdt_service._dashboard.changes import compare
from tsdt_stream._encoding.scalars import Scalar
from tsdt_stream._exports.svg import COLOURS
from tsdt_stream._exports.wording import condition, edge_label, spell
from tsdt_stream._posterior import credible_interval
from tsdt_stream._tree.shape import NumericSplit, Shape, Split
from tsdt_stream._tree.tree import Tree

_GREY = "#8d98a7"


def outline(tree: Tree, previous: Tree | None) -> dict[str, Any]:
    if previous is None and tree.version == 1:  # every model starts as one leaf
        previous = dataclasses.replace(tree, shape=Shape())
    changes = dict(compare(previous, tree)) if previous else {}
    # The commonest classes get a colour each, and any others share one.
    coloured = sorted(np.argsort(-tree.counts[0], kind="stable")[: len(COLOURS)].tolist())
    names = [spell(tree.classes[code]) for code in coloured]
    names += ["other classes"] * (len(tree.classes) > len(coloured))
    nodes = [_node(tree, node, coloured) for node in range(len(tree.shape.nodes))]
    nodes[0] |= {"key": "", "test": "All rows", "condition": "All rows"}
    for node, split in tree.shape.splits.items():
        children = [nodes[child] for child in tree.shape.children(node)]
        nodes[node] |= {"split": _test(split), "children": children}
        for position, child in enumerate(children):
            child.update(_arrival(nodes[node]["key"], split, position))
    for entry in reversed(nodes):
        entry["n_leaves"] = sum(child["n_leaves"] for child in entry.get("children", ())) or 1
    for node in changes:
        nodes[node]["is_changed"] = True
    return {
        "version": tree.version,
        "classes": [
            {"name": n, "colour": c} for n, c in zip(names, [*COLOURS, _GREY], strict=False)
        ],
        "features": _features(tree),
        "root": nodes[0],
        "changes": [
            {
                "where": ", and ".join(nodes[n]["plain_condition"] for n in above[1:])
                or "At the root",
                "what": changes[above[-1]],
            }
            for above in map(tree.shape.path_to, changes)
        ],
    }


def _node(tree: Tree, node: int, coloured: list[int]) -> dict[str, Any]:
    shares, weight = tree.proba(node), tree.counts[node].sum().item()
    top, mix = shares.index(max(shares)), [shares[code] for code in coloured]
    is_leaf = tree.shape.nodes[node] is None
    return {
        "weight": weight,
        "share": weight / tree.counts[0].sum().item(),
        "mix": mix + [np.delete(shares, coloured).sum().item()] * (len(shares) > len(mix)),
        "prediction": spell(tree.prediction(node)),
        "purity": shares[top],
        "colour": coloured.index(top) if top in coloured else len(coloured),
        "interval": credible_interval(*tree.scores[node]) if is_leaf else None,
    }


def _arrival(parent_key: str, split: Split, position: int) -> dict[str, str]:
    """The key outlasts a moved threshold, so that the page keeps what is open and in focus."""
    subject, plain = spell(split.feature), condition(split, position)
    return {
        "key": hashlib.blake2b(repr((parent_key, subject, position)).encode()).hexdigest()[:16],
        "subject": subject,
        "test": plain.removeprefix(f"{subject} "),
        "plain_condition": plain,
        "condition": edge_label(split, position),
    }


def _test(split: Split) -> dict[str, Any]:
    test: dict[str, Any] = {"feature": spell(split.feature), "missing": split.missing}
    if isinstance(split, NumericSplit):
        return test | {"threshold": split.threshold}
    groups = [[text for value in group for text in _spellings(value)] for group in split.categories]
    return test | {"categories": groups, "other": split.other}


def _spellings(category: Scalar) -> list[Scalar]:
    """What a person may type for it. A number stands for all its spellings."""
    is_exact = isinstance(category, str) or (
        not isinstance(category, bool) and abs(category) < 2**53
    )
    return [spell(category), category if is_exact else json.dumps(category)]


def _features(tree: Tree) -> list[dict[str, Any]]:
    named: dict[str, set[str]] = {}
    for split in tree.shape.splits.values():
        known = named.setdefault(spell(split.feature), set())
        for group in () if isinstance(split, NumericSplit) else split.categories:
            known.update(map(spell, group))
    numeric = {spell(s.feature) for s in tree.shape.splits.values() if isinstance(s, NumericSplit)}
    return [
        {"name": name, "categories": None if name in numeric else sorted(named[name])}
        for name in sorted(named, key=str.casefold)
    ]
