"""What differs between two trees, against walking both with the same rows."""

from collections import Counter

import pytest

from tests.streams import learnt, mixed, rentals
from tsdt_stream import Tree, TSDTRegressor
from tsdt_stream._tree import diff
from tsdt_stream._tree.diff import compare
from tsdt_stream._tree.overlay import regions


def leaf(label):
    counts = [int(label == "a"), int(label == "b")]
    return {"prediction": label, "counts": counts, "proba": counts, "alpha": 1, "beta": 1}


def split(feature, threshold, low="a"):
    children = [leaf(low) if isinstance(low, str) else low, leaf("b")]
    return {"feature": feature, "threshold": threshold, "missing": 1, "children": children}


def groups(**by_label):
    at = list(by_label).index("a")
    children, categories = list(map(leaf, by_label)), list(map(list, by_label.values()))
    return {"feature": "c", "categories": categories, "missing": at, "other": at} | {
        "children": children
    }


def trees(*roots):
    frame = learnt([({}, "a"), ({}, "b")]).to_dict()
    return [Tree.from_dict(frame | {"root": root})._flat for root in roots]


@pytest.mark.parametrize(
    ("old", "new", "changes"),
    [
        (split("x", 1), split("x", 1), {}),
        (split("x", 1), split("x", 2), {0: "x ≤ 1 became x ≤ 2"}),
        (split("x", 1), split("z", 1), {0: "x ≤ 1 (2 leaves) gave way to z ≤ 1 (2 leaves)"}),
        (split("x", 1), split("x", 1, split("z", 3)), {1: "A leaf was split by z ≤ 3 (2 leaves)"}),
        (split("x", 1), leaf("a"), {0: "x ≤ 1 (2 leaves) was pruned to a leaf"}),
        (split("x", 1), split("x", 1, "b"), {1: "The leaf predicts b, in place of a"}),
        (groups(a="p", b="q"), groups(b="q", a="p"), {}),
        (groups(a="p", b="q"), groups(b="qr", a="p"), {0: "c = q became c in {q, r}"}),
    ],
)
def test_changes_are_named_where_they_are(old, new, changes):
    before, after = trees(old, new)
    assert dict(diff.differences(before, after)) == changes


def answers(old, new):
    return [(a["where"], a["from"], a["to"]) for a in compare(*trees(old, new), None)["answers"]]


def test_a_new_root_says_who_gets_another_answer():
    assert answers(split("x", 1), split("z", 1)) == [
        (["x ≤ 1", "z > 1 (or missing)"], "a", "b"),
        (["x > 1 (or missing)", "z ≤ 1"], "b", "a"),
    ]
    assert answers(split("x", 5), split("x", 3, "b")) == [
        (["x ≤ 3"], "a", "b"),
        (["3 < x ≤ 5"], "a", "b"),
    ]


def test_a_feature_may_be_numeric_in_one_tree_and_categorical_in_the_other():
    assert answers(split("c", 1), groups(a="p", b="q")) == [
        (["c > 1 (or missing)", "c = p (or missing, other)"], "b", "a")
    ]


def stripes(feature, low, high, labels):
    if high - low == 1:
        return leaf(labels[low % len(labels)])
    middle = (low + high) // 2
    children = [stripes(feature, *ends, labels) for ends in ((low, middle), (middle, high))]
    return split(feature, middle) | {"children": children}


@pytest.mark.parametrize(
    ("n_leaves", "labels", "n_listed", "is_whole"),
    [(10, "ab", 50, True), (50, "ab", 1_000, False), (150, "a", 0, False)],
)
def test_a_list_that_was_cut_says_so(n_leaves, labels, n_listed, is_whole):
    found = compare(*trees(*(stripes(feature, 0, n_leaves, labels) for feature in "xz")), None)
    assert (len(found["answers"]), found["has_all_answers"]) == (n_listed, is_whole)


@pytest.mark.parametrize("seed", range(3))
def test_the_busiest_kinds_come_first_with_the_rows_that_walking_both_trees_gives(seed):
    rows = mixed(1400, seed)[:900]
    model = learnt(rows, split_penalty=0.001, detect_drift=False)
    old, new = learnt(mixed(150, seed + 9)[::-1], split_penalty=0.001).tree, model.tree
    found = compare(old._flat, new._flat, model._engine.verdict(old, new))
    pairs = Counter(tuple(t._flat.structure.leaf_of(x, False) for t in (old, new)) for x, _ in rows)
    assert pairs.keys() <= {*regions(old._flat.structure, new._flat.structure)}
    moved = [n for (a, b), n in pairs.items() if old._flat.prediction(a) != new._flat.prediction(b)]
    assert [a["n_rows"] for a in found["answers"] if a["n_rows"]] == sorted(moved, reverse=True)
    assert found["share"] == pytest.approx(sum(moved) / 900)
    for side, tree in (("from", old), ("to", new)):
        hits = sum(tree.predict_one(x) == y for x, y in rows)
        assert found["scores"][side] == pytest.approx(hits / 900)


def test_a_number_that_moves_within_its_leafs_noise_is_the_same_answer():
    X, y = rentals(3000)
    (model := TSDTRegressor(seed=0)).learn_many(X, y)
    for step, share in ((0.01, 0), (50, 1)):
        other = model.tree.refit(X, y + step)
        base = model.tree.refit(X, y)
        found = compare(base._flat, other._flat, model._engine.verdict(base, other))
        assert (found["share"], found["scores"]["mean_step"]) == (share, pytest.approx(step))
