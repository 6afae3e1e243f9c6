import io
import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from tests.cli.conftest import CSV, TABLE, refusal, tsdt
from tests.naive import old_fields, walk
from tests.rl.conftest import X, Y, quick
from tsdt_stream import InvalidRowError, ModelFileError, TSDTClassifier
from tsdt_stream.rl import FittedTree, Growth, Rewards, Training

pytestmark = pytest.mark.slow

FORMATS = Path(__file__).parents[1] / "formats"
WITHOUT_EXTRA = "import sys; sys.modules.update(jax=None, gymnasium=None, sklearn=None)\n"


@pytest.fixture(scope="module")
def model():
    return quick().fit(X, Y)


@parametrize_with_checks([quick(training=Training(episodes=8))])
def test_scikit_learns_conventions(estimator, check):
    check(estimator)


def test_the_json_and_the_code_predict_as_the_model_does(model):
    strange = X.assign(plan="unheard of").mask(np.random.default_rng(0).random(X.shape) < 0.2)
    table, code = pd.concat([X, strange]), {}
    exec(model.export("python"), code)
    rows = [row.dropna().to_dict() for _, row in table.iterrows()]
    expected = model.predict(table).tolist()
    assert [walk(model.to_dict(), row)["prediction"] for row in rows] == expected
    assert list(map(code["predict"], rows)) == expected
    assert model.score(X, Y) > 0.85
    assert model._repr_mimebundle_()["text/html"].startswith("<svg")


def test_the_best_trees_are_distinct_and_ranked(model):
    trees = model.best_trees_
    merits = [tree.f1 - 0.01 * tree.n_leaves for tree in trees]
    assert len({tree.export() for tree in trees}) == len(trees) > 5
    assert merits == pytest.approx(sorted(merits, reverse=True))
    assert merits[0] >= (model.history_.f1 - 0.01 * (model.history_.n_splits + 1)).max() - 1e-9
    assert model.best_tree_.to_dict() == trees[0].to_dict() == model.to_dict()


def test_a_search_can_set_one_option_of_a_group():
    model = quick().set_params(growth__max_splits=2, rewards__measure="f1", solver="ddqn")
    assert (model.growth.max_splits, model.rewards, model.solver) == (
        2,
        Rewards(measure="f1"),
        "ddqn",
    )
    with pytest.raises(ValueError, match="max_splits"):
        model.set_params(growth__splits=2)


def test_nullable_boolean_labels_stay_booleans():
    labels = pd.Series(np.arange(len(X)) % 2 == 0, dtype="boolean")
    assert quick().fit(X, labels).predict(X).dtype == bool


def test_the_history_is_plotted(model):
    assert len(model.history_) == 30
    figure = model.plot_history()
    figure.savefig(io.BytesIO())
    assert figure.axes[1].lines[0].get_ydata().tolist() == model.history_.f1.tolist()


@pytest.mark.parametrize(
    "convert", [pl.from_pandas, pa.table, np.array, lambda X: X.to_numpy().tolist()]
)
def test_every_kind_of_table_gives_the_same_predictions(model, convert):
    assert quick().fit(convert(X), Y).predict(convert(X)).tolist() == model.predict(X).tolist()


def test_each_tree_predicts_on_its_own(model):
    tree = model.policy_tree_
    assert tree.predict(X.to_numpy()).tolist() == tree.predict(X.iloc[:, ::-1]).tolist()
    with pytest.raises(ValueError, match="lacks the column"):
        tree.predict(X.add_prefix("my_"))


def test_numbers_may_be_categories_and_a_column_may_be_empty():
    table = pd.DataFrame({"gap": np.nan, "code": [1, 2, 3] * 20})
    root = quick(nominal_attributes=["code"]).fit(table, table.code == 2).to_dict()["root"]
    assert sorted(root["categories"]) == [[1, 3], [2]]


@pytest.mark.parametrize(("values", "labels"), [([1] * 20, [0, 1] * 10), (range(20), [0] * 20)])
def test_a_table_with_nothing_to_split_gives_a_leaf(values, labels):
    for solver in ("dqn", "naf"):
        assert quick(solver).fit(pd.DataFrame({"a": values}), labels).best_tree_.n_leaves == 1


def test_bad_input_is_named_and_leaves_the_model_as_it_was():
    model = quick().fit(X, Y)
    before = model.predict(X).tolist()
    with pytest.raises(InvalidRowError, match="row 1: the label y is missing"):
        model.fit(X.iloc[:2, :2], ["a", None])
    with pytest.raises(InvalidRowError, match="'age' is numeric"):
        model.fit(pd.DataFrame({"age": [1, "old"]}), [0, 1])
    assert model.predict(X).tolist() == before
    for option in (
        "solver",
        "state",
        "growth",
        "rewards",
        "training",
        "seed",
        "nominal_attributes",
    ):
        with pytest.raises(ValueError, match=option):
            quick(**{option: "wrong"}).fit(X, Y)
    for group, option in ((Growth, "max_splits"), (Rewards, "measure"), (Training, "hidden")):
        with pytest.raises(ValueError, match=option):
            group(**{option: -1})


def test_a_saved_tree_opens_whole(model, tmp_path):
    model.save(tmp_path / "tree")
    for copy in (FittedTree.load(tmp_path / "tree"), pickle.loads(pickle.dumps(model))):
        assert copy.to_dict() == model.to_dict()
        assert np.array_equal(copy.predict_proba(X), model.predict_proba(X))
    with pytest.raises(ModelFileError, match="learns no more"):
        TSDTClassifier.load(tmp_path / "tree")
    with pytest.raises(ModelFileError, match="not a FittedTree"):
        FittedTree.load(FORMATS / "model-1.tsdt")


def test_without_the_extra_format_1_still_opens_and_the_import_says_what_to_install():
    def run(*arguments):
        script = WITHOUT_EXTRA + "from tsdt_cli.commands import app; app()"
        return subprocess.run(
            [sys.executable, "-c", script, *arguments],
            input=CSV,
            capture_output=True,
            text=True,
            check=False,
        )

    shown = run("show", FORMATS / "fitted-1.tsdt", "-f", "json").stdout
    stored = json.loads((FORMATS / "fitted-1.json").read_text())
    assert old_fields(json.loads(shown), stored) == stored
    refused = run("learn", "-", "-l", "Churn", "--learner", "dqn")
    assert refused.stderr.startswith(
        "tsdt: tsdt_stream.rl needs gymnasium: install tsdt-stream[rl]"
    )


def test_the_command_grows_saves_and_predicts(tmp_path):
    options = ["-l", "Churn", "--learner", "ddqn", "--set", "episodes=30", "--set", "max_splits=4"]
    learnt = tsdt("learn", "-", *options, "--json", "--save", tmp_path / "tree", stdin=CSV)
    table, labels = TABLE.drop(columns="Churn"), TABLE.Churn
    model = quick("ddqn", growth=Growth(max_splits=4)).fit(table, labels)
    assert json.loads(learnt.stdout) == model.to_dict()
    answers = tsdt("predict", tmp_path / "tree", "-", stdin=CSV).stdout.split()
    assert answers[1:] == model.predict(table).tolist()
    assert "learns no more" in refusal("learn", "-", "-l", "Churn", "--resume", tmp_path / "tree")
