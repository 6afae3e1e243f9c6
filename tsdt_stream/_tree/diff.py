"""How one version of a tree differs from the one before."""

import math
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from tsdt_stream._data.spelling import spell
from tsdt_stream._tree.exports.conditions import merged
from tsdt_stream._tree.exports.wording import edge_label, question
from tsdt_stream._tree.flat import FlatTree
from tsdt_stream._tree.judging import Verdict
from tsdt_stream._tree.overlay import regions
from tsdt_stream._tree.structure import CategoricalSplit, Split, Structure

# Two trees can cut each other into as many regions as the product of their leaves.
_MOST_REGIONS, _MOST_LISTED = 20_000, 1_000
# Of a leaf's spread. A smaller step in its number changes its squared error by under 1%.
_LEAST_STEP = 0.1


def differences(old: FlatTree | None, new: FlatTree) -> Iterator[tuple[int, str]]:
    """Nodes of the new tree, each with what changed there. A replaced subtree is one change."""
    if old is None:
        if new.version == 1 and new.structure.splits:  # Every model starts as one leaf.
            yield 0, f"A leaf was split by {_subtree(new.structure, 0)}"
        return
    for was_at, node in _counterparts(old.structure, new.structure):
        before, after = old.structure.nodes[was_at], new.structure.nodes[node]
        if before and after and _are_alike(before, after):
            pairs = _paired_children(before, after)
            labels = ((edge_label(before, was), edge_label(after, now)) for was, now in pairs)
            if moved := next((pair for pair in labels if pair[0] != pair[1]), None):
                yield node, "{} became {}".format(*moved)
        elif before and after:
            yield (
                node,
                f"{_subtree(old.structure, was_at)} gave way to {_subtree(new.structure, node)}",
            )
        elif after:
            yield node, f"A leaf was split by {_subtree(new.structure, node)}"
        elif before:
            yield node, f"{_subtree(old.structure, was_at)} was pruned to a leaf"
        elif not new.estimates and old.prediction(was_at) != new.prediction(node):
            was = spell(old.prediction(was_at))
            yield node, f"The leaf predicts {spell(new.prediction(node))}, in place of {was}"


def compare(old: FlatTree, new: FlatTree, verdict: Verdict | None) -> dict[str, Any]:
    """Which rows get another answer; the changes in words; and the shared leaves that differ."""
    structure = new.structure
    changes = [
        {"where": _place((structure, at)), "change": text} for at, text in differences(old, new)
    ]
    leaves = [
        {"where": _place((structure, node)), "from": before, "to": after}
        for was_at, node in _counterparts(old.structure, structure)
        if not (old.structure.nodes[was_at] or structure.nodes[node])
        and (before := _answer(old, was_at)) != (after := _answer(new, node))
    ]
    return {**_other_answers(old, new, verdict), "changes": changes, "leaves": leaves}


def _other_answers(old: FlatTree, new: FlatTree, verdict: Verdict | None) -> dict[str, Any]:
    """The busiest regions come first, and last those that no row held is in."""

    def differs(pair: tuple[int, int]) -> bool:
        if not (old.estimates and new.estimates and old.n_seen and new.n_seen):
            return old.prediction(pair[0]) != new.prediction(pair[1])
        (was, _, spread), (now, _, other) = (
            [column.item(leaf) for column in own]
            for own, leaf in zip((old.estimates, new.estimates), pair, strict=True)
        )
        return not math.isclose(was, now, abs_tol=_LEAST_STEP * min(spread, other))

    traffic, every = verdict.traffic if verdict else {}, regions(old.structure, new.structure)
    busy = sorted(filter(differs, traffic), key=lambda pair: -traffic[pair])
    idle = (pair for pair in islice(every, _MOST_REGIONS) if pair not in traffic and differs(pair))
    n_rows, differing = sum(traffic.values()), chain(busy, idle)
    answers = [
        {
            "where": _place((old.structure, was_at), (new.structure, node)),
            "from": old.prediction(was_at),
            "to": new.prediction(node),
            "n_rows": verdict and round(traffic.get((was_at, node), 0)),
            "share": verdict and traffic.get((was_at, node), 0) / n_rows,
        }
        for was_at, node in islice(differing, _MOST_LISTED)
    ]
    return {
        "share": verdict and sum(traffic[pair] for pair in busy) / n_rows,
        "n_rows": verdict and round(n_rows),
        "scores": verdict and _scores(old, new, verdict),
        "answers": answers,
        "has_all_answers": not (any(differing) or any(every)),
    }


def _scores(old: FlatTree, new: FlatTree, verdict: Verdict) -> dict[str, Any]:
    traffic, metric, score, mean, std = verdict
    scores = {"metric": metric, "from": score, "to": score + mean, "std": std}
    if old.estimates and new.estimates:
        before, after = old.estimates.predictions, new.estimates.predictions
        total = sum(size * abs(after[b] - before[a]) for (a, b), size in traffic.items())
        scores["mean_step"] = float(total / sum(traffic.values()))
    return scores


def _answer(tree: FlatTree, leaf: int) -> dict[str, Any]:
    shares = {} if tree.estimates else {"classes": tree.classes, "proba": tree.proba(leaf)}
    return {"prediction": tree.prediction(leaf), **shares}


def _place(*nodes: tuple[Structure, int]) -> list[str]:
    return [each.plain for each in merged(*nodes)]


def _counterparts(old: Structure, new: Structure) -> Iterator[tuple[int, int]]:
    """The pairs of nodes that have the same place, under tests of the same features."""
    pairs = [(0, 0)]
    for was_at, node in pairs:
        before, after = old.nodes[was_at], new.nodes[node]
        if before and after and _are_alike(before, after):
            pairs += (
                (before.first_child + was, after.first_child + now)
                for was, now in _paired_children(before, after)
            )
        yield was_at, node


def _are_alike(before: Split, after: Split) -> bool:
    is_same_kind = type(before) is type(after)
    return is_same_kind and (before.feature, before.n_children) == (after.feature, after.n_children)


def _paired_children(before: Split, after: Split) -> list[tuple[int, int]]:
    """Groups of categories come in any order, so they are matched by what they share."""
    if not (isinstance(before, CategoricalSplit) and isinstance(after, CategoricalSplit)):
        return [(0, 0), (1, 1)]
    from scipy.optimize import linear_sum_assignment  # noqa: PLC0415 (slow to import)

    groups = [set(group) for group in before.categories]
    shared = [[len(group.intersection(now)) for now in after.categories] for group in groups]
    was, now = linear_sum_assignment(shared, maximize=True)
    return list(zip(was.tolist(), now.tolist(), strict=True))


def _subtree(structure: Structure, top: int) -> str:
    return f"{question(structure.splits[top])} ({len(structure.leaves_under(top)):,} leaves)"
