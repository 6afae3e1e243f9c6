"""`Tree.evaluate`, against scikit-learn's scores and plain counting."""

import json
import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn import metrics

from tests.streams import fitted, uniform
from tsdt_stream import InvalidRowError, Tree, TSDTClassifier, TSDTRegressor


def risks(n_rows, seed=0):
    X, chance = uniform(n_rows, seed)
    X["group"] = np.where(X.d > 0.7, "north", np.where(X.d > 0.1, "south", None))
    return X, pd.Series(chance < np.where(X.a > 0.93, 0.6, np.where(X.b > 0.5, 0.1, 0.01)))


def amounts(n_rows, seed=0):
    X, chance = uniform(n_rows, seed)
    return X.assign(group=X.d > 0.5), 1e9 + 4 * (X.a > 0.5) + 2 * (X.b > 0.5) + chance * (1 + X.d)


@pytest.fixture(scope="module")
def tree():
    return fitted(*risks(8000), exclude=["group"]).tree


@pytest.fixture(scope="module")
def numbers():
    model = TSDTRegressor(seed=0, exclude=["group"])
    model.learn_many(*amounts(2000))
    return model.tree


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_class_scores_are_scikit_learns(tree, n_classes, is_weighted):
    X, y = risks(3000, 1)
    if n_classes == 3:
        y = 1 * y + (X.c > 0.8)
        tree = fitted(X[:1000], y[:1000]).tree
    w = X.c / 7 if is_weighted else np.ones(len(X))
    figures = tree.evaluate(X, y, w).to_dict()
    given, proba = (
        tree.predict_many(X),
        tree.predict_proba_many(X).to_numpy()[:, np.argsort(tree.classes)],
    )
    ranked = (y, proba[:, 1]) if n_classes == 2 else (np.eye(3)[y], proba)
    expected = {
        "accuracy": metrics.accuracy_score(y, given, sample_weight=w),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, given, sample_weight=w),
        "macro_f1": metrics.f1_score(y, given, average="macro", sample_weight=w),
        "log_loss": metrics.log_loss(y, proba, sample_weight=w),
        "roc_auc": metrics.roc_auc_score(*ranked, sample_weight=w),
        "average_precision": metrics.average_precision_score(*ranked, sample_weight=w),
    }
    assert {name: figures[name] for name in expected} == pytest.approx(expected)
    for name, score in (("precision", metrics.precision_score), ("recall", metrics.recall_score)):
        own = score(
            y, given, labels=list(tree.classes), average=None, sample_weight=w, zero_division=0
        )
        assert [each or 0 for each in figures[name]] == pytest.approx(own)
    assert figures["n_rows"] == sum(rule["n_rows"] for rule in figures["rules"]) == len(X)


def test_number_scores_and_rules_are_scikit_learns_and_pandas(numbers):
    X, y = amounts(3000, 1)
    figures, given = numbers.evaluate(X, y, X.c).to_dict(), numbers.predict_many(X)
    scores = metrics.mean_absolute_error, metrics.root_mean_squared_error, metrics.r2_score
    expected = [score(y, given, sample_weight=X.c) for score in scores]
    assert [figures[name] for name in ("mae", "rmse", "r2")] == pytest.approx(expected)
    for rule in figures["rules"]:
        own = numbers.apply(X) == rule["rule"]
        assert rule["n_rows"] == own.sum()
        assert rule["outcome"] - 1e9 == pytest.approx(np.average(y[own] - 1e9, weights=X.c[own]))


@pytest.mark.parametrize(
    ("rows", "names"), [(risks, ("accuracy", "roc_auc", "log_loss")), (amounts, ("mae", "r2"))]
)
def test_intervals_cover_the_truth_and_sound_rules_are_seldom_marked(tree, numbers, rows, names):
    own = tree if rows is risks else numbers
    X, y = rows(120_000, 1)
    truth = own.evaluate(X, y).to_dict()
    reports = [own.evaluate(X[at::60], y[at::60]).to_dict() for at in range(60)]
    for name in names:
        low, high = np.transpose([report["intervals"][name] for report in reports])
        assert np.mean((low <= truth[name]) & (truth[name] <= high)) > 0.85
        assert np.mean(high - low) < 5.5 * np.std([report[name] for report in reports])
    assert sum(not all(rule["holds"] for rule in report["rules"]) for report in reports) <= 6


def test_the_rule_that_broke_is_marked_and_one_with_no_rows_is_named(tree, numbers):
    for own, (X, y) in ((tree, risks(4000, 1)), (numbers, amounts(4000, 1))):
        rules = own.apply(X)
        changed = y.where(rules != 1, y.max())
        report = own.evaluate(X[rules != 2], changed[rules != 2])
        assert [rule["holds"] for rule in report.to_dict()["rules"]][:3] == [False, None, True]
        assert "No longer holds: rule 1. No row came to rule 2." in str(report)


