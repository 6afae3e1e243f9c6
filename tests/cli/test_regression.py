import json

import pytest

from tests.cli.conftest import learn, refusal, tsdt
from tests.streams import rentals
from tsdt_stream import TSDTRegressor

X, Y = rentals(800)
TABLE = X.assign(rides=Y.round(2))
CSV = TABLE.to_csv(index=False)
REGRESSION = ("--label", "rides", "--task", "regression")


def test_a_file_is_learnt_saved_scored_and_resumed(write, tmp_path):
    file, saved = write(CSV), tmp_path / "rides.tsdt"
    result = tsdt("learn", file, *REGRESSION, "--frontier", "--save", saved)
    assert "warning" not in result.stderr
    for words in ("unseen rows", "MAE", "RMSE", "R²", " ± "):
        assert words in result.stdout
    expected = TSDTRegressor.load(saved).predict_many(X).tolist()
    assert list(map(float, tsdt("predict", saved, file).stdout.split()[1:])) == expected
    first = tsdt("predict", saved, file, "--json").stdout.splitlines()[0]
    assert json.loads(first) == {"prediction": expected[0]}
    assert "does not offer --proba" in refusal("predict", saved, file, "--proba")
    assert learn(file, "--resume", saved, label="rides")["n_seen"] == 1600
    again = ("learn", file, "-l", "rides", "--resume", saved, "--task", "classification")
    assert "task is regression" in refusal(*again)


def test_a_decimal_comma_gives_the_same_tree(write):
    files = write(CSV), write(TABLE.to_csv(index=False, sep=";", decimal=","), "comma.csv")
    first, second = (learn(file, "--task", "regression", label="rides") for file in files)
    assert first == second


@pytest.mark.parametrize("cell", ["lots", "inf"])
def test_a_target_that_is_no_finite_number_is_named(write, cell):
    message = refusal("learn", write(f"{CSV}3,4.5,rain,{cell}\n"), *REGRESSION)
    assert "rides" in message
    assert cell in message


def test_a_sorted_file_is_learnt_whole_and_gets_no_scores(write):
    result = tsdt(
        "learn", write(TABLE.sort_values("rides").to_csv(index=False)), *REGRESSION, "--in-order"
    )
    assert "sorted order" in result.stderr
    assert result.stdout.endswith("from 800 rows.\n")


def test_without_the_task_it_says_how_to_ask_for_it(write):
    assert "--task regression" in tsdt("learn", write(CSV), "-l", "rides", "--in-order").stderr


@pytest.mark.parametrize(
    "flags", [("--learner", "classic"), ("--learner", "dqn"), ("--cost", "1=2")]
)
def test_what_does_not_go_with_regression_is_refused(write, flags):
    result = tsdt("learn", write(CSV), *REGRESSION, *flags)
    assert result.exit_code
    assert "does not offer" in " ".join(result.stderr.replace("│", "").split())
