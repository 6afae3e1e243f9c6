import io
import json
import re
import subprocess
import sys

import pandas as pd
import pytest

from tests.cli.conftest import CSV, TABLE, customers, learn, refusal, tree_of, tsdt
from tests.naive import features_used, walk
from tsdt_stream import ClassicTSDTClassifier, TSDTClassifier


def complete(table):
    return table.dropna().to_dict("records")


@pytest.fixture
def saved(write, tmp_path):
    learn(write(CSV), "--save", tmp_path / "model")
    return tmp_path / "model"


def test_learn_prints_a_readable_tree(write):
    output = tsdt("learn", write(CSV), "--label", "churn").stdout
    assert "city = Nice" in output
    assert "leaves from 600 rows" in output


def test_a_wrong_name_lists_the_columns(write):
    for options in (["-l", "chum"], ["-l", "Churn", "--ignore", "chum"]):
        message = refusal("learn", write(CSV), *options)
        assert "no column 'chum'; the file has: dépense, city, member, visits, Churn" in message


def test_options_reach_the_learner(write):
    options = ["--ignore", "member", "--categorical", "visits", "--split-penalty", "0"]
    expected = tree_of(
        TABLE.drop(columns="member"), nominal_attributes=["visits"], split_penalty=0, caution=0
    )
    assert learn(write(CSV), *options, "--set", "caution=0") == expected
    assert "visits" in features_used(expected)


def test_bad_options_are_refused_before_any_work(write, saved, tmp_path):
    command = ["learn", write(CSV), "-l", "Churn"]
    assert "max_depth" in refusal(*command, "--set", "depth=3")
    assert "max_depth must be" in refusal(*command, "--set", "max_depth=deep")
    assert "cannot save" in refusal(*command, "--save", tmp_path / "nowhere" / "model")
    assert "cannot become" in refusal(*command, "--resume", saved, "--categorical", "visits")
    assert tsdt(*command, "--resume", saved, "--split-penalty", "1").exit_code == 2
    assert tsdt(*command, "--encoding", "martian").exit_code == 2
    assert tsdt("learn", tmp_path / "absent.csv", "-l", "Churn").exit_code == 2


def test_shuffling_depends_on_the_seed_alone(write):
    file = write(TABLE.sort_values("Churn").to_csv(index=False))
    first, again, other = (learn(file, "--shuffle", "--seed", seed) for seed in (1, 1, 2))
    assert first == again != other
    assert first != learn(file)
    assert sum(first["root"]["counts"]) == 600


def test_resuming_goes_on_from_the_saved_rows(write, tmp_path):
    table = TABLE.assign(city=["x"] + [str(len(city)) for city in TABLE.city[1:]])
    first, second = table[:250].to_csv(index=False), table[250:].to_csv(index=False)
    learn(write(first), "--save", tmp_path / "model")
    resumed = learn(write(second.replace("city", "City")), "--resume", tmp_path / "model")
    assert resumed["n_seen"] == sum(resumed["root"]["counts"]) == 600
    # The second half's cities look like numbers, and must still be the first half's categories.
    assert all(walk(resumed, row)["prediction"] == row["Churn"] for row in complete(table))


def test_the_classic_learner_is_saved_and_shown(write, tmp_path):
    tree = learn(write(CSV), "--learner", "classic", "--save", tmp_path / "model")
    assert ClassicTSDTClassifier.load(tmp_path / "model").to_dict() == tree
    assert json.loads(tsdt("show", tmp_path / "model", "-f", "json").stdout) == tree


@pytest.mark.parametrize("form", ["text", "rules", "dot", "svg", "python"])
def test_show_prints_each_export(saved, form):
    assert tsdt("show", saved, "--format", form).stdout == TSDTClassifier.load(saved).export(form)


def test_sql_needs_a_dialect(saved):
    assert "postgres, mysql" in refusal("show", saved, "--format", "sql")


def test_show_refuses_another_kind_of_file(write):
    assert "model" in refusal("show", write(CSV))


def test_predict_answers_as_the_model_does(saved, write):
    model, X = TSDTClassifier.load(saved), TABLE.drop(columns="Churn")
    file = write(X.iloc[:, ::-1].to_csv(index=False, sep=";", decimal=","), "new.csv")
    output = tsdt("predict", saved, file, "--keep", "city", "--proba").stdout
    answers = pd.read_csv(io.StringIO(output))
    assert answers.city.tolist() == X.city.tolist()
    assert answers.prediction.tolist() == model.predict_many(X).tolist()
    assert answers["P(Yes)"].tolist() == pytest.approx(model.predict_proba_many(X)["Yes"].tolist())
    lines = tsdt("predict", saved, "-", "--json", stdin=CSV).stdout.splitlines()
    assert [json.loads(line)["prediction"] for line in lines] == answers.prediction.tolist()


def test_predict_needs_the_columns_that_the_tree_tests(saved, write):
    assert "no column 'city'" in refusal("predict", saved, write(CSV.replace("city", "town")))


