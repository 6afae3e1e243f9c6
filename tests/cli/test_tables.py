"""A file is a table unless it is said to be a stream, and its scores are those of unseen rows."""

import re

import numpy as np
import pandas as pd
import pytest

from tests.cli.conftest import learn, refusal, tsdt
from tsdt_cli.commands import sampling
from tsdt_stream import Tree, TSDTClassifier
from tsdt_stream.sklearn import SparseTreeClassifier

QUICK = "--set", "effort=0.1"


def regions(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    region, a = rng.choice(list("ABCD"), n_rows), rng.random(n_rows).round(3)
    y = (a > 0.5) ^ np.isin(region, ["A", "C"]) ^ (rng.random(n_rows) < 0.1)
    return pd.DataFrame({"region": region, "a": a, "y": y * 1})


def learnt(write, table, *options):
    return learn(write(table.to_csv(index=False)), *options, label="y")


def printed(write, table, *options):
    result = tsdt("learn", write(table.to_csv(index=False)), "--label", "y", *options)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def test_the_order_of_the_rows_makes_no_difference(write):
    table, fresh = regions(1500), regions(5000, seed=1)
    document = learnt(write, table.sort_values("region"), *QUICK)
    assert document == learnt(write, table.sort_values("y"), *QUICK)
    true = np.mean(Tree.from_dict(document).predict_many(fresh) == fresh.y)
    assert abs(document["accuracy"]["mean"] - true) < 2 * document["accuracy"]["std"] < 0.03
    fitted = SparseTreeClassifier(effort=0.1, random_state=0).fit(table[["region", "a"]], table.y)
    assert Tree.from_dict(document).export() == fitted.tree_.export()


def test_the_json_has_the_printed_accuracy_and_so_has_the_saved_model(write, tmp_path):
    text = printed(write, regions(300), "--save", tmp_path / "m", *QUICK)
    accuracy = learnt(write, regions(300), *QUICK)["accuracy"]
    assert f"{accuracy['mean']:.1%} ± {200 * accuracy['std']:.1f}" in text
    assert re.search(rf"accuracy +{accuracy['mean']:.3f}", text)
    assert TSDTClassifier.load(tmp_path / "m").to_dict()["accuracy"] == accuracy


@pytest.mark.parametrize("options", [(), ("--set", "min_leaf_rows=2")])
def test_copies_of_a_row_stay_on_one_side(write, options):
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.integers(9, size=(200, 6))).add_prefix("x")
    copies = pd.concat([noise.assign(y=rng.integers(2, size=200))] * 12)
    assert learnt(write, copies, *options, *QUICK)["accuracy"]["mean"] < 0.62


def test_copies_are_found_where_rows_are_also_alike_by_chance(write):
    bits = pd.DataFrame(np.random.default_rng(0).integers(2, size=(200, 10))).add_prefix("x")
    tree = learnt(write, pd.concat([bits.rename(columns={"x0": "y"})] * 10), *QUICK)
    assert tree["n_leaves"] < 5
    assert tree["accuracy"]["mean"] < 0.62


@pytest.mark.parametrize("ids", [range(1200), [f"r{n}" for n in range(1200)]])
def test_an_id_does_not_hide_copies(write, ids):
    noise = pd.DataFrame(np.random.default_rng(0).random((100, 4)).round(3), columns=list("abcy"))
    copies = pd.concat([noise.assign(y=noise.y > 0.5)] * 12).assign(id=ids)
    assert learnt(write, copies, *QUICK)["accuracy"]["mean"] < 0.65


def test_a_shops_rows_with_either_label_are_no_copies(write):
    rng = np.random.default_rng(0)
    shops = pd.DataFrame(rng.random((20, 5)).round(3)).add_prefix("x")
    visits = shops.iloc[rng.integers(20, size=1000)]
    table = visits.assign(y=rng.random(1000) < np.where(visits.x0 > 0.5, 0.7, 0.3))
    assert learnt(write, table, *QUICK)["accuracy"]["mean"] > 0.65


def test_counts_stay_counts_when_a_column_is_left_out(write):
    cases = pd.DataFrame(np.random.default_rng(0).integers(3, size=(900, 3)), columns=list("abc"))
    table = cases.assign(y=cases.index % 4 < cases.a + 1).value_counts().reset_index()
    assert learnt(write, table, "--weight", "count", "--ignore", "c", *QUICK)["n_seen"] == 900


def test_rows_that_are_alike_by_chance_are_no_copies(write):
    bits = pd.DataFrame(np.random.default_rng(0).integers(2, size=(400, 3)), columns=list("abc"))
    assert learnt(write, bits.assign(y=bits.a ^ bits.b ^ bits.c))["accuracy"]["mean"] > 0.99


