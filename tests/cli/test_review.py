"""`tsdt evaluate`, `tsdt refit`, `--fixed-splits` and `--reasons`."""

import io
import json

import pandas as pd
import pytest

from tests.cli.conftest import CSV, TABLE, tree_of, tsdt
from tsdt_stream import Tree

X, Y = TABLE.drop(columns="Churn"), TABLE.Churn
TOP = {"feature": "VISITS", "threshold": 1.5, "missing": 0, "children": [{}, {}]}


@pytest.fixture(scope="module")
def tree():
    return Tree.from_dict(tree_of(TABLE))


@pytest.fixture
def saved(tree, write):
    return write(json.dumps(tree.to_dict()), "tree.json")


def test_the_report_is_the_librarys_however_the_file_is_saved(tree, saved, write, tmp_path):
    expected = json.loads(json.dumps(tree.evaluate(X, Y, X.visits, by="city").to_dict()))
    odd = "A title\n\n" + TABLE.rename(columns={"Churn": "CHURN"}).to_csv(
        index=False, sep=";", decimal=","
    )
    for text in (CSV, odd + "1;Nice;True;1;\n"):
        flags = "-l", "churn", "--by", "City", "--weight", "visits"
        assert json.loads(tsdt("evaluate", saved, write(text), *flags, "--json").stdout) == expected
    assert tsdt("evaluate", saved, write(CSV), "-l", "Churn").stdout == f"{tree.evaluate(X, Y)}\n"
    tsdt("evaluate", saved, write(CSV), "-l", "Churn", "--html", page := tmp_path / "report.html")
    assert page.read_text("utf-8") == tree.evaluate(X, Y).to_html()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["-l", "city"], "is a feature of the tree"),
        (["-l", "Churn", "--by", "dépense"], "distinct values"),
        (["-l", "Churn", "--by", "sex"], "no column 'sex'"),
    ],
)
def test_a_bad_report_names_its_cause(saved, write, flags, cause):
    result = tsdt("evaluate", saved, write(CSV), *flags)
    assert (result.exit_code, cause in result.stderr) == (1, True)


def test_the_page_replaces_no_input(saved, write):
    rows = write(CSV)
    assert tsdt("evaluate", saved, rows, "-l", "Churn", "--html", rows).exit_code == 1
    assert rows.read_text("utf-8") == CSV


def test_tests_alone_are_refitted_for_classes_or_numbers(write):
    top, rows = write(json.dumps(TOP), "top.json"), write(CSV)
    expected = Tree.from_dict(TOP).refit(X.rename(columns=str.upper), Y).to_dict()
    assert json.loads(tsdt("refit", top, rows, "-l", "Churn").stdout) == expected
    numbers = json.loads(tsdt("refit", top, rows, "-l", "dépense").stdout)["root"]["children"]
    assert numbers[1]["mean"] == pytest.approx(X.dépense[X.visits > 1].mean())
    assert "refit it first" in tsdt("predict", top, rows).stderr


@pytest.mark.parametrize("way", ["--shuffle", "--in-order"])
def test_a_file_is_learnt_under_fixed_splits(write, way):
    flags = write(CSV), "-l", "Churn", "--fixed-splits", write(json.dumps(TOP), "top.json"), way
    root = json.loads(tsdt("learn", *flags, "--json").stdout)["root"]
    assert (root["feature"], root["threshold"]) == ("visits", 1.5)
    assert all("children" in child for child in root["children"])
    assert "max_leaves is 1" in tsdt("learn", *flags, "--max-leaves", 1).stderr
    assert "not used as a feature" in tsdt("learn", *flags, "--ignore", "visits").stderr


def test_each_row_has_its_rule_and_its_own_reason(tree, saved, write):
    rows = pd.read_csv(io.StringIO(tsdt("predict", saved, write(CSV), "--reasons").stdout))
    assert list(rows.rule) == list(tree.apply(X))
    is_unknown = X.dépense.isna() & rows.reason.str.contains("dépense")
    assert is_unknown.any()
    assert list(rows.reason.str.contains("dépense is missing")) == list(is_unknown)
    line = tsdt("predict", saved, write(CSV), "--reasons", "--json").stdout.splitlines()[0]
    assert json.loads(line) == rows.iloc[0].to_dict()
