import re
from itertools import islice
from pkgutil import resolve_name

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier
from typer.testing import CliRunner

from benchmarks import classic, fitting, mechanisms
from benchmarks.__main__ import app
from benchmarks.learners import RefitTree
from benchmarks.streams import CONCEPTS, noisy_frame, read_stream, xor3
from tests.streams import rentals


@pytest.mark.slow
def test_a_comparison_takes_a_folder_and_gives_tables_and_pictures(tmp_path):
    lines = [f"{i % 7},{'ab'[i % 2]},{i % 7 > 3}" for i in range(300)]
    (tmp_path / "own.csv").write_text("\n".join(["n,letter,class", *lines]))
    options = ["--data", tmp_path, "--only", "own", "--pictures", tmp_path]
    result = CliRunner().invoke(app, ["compare", *map(str, options)], catch_exceptions=False)
    [summary] = [line for line in result.stdout.splitlines() if line.startswith("| TSDT |")]
    assert float(summary.split("|")[2]) > 95
    assert len(list(tmp_path.glob("*.png"))) == 2


def test_the_suites_run_every_learner_on_a_folder(tmp_path):
    X, y = noisy_frame(600, concept="boxes", n_features=4)
    X.assign(event=y).to_csv(tmp_path / "own.csv.gz", index=False)
    rare, drift = (
        CliRunner().invoke(app, [command, str(tmp_path)], catch_exceptions=False).stdout
        for command in ("rare", "drift")
    )
    for learner in ("TSDT", "refit"):
        assert float(re.search(rf"^\| {learner} \| ([\d.]+)", rare, re.MULTILINE)[1]) > 0.8
    assert float(re.search(r"\| mean accuracy \| ([\d.]+)", drift)[1]) > 75


def test_late_labels_are_scored_at_each_delay_for_every_learner(tmp_path):
    X, y = noisy_frame(1500, concept="boxes", n_features=4)
    times = pd.date_range("2024-01-01", periods=len(X), freq="h")
    X.assign(at=times, known_at=y, event=y).to_csv(tmp_path / "own.csv", index=False)
    assert "known_at" not in read_stream(tmp_path / "own.csv").rows[0][0]
    command = ["late", "--data", str(tmp_path), "--only", "own"]
    table = CliRunner().invoke(app, command, catch_exceptions=False).stdout
    for learner in ("TSDT", "TSDT, told the delay", "refit"):
        cells = re.search(rf"^\| own \| {learner} \| (.*) \|$", table, re.MULTILINE)[1].split(" | ")
        assert [float(cell.split(",")[0]) > 80 for cell in cells] == [True] * 3


def test_each_mechanism_and_constant_that_is_varied_exists():
    for name in (*(name for name, _ in mechanisms._MECHANISMS.values()), *mechanisms._CONSTANTS):
        assert resolve_name(f"tsdt_stream._online.{name}") is not None


def test_the_regression_suite_runs_every_learner_that_can_read_a_folder(tmp_path):
    X, y = rentals(500)
    X.assign(target=y).to_csv(tmp_path / "own.csv", index=False)
    table = CliRunner().invoke(app, ["regression", str(tmp_path)], catch_exceptions=False).stdout
    for learner in ("TSDT", "refit"):
        assert float(re.search(rf"^\| {learner} \| ([\d.]+)", table, re.MULTILINE)[1]) > 0.9
    assert "| River HT, model leaves | fails |" in table


@pytest.mark.slow
def test_a_published_row_is_rerun_by_every_learner(tmp_path, monkeypatch):
    lines = [f"{i % 2},{i // 2 % 2},{i // 4 % 2},{i % 2 ^ i // 2 % 2}" for i in range(80)]
    (tmp_path / "xor.csv").write_text("\n".join(["a,b,c,class", *lines]))
    monkeypatch.setattr(classic, "_EXPERIMENTS", [classic.Experiment("xor", 0.01, 200, 1, 0.5, 9)])
    monkeypatch.chdir(tmp_path)
    published, frontiers = (
        CliRunner().invoke(app, [command, "."], catch_exceptions=False).stdout
        for command in ("published", "frontiers")
    )
    [cells] = [line.split(" | ") for line in published.splitlines() if line.startswith("| xor")]
    given, *measured = (float(cell.split()[0]) for cell in cells[4:])
    assert (given, len(measured)) == (50, 3)
    assert min(measured) > 95
    assert frontiers.count("| xor |") == 3
    assert (tmp_path / "build/benchmarks/frontiers.png").exists()


def test_a_file_has_its_categories_named_and_its_gaps_left_out(tmp_path):
    (tmp_path / "own.csv").write_text("size,flag,region,class\n2.5,0,NA,x\n,1,EU,y\n")
    stream = read_stream(tmp_path / "own.csv")
    assert stream.nominal == ["region"]
    assert stream.rows == [
        ({"size": 2.5, "flag": 0, "region": "NA"}, "x"),
        ({"flag": 1, "region": "EU"}, "y"),
    ]


def test_the_refitted_tree_predicts_as_scikit_learn_does():
    X, y = noisy_frame(500)
    X = X.mask(X > 0.9)
    model, xs = RefitTree([]), [row.dropna().to_dict() for _, row in X.iterrows()]
    for x, label in zip(xs, y, strict=True):
        model.learn_one(x, label)
    model._refit()
    reference = DecisionTreeClassifier(ccp_alpha=2 / 500, random_state=0).fit(X, y)
    assert list(map(model.predict_one, xs)) == reference.predict(X).tolist()
    assert model.n_leaves == reference.get_n_leaves()


def test_xor3_has_its_stated_noise_and_decoy():
    rows = list(islice(xor3(0), 20_000))
    parity = np.array([x["bit0"] ^ x["bit1"] ^ x["bit2"] for x, _ in rows])
    assert np.mean(parity == [y for _, y in rows]) == pytest.approx(0.9, abs=0.01)
    assert np.mean(parity == [x["decoy"] for x, _ in rows]) == pytest.approx(0.7, abs=0.01)


@pytest.mark.parametrize("concept", CONCEPTS)
def test_a_noisy_frame_has_five_percent_of_its_labels_changed(concept):
    X, y = noisy_frame(20_000, concept=concept)
    assert np.mean(y != (CONCEPTS[concept](X.to_numpy().T) >= 0.5)) == pytest.approx(0.05, abs=0.01)


@pytest.mark.slow
def test_the_table_benchmarks_compare_on_bundled_tables(monkeypatch):
    monkeypatch.setattr(fitting, "_IN_SKLEARN", ("wine",))
    monkeypatch.setattr(fitting, "_IN_RIVER", ())
    eight, ablation = (
        CliRunner().invoke(app, ["tables", part, "--splits", "1"], catch_exceptions=False).stdout
        for part in ("eight", "ablation")
    )
    assert min(map(float, re.search(r"\| wine \| ([\d.]+) \| ([\d.]+)", eight).groups())) > 80
    searched, _, greedy = map(float, re.findall(r"\| (0\.\d{4}) ", ablation))
    assert searched >= greedy > 0.9