def test_a_single_leaf_answers_every_row_and_formulas_stay_text(write, tmp_path):
    file = write("a,Churn\n-1.5,=1+1\n@b,=1+1\n-,=1+1\n")
    learn(file, "--save", tmp_path / "model")
    output = tsdt("predict", tmp_path / "model", file, "--keep", "a").stdout
    assert output.splitlines() == ["a,prediction", "-1.5,'=1+1", "'@b,'=1+1", "-,'=1+1"]


def test_escape_codes_never_reach_the_terminal(write):
    file = write(CSV.replace("city", "\x1b[2J[red]").replace("Nice", "\x1b]0;x"))
    assert "\x1b" not in tsdt("learn", file, "-l", "Churn").output + refusal(
        "learn", file, "-l", "x"
    )


@pytest.mark.slow
def test_a_closed_pipe_ends_the_command_quietly(saved, write):
    command = ["-m", "tsdt_cli", "predict", saved, write(customers(90_000).to_csv())]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, *command], **pipes) as process:
        assert process.stdout.readline() == b"prediction\n"
        process.stdout.close()
        assert process.stderr.read() == b""


def test_learning_spares_the_file_and_the_saved_models_label(write, saved):
    file = write(CSV)
    assert "would replace" in refusal("learn", file, "-l", "Churn", "--save", file)
    assert file.read_text() == CSV
    assert "is a feature of the saved model" in refusal(
        "learn", file, "-l", "city", "--resume", saved
    )


def test_predict_keeps_ids_as_they_are_and_counts_empty_rows(write, saved):
    rows = TABLE.head(3).assign(id=["NA", "007", "null"]).to_csv(index=False)
    result = tsdt("predict", saved, write(rows + ",,,,,\n"), "--keep", "id")
    assert [line.split(",")[0] for line in result.stdout.split()] == ["id", "NA", "007", "null"]
    assert "left out 1 empty row" in result.stderr
    lines = write(TABLE.head(1).assign(id=5).to_json(orient="records", lines=True), "new.jsonl")
    assert json.loads(tsdt("predict", saved, lines, "--keep", "id", "--json").stdout)["id"] == 5


def test_predict_and_show_open_a_trees_json(write, tmp_path):
    rows, saved = write(CSV), tmp_path / "model.tsdt"
    document = write(json.dumps(learn(rows, "--save", saved)), "tree.json")
    for command, *options in (["predict", rows, "--proba"], ["show", "-f", "rules"]):
        assert (
            tsdt(command, document, *options).stdout == tsdt(command, saved, *options).stdout != ""
        )
    assert "not a tree's JSON" in refusal("show", write('{"format": 1}', "bad.json"))


def test_help_does_not_wait_for_the_library():
    command = [sys.executable, "-X", "importtime", "-m", "tsdt_cli", "--help"]
    assert b"tsdt_stream" not in subprocess.run(command, capture_output=True, check=True).stderr


def test_help_lists_the_librarys_choices():
    assert "classic, dqn" in " ".join(tsdt("learn", "--help").stdout.replace("│", "").split())
    assert tsdt("show", __file__, "--format", "png").exit_code == 2


def test_costs_and_weights_reach_the_learner(write):
    table = TABLE.assign(size=1 + TABLE.index % 3)
    expected = tree_of(TABLE, table["size"], class_costs={"Yes": 20})
    file = write(table.to_csv(index=False))
    assert learn(file, "--cost", "Yes=20", "--weight", "Size") == expected
    assert learn(file, "--set", 'class_costs={"Yes": 20}', "--weight", "size") == expected
    assert learn(write(CSV), "--cost", "balanced") == tree_of(TABLE, class_costs="balanced")


def test_bad_costs_and_weights_are_refused(write):
    command = ["learn", write(CSV), "-l", "Churn"]
    assert "LABEL=COST" in refusal(*command, "--cost", "20")
    assert "'dépense' has an empty cell" in refusal(*command, "--weight", "dépense")
    assert "class_costs has 'yse'" in tsdt(*command, "--cost", "yse=2").stderr
    assert "does not offer" in tsdt(*command, "--cost", "Yes=2", "--learner", "classic").stderr


def test_learn_prints_each_score_beside_its_baseline(write):
    output = tsdt("learn", write(CSV), "--label", "Churn").stdout
    for name in ("ROC AUC", "average precision", "precision of Yes", "recall of No"):
        [score, baseline] = re.search(rf"{name} +([\d.]+) +([\d.]+)", output).groups()
        assert float(score) > float(baseline) + 0.3


def test_show_gives_a_probability_as_code(saved):
    expected = TSDTClassifier.load(saved).export("sql", dialect="sqlite", proba_of="Yes")
    assert (
        tsdt("show", saved, "-f", "sql", "--dialect", "sqlite", "--proba-of", "Yes").stdout
        == expected
    )
    assert "no class 'maybe'" in refusal(
        "show", saved, "-f", "sql", "--dialect", "sqlite", "--proba-of", "maybe"
    )
    assert "proba_of is for" in refusal("show", saved, "-f", "json", "--proba-of", "Yes")
