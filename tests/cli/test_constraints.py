import json

import pytest

from tests.cli.conftest import CSV, TABLE, learn, refusal, tsdt
from tests.naive import breaks_order, features_used, leaves


def test_constraints_name_columns_in_any_letter_case(write, tmp_path):
    options = ["--max-leaves", "3", "--set", "min_leaf_rows=40", "--set", "exclude=City,visits"]
    options += ["--set", 'monotone={"Dépense": -1}', "--save", tmp_path / "model"]
    result = tsdt("learn", write(CSV), "-l", "Churn", "--json", *options)
    assert result.stderr.startswith("Saved")
    renamed = write(CSV.replace("city", "CITY"))
    for tree in (json.loads(result.stdout), learn(renamed, "--resume", tmp_path / "model")):
        assert 1 < tree["n_leaves"] <= 3
        assert min(leaf["n_rows"] for leaf in leaves(tree)) >= 40
        assert features_used(tree) <= {"member", "dépense"}
        assert not breaks_order(tree, "dépense", -1, "Yes")
    assert b"Nice" not in (tmp_path / "model").read_bytes()


def test_the_frontier_has_a_line_for_each_size(write):
    output = tsdt("learn", write(CSV), "-l", "Churn", "--frontier", "--max-leaves", "4").stdout
    lines = [line.split() for line in output.split("features\n")[1].splitlines()]
    assert [line[0] for line in lines] == ["1", "2", "3", "4"]
    assert float(lines[0][1]) == pytest.approx(
        TABLE.Churn.value_counts(normalize=True).max(), abs=1e-3
    )
    assert float(lines[-1][1]) > 0.98


@pytest.mark.parametrize(
    ("assignment", "cause"),
    [
        ("exclude=town", "there is no column 'town'"),
        ('monotone={"spend": 1}', "there is no column 'spend'"),
        ('monotone={"city": 1}', "'city' has a direction"),
        ("exclude=churn", "'Churn', which is not used as a feature"),
        ("monotone=visits", "a dict from features"),
    ],
)
def test_a_constraint_that_cannot_apply_is_refused(write, assignment, cause):
    assert cause in refusal("learn", write(CSV), "-l", "Churn", "--set", assignment)


@pytest.mark.parametrize("flags", [["--max-leaves", "3"], ["--frontier"]])
def test_other_learners_refuse_the_flags_by_name(write, flags):
    result = tsdt("learn", write(CSV), "-l", "Churn", "--learner", "classic", *flags)
    assert result.exit_code == 2
    assert flags[0] in result.stderr
