"""Rules' numbers, a person's edits, and `refit`."""

import json
import pickle
import re

import numpy as np
import pandas as pd
import pytest

from tests.naive import leaves
from tests.streams import exported, fitted, uniform
from tsdt_stream import Tree, TSDTRegressor
from tsdt_stream._tree.exports.formats import WRITERS
from tsdt_stream.sklearn import SparseTreeClassifier

X, CHANCE = uniform(3000)
Y = pd.Series(np.where(X.a > 0.6, 0.9, np.where(X.b > 0.5, 0.15, 0.7)) > CHANCE)
TESTS = {"feature": "a", "threshold": 0.3, "children": [{}, {}]}


def regression():
    model = TSDTRegressor(seed=0)
    model.learn_many(X, 3 * (X.a > 0.6) + (X.b > 0.5) + CHANCE)
    return model.tree


def test_a_rule_has_one_number_everywhere():
    model = SparseTreeClassifier(random_state=0).fit(X, Y)
    tree, numbers = model.tree_, model.apply(X)
    assert list(tree.apply(X)) == list(numbers)
    stated = re.findall(r"RULE (\d+)\n.*?\n     ([\d,]+) rows", tree.export("rules"), re.DOTALL)
    assert {int(n): int(size.replace(",", "")) for n, size in stated} == dict(
        tree.apply(X).value_counts()
    )
    paths, table = model.decision_path(X).toarray(), tree.to_dataframe()
    assert list(paths @ table.rule.fillna(0)) == list(numbers)
    assert list(paths.sum(axis=0)) == [sum(counts.values()) for counts in table.counts]
    assert list(tree.refit(X[:40], ~Y[:40]).apply(X)) == list(numbers)


@pytest.mark.parametrize(
    "given",
    [
        {},
        {"class_costs": {True: 8}},
        {"class_costs": "balanced"},
        {"monotone": {"b": 1}},
        {"objective": "log_loss"},
    ],
)
def test_a_refit_on_the_same_rows_gives_the_same_figures(given):
    tree = SparseTreeClassifier(random_state=0, **given).fit(X, Y, 0.5 + X.c).tree_
    again = Tree.from_dict(json.dumps(tree.to_dict())).refit(X, Y, 0.5 + X.c)
    for own, other in zip(leaves(tree.to_dict()), leaves(again.to_dict()), strict=True):
        for key in ("prediction", "counts", "n_rows", "proba"):
            assert other[key] == pytest.approx(own[key])


def test_a_refit_keeps_a_monotone_tree_in_order():
    tree = fitted(X, X.a > 0.5, monotone={"a": 1}).tree.refit(X, X.a < CHANCE)
    assert tree.predict_proba_one({"a": 0})[True] <= tree.predict_proba_one({"a": 1})[True]


def test_costs_that_an_old_document_lacks_are_warned_of():
    document = fitted(X, Y, class_costs={True: 20}, objective="log_loss").to_dict()
    del document["class_costs"]
    with pytest.warns(UserWarning, match="class_costs"):
        Tree.from_dict(document).refit(X, Y)


def test_tests_alone_get_every_figure_from_the_rows():
    bare = Tree.from_dict(TESTS)
    assert pickle.loads(pickle.dumps(bare)) == bare
    for ask in (bare.predict_one, bare.predict_proba_one):
        with pytest.raises(ValueError, match="refit it first"):
            ask({"a": 1})
    document, is_high = bare.refit(X, Y).to_dict(), X.a > 0.3
    assert [leaf["counts"] for leaf in leaves(document)] == pd.crosstab(
        is_high, Y
    ).to_numpy().tolist()
    assert document["accuracy"]["mean"] == pytest.approx(
        (bare.refit(X, Y).predict_many(X) == Y).mean(), abs=0.001
    )
    means = [leaf["mean"] for leaf in leaves(bare.refit(X, X.b).to_dict())]
    assert means == pytest.approx(X.b.groupby(is_high).mean())


def test_a_refit_does_not_take_memorised_rows_for_accuracy():
    node = {
        "feature": "id",
        "categories": [[n] for n in range(60)],
        "children": [{} for _ in range(60)],
    }
    rows = pd.DataFrame({"id": np.arange(120) // 2})
    assert Tree.from_dict(node).refit(rows, CHANCE[:120] > 0.5).to_dict()["accuracy"]["mean"] < 0.65


EDITS = {
    "threshold": lambda root: root.update(threshold=0.2),
    "feature": lambda root: root.update(feature="c"),
    "missing": lambda root: root.update(missing=1 - root["missing"]),
    "cut": lambda root: root.update(children=[next(iter(leaves({"root": root})))] * 2),
    "answer": lambda root: root["children"].__setitem__(0, {"prediction": True * 1}),
    "open": lambda root: root["children"].__setitem__(0, {}),
}


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("make", [lambda: fitted(X, Y).tree, regression])
def test_an_edited_tree_shows_no_old_evidence(make, edit):
    document = make().to_dict()
    EDITS[edit](document["root"])
    tree = Tree.from_dict(document)
    assert Tree.from_dict(tree.to_dict()) == tree
    assert not re.search(r'"(counts|n_rows|alpha|accuracy|mean|std)":', json.dumps(tree.to_dict()))
    for format in ("text", "rules", "dot", "svg") if edit == "open" else WRITERS:
        assert not re.search(r"% of|\d rows|±", exported(tree, format))
    assert len(tree.to_dataframe()) == 2 * tree.n_leaves - 1
    if edit != "open":
        assert "was edited" in str(tree.evaluate(X, 1 * Y))
        assert tree.evaluate(X, 1 * Y).to_html()
    assert sum(leaf["n_rows"] for leaf in leaves(tree.refit(X, 1 * Y).to_dict())) == len(X)


def test_another_languages_json_is_no_edit():
    tree = fitted((X * 10).round(), 1.0 * Y, nominal_attributes=["a"]).tree
    text = re.sub(r"(\d)\.0\b", r"\1", json.dumps(tree.to_dict(), indent=2, sort_keys=True))
    assert Tree.from_dict(text) == tree