def test_a_review_takes_the_riskiest_rules_in_turn(tree):
    X, y = risks(5000, 1)
    review, rules = tree.evaluate(X, y).to_dict()["review"], tree.apply(X)
    risk, rate = tree.predict_proba_many(X)[True], y.groupby(rules).transform("mean")
    order = np.argsort(-risk.to_numpy(), kind="stable")
    assert review["class"] is True
    for budget, n_rows in zip(review["budgets"], (50, 250, 500), strict=True):
        assert budget["recall"] == pytest.approx(rate[order[:n_rows]].sum() / y.sum())
        assert [each["rule"] for each in budget["rules"]] == [*rules[order[:n_rows]].unique()]


def test_calibration_sets_each_bands_probability_beside_its_rate(tree):
    X, y = risks(3000, 1)
    for band in tree.evaluate(X, y).to_dict()["calibration"]:
        own = tree.apply(X).isin(band["rules"])
        expected = tree.predict_proba_many(X)[True][own].mean(), y[own].mean(), own.sum()
        assert (band["predicted"], band["outcome"], band["n_rows"]) == pytest.approx(expected)


def test_a_group_has_its_own_figures_and_its_gap_to_the_rest(tree, numbers):
    X, y = risks(6000, 1)
    y ^= (X.group == "north") & (X.c > 0.8)
    groups = tree.evaluate(X, y, by="group").to_dict()["groups"]
    assert list(groups) == ["north", "south", None]
    north, rest = (tree.evaluate(X[own], y[own]).to_dict() for own in (X.d > 0.7, X.d <= 0.7))
    assert all(groups["north"][name] == north[name] for name in ("n_rows", "rules", "intervals"))
    gap = groups["north"]["gaps"]["accuracy"]
    assert gap["gap"] == pytest.approx(north["accuracy"] - rest["accuracy"])
    assert gap["interval"][0] < gap["gap"] < gap["interval"][1] < 0
    X, y = amounts(3000, 1)
    high = numbers.evaluate(X, y, by="group").to_dict()["groups"][True]
    assert high["r2"] == pytest.approx(
        metrics.r2_score(y[X.group], numbers.predict_many(X)[X.group])
    )
    assert high["gaps"]["mae"]["interval"][0] > 0


def test_any_frame_gives_the_same_report(tree):
    X, y = risks(500, 1)
    expected = tree.evaluate(X, y, by="group").to_dict()
    assert json.dumps(expected, allow_nan=False)
    for frame in (pl.from_pandas(X), pa.Table.from_pandas(X)):
        assert tree.evaluate(frame, y.tolist(), by="group").to_dict() == expected
    assert tree.evaluate(X, y.astype(str), by="group").to_dict() == expected


@pytest.mark.parametrize("n_rows", [1, 2, 7])
def test_a_few_rows_give_a_report(tree, numbers, n_rows):
    for own, (X, y) in ((tree, risks(n_rows)), (numbers, amounts(n_rows))):
        report = own.evaluate(X, y, by="group")
        assert json.dumps(report.to_dict(), allow_nan=False)
        assert "nan" not in str(report) + report.to_html().replace("dominant", "")


@pytest.mark.filterwarnings("ignore:the tree has the classes")
def test_a_class_that_the_tree_lacks_counts_as_a_miss(tree):
    X, y = risks(400, 1)
    figures = tree.evaluate(X, ["new", *y[1:]]).to_dict()
    assert (figures["classes"][-1], figures["recall"][-1]) == ("new", 0)


def test_the_page_loads_nothing_and_keeps_text_as_text():
    evil = '</style></svg><script src="//x">&'
    X, chance = uniform(600)
    X = pd.DataFrame({evil: np.where(X.a > 0.5, evil, "b")})
    y = np.where((X[evil] == evil) & (chance < 0.9), evil, "z")
    page, tags = fitted(X, y).tree.evaluate(X, y, by=evil).to_html(), []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(page)
    assert sum(tag == "svg" for tag, _ in tags) == 4
    assert not any(tag == "script" or "src" in attributes for tag, attributes in tags)
    assert [attributes["href"] for _, attributes in tags if "href" in attributes] == ["data:,"]
    assert not re.search(r"url\(|@import", page)


def test_refusals_name_their_cause(tree, numbers):
    X, y = risks(300)
    cases = {
        "tests 'a', and X has no such column": lambda: tree.evaluate(X.drop(columns="a"), y),
        "by is 'sex'": lambda: tree.evaluate(X, y, by="sex"),
        "300 distinct values": lambda: tree.evaluate(X, y, by="c"),
        "holds times": lambda: tree.evaluate(X.assign(t=pd.Timestamp(0)), y, by="t"),
        "no label is one of the tree's classes": lambda: tree.evaluate(
            X, y.map({True: "y", False: "n"})
        ),
        "there are no rows": lambda: tree.evaluate(X[:0], y[:0]),
        "every weight is zero": lambda: tree.evaluate(X, y, 0),
        "has learnt no row": lambda: TSDTClassifier().tree.evaluate(X, y),
        "refit it first": lambda: Tree.from_dict(
            {"feature": "a", "threshold": 1, "children": [{}, {}]}
        ).evaluate(X, y),
    }
    for cause, call in cases.items():
        with pytest.raises(ValueError, match=cause):
            call()
    with pytest.raises(InvalidRowError, match="missing"):
        numbers.evaluate(X, [None] * len(X))
