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


@pytest.mark.filterwarnings("ignore:.*another answer than the JSON gave")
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


def learnt_signs(**parameters):
    X, _ = uniform(400)
    y = np.where(X.a > 0.5, "high", "low")
    return fitted(X, y, **parameters).tree, X, y


@pytest.mark.parametrize(
    "edit",
    [
        lambda tree: tree["classes"].reverse(),
        lambda tree: tree["root"]["children"][0].update(proba=[0.5, 0.5]),
        lambda tree: tree["root"]["children"][0].update(counts=[1000, 0]),
    ],
)
def test_an_edit_of_a_leafs_figures_drops_the_evidence_and_the_version(edit):
    edit(document := learnt_signs()[0].to_dict())
    edited = Tree.from_dict(document)
    assert ("edited" in repr(edited), edited.version) == (True, 0)


def test_a_refit_says_which_answers_it_overturns_and_which_rules_no_row_meets():
    tree, X, y = learnt_signs()
    document = tree.to_dict()
    document["root"]["children"][0]["prediction"] = "high"
    with pytest.warns(UserWarning, match=r"rule\(s\) 1 now have another answer"):
        Tree.from_dict(document).refit(X, y)
    with pytest.warns(UserWarning, match=r"no row comes to rule\(s\) 2"):
        empty = Tree.from_dict({"feature": "a", "threshold": 9, "children": [{}, {}]}).refit(X, y)
    assert "(0 rows)" in empty.export()


def test_monotone_holds_for_a_test_that_an_edit_adds():
    tree, X, y = learnt_signs(monotone={"b": 1})
    document = tree.to_dict() | {"root": {"feature": "b", "threshold": 0.5, "children": [{}, {}]}}
    mine = Tree.from_dict(document).refit(X.assign(b=X.a), y)
    assert mine.predict_proba_one({"b": 1})["low"] >= mine.predict_proba_one({"b": 0})["low"]


def test_a_slip_in_written_tests_is_refused():
    (_, X, _), node = learnt_signs(), {"feature": "a", "threshold": 0.5, "children": [{}, {}]}
    with pytest.raises(ValueError, match="did you mean 'missing'"):
        Tree.from_dict(node | {"mising": 1})
    with pytest.raises(ValueError, match="task"):
        Tree.from_dict(node).refit(X, X.index)
    assert Tree.from_dict(node | {"task": "regression"}).refit(X, X.index).task == "regression"


def test_a_holdout_that_is_spelt_another_way_is_matched_or_named():
    tree, X, y = learnt_signs()
    assert tree.evaluate(X, np.char.upper(y)).to_dict() == tree.evaluate(X, y).to_dict()
    with pytest.warns(UserWarning, match=r"and not \['lo'\]"):
        tree.evaluate(X, np.char.replace(y, "low", "lo"))
    with pytest.warns(UserWarning, match="'a', which has no value"):
        tree.evaluate(X.assign(a=np.nan), y)
    groups = tree.evaluate(X.assign(g=X.index == 0), y, by="g").to_dict()["groups"]
    assert groups[True]["gaps"]["balanced_accuracy"] is None