def test_the_rows_of_a_day_stay_on_one_side(write):
    rng = np.random.default_rng(0)
    day = np.arange(60).repeat(30)
    at = pd.Timestamp("2025-01-01") + pd.to_timedelta(
        day * 1440 + rng.integers(1440, size=1800), "m"
    )
    table = pd.DataFrame(
        {"at": at, "warmth": rng.random(60)[day], "y": rng.integers(2, size=60)[day]}
    )
    accuracy = learnt(write, table, *QUICK)["accuracy"]
    assert accuracy["mean"] < 0.7
    assert accuracy["std"] > 0.05


def test_counts_are_evidence_and_a_surveys_weights_are_not():
    X, y = pd.DataFrame({"plan": list("aabb")}), [0, 1, 0, 1]
    counted = SparseTreeClassifier().fit(X, y, [300, 2700, 2400, 600])
    assert counted.predict_proba(X)[::2, 1] == pytest.approx([0.9, 0.2], abs=0.005)
    assert "3,000 rows" in counted.tree_.export("rules")
    vast = SparseTreeClassifier(effort=0).fit(X, y, [3e6, 27e6, 24e6, 6e6])
    assert "30,000,000 rows" in vast.tree_.export("rules")
    survey = SparseTreeClassifier().fit(pd.concat([X, X]), y * 2, np.arange(1000, 1008))
    assert survey.tree_.n_seen == 8


def test_a_sample_keeps_a_rare_class_and_the_true_rates(write, monkeypatch):
    monkeypatch.setattr(sampling, "MOST_CELLS", 10_000)
    table = regions(8000)
    table.loc[:39, ["region", "y"]] = "E", 2
    result = tsdt("learn", write(table.to_csv(index=False)), "--label", "y", "--json", *QUICK)
    tree = Tree.from_dict(result.stdout)
    assert "of its 8,000 rows were drawn" in result.stderr
    assert 900 < tree.n_seen < 1100
    assert tree.predict_one({"region": "E", "a": 0.5}) == 2
    assert tree.to_dict()["root"]["counts"] == np.bincount(table.y).tolist()
    assert "--resume" in refusal(
        "learn",
        write(table.assign(at="2025-01-01").to_csv(index=False)),
        "--label",
        "y",
        "--time",
        "at",
    )


def test_a_saved_table_goes_on_as_a_table_or_as_a_stream(write, tmp_path):
    table, saved = regions(1200).sort_values("region"), tmp_path / "m"
    learnt(write, table[:600], "--save", saved, *QUICK)
    whole = learnt(write, table[600:], "--resume", saved)
    assert whole["n_seen"] == sum(whole["root"]["counts"]) == 1200
    assert np.mean(Tree.from_dict(whole).predict_many(table) == table.y) > 0.85
    assert "While learning" in printed(write, table[600:], "--resume", saved, "--in-order")


def late_rows(hours_late):
    rng = np.random.default_rng(0)
    at = pd.date_range("2025-01-01", periods=3000, freq="2min")
    table = pd.DataFrame({"at": at, "known": at + pd.Timedelta(hours=hours_late)})
    return table.assign(a=rng.random(3000).round(2), y=rng.integers(2, size=3000))


def test_a_backtest_learns_no_label_before_it_was_known(write, tmp_path):
    table = late_rows(10).assign(y=lambda table: (table.a > 0.5) ^ (table.index >= 1500))
    timed = "--time", "at", "--known-at", "known", "--save", tmp_path / "m"
    text = printed(write, table.sample(frac=1, random_state=0), *timed)
    model = TSDTClassifier.load(tmp_path / "m")
    assert (model.label_delay, model.to_dict()["n_seen"]) == (300, 3000)
    assert "known" not in model.export()
    # The 300 rows after the change were answered before any of their labels had come.
    assert 0.6 < float(re.search(r"accuracy +(\S+)", text)[1]) < 1 - 300 / 2700


def test_a_label_cannot_be_known_before_its_row(write):
    file = write(late_rows(-1).to_csv(index=False))
    cause = refusal("learn", file, "--label", "y", "--time", "at", "--known-at", "known")
    assert "before their rows came" in cause
    assert tsdt("learn", file, "--label", "y", "--known-at", "known").exit_code == 2


def test_a_label_that_is_known_at_midnight_has_only_a_date(write):
    table = late_rows(0)[::10]
    table["known"], timed = table["known"].dt.normalize(), ("--time", "at", "--known-at", "known")
    typed = learn(write(table.to_parquet(), "a.parquet"), *timed, label="y")
    assert typed == learnt(write, table, *timed)


def test_a_class_whose_labels_have_no_time_is_refused(write):
    table = late_rows(1)[:100]
    file = write(table.assign(known=table["known"].where(table.y == 1)).to_csv(index=False))
    cause = refusal("learn", file, "--label", "y", "--time", "at", "--known-at", "known")
    assert "with the label 0 have no time in --known-at" in cause
