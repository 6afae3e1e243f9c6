"""What differs between two trees, against walking both with the same rows."""

import pytest

from tests.streams import learnt, mixed
from tsdt_stream import Tree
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


def test_a_new_root_says_who_gets_another_answer():
    assert compare(*trees(split("x", 1), split("z", 1)))["answers"] == [
        {"where": ["x ≤ 1", "z > 1 (or missing)"], "from": "a", "to": "b"},
        {"where": ["x > 1 (or missing)", "z ≤ 1"], "from": "b", "to": "a"},
    ]
    assert compare(*trees(split("x", 5), split("x", 3, "b")))["answers"] == [
        {"where": ["x ≤ 3"], "from": "a", "to": "b"},
        {"where": ["x ≤ 5", "x > 3 (or missing)"], "from": "a", "to": "b"},
    ]


def test_a_feature_may_be_numeric_in_one_tree_and_categorical_in_the_other():
    assert compare(*trees(split("c", 1), groups(a="p", b="q")))["answers"] == [
        {"where": ["c > 1 (or missing)", "c = p (or missing, other)"], "from": "b", "to": "a"}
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
    found = compare(*trees(*(stripes(feature, 0, n_leaves, labels) for feature in "xz")))
    assert (len(found["answers"]), found["has_all_answers"]) == (n_listed, is_whole)


@pytest.mark.parametrize("seed", range(3))
def test_a_row_passes_the_steps_of_its_own_region_alone(seed):
    old, new = (
        learnt(mixed(n_rows, seed + n_rows), split_penalty=0.001).tree._flat.structure
        for n_rows in (150, 900)
    )
    found = list(regions(old, new))
    assert len(found) > len(new.leaves)

    def passes(x, test, child, _):
        value = x.get(test.feature)
        return child == (test.missing if value is None or value != value else test.child_for(value))

    for x, _ in mixed(300, seed + 7):
        [region] = [r for r in found if all(passes(x, *step) for step in r.needed_steps())]
        assert region[:2] == (old.leaf_of(x, False), new.leaf_of(x, False))
