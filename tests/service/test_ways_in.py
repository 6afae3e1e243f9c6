"""The same values give the same result by every way in."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from tests.cli.conftest import tsdt
from tests.service.conftest import MODEL
from tests.streams import learnt
from tests.tree.test_code_exports import function_of
from tsdt_stream import ClassicTSDTClassifier, InvalidRowError, Tree, TSDTClassifier
from tsdt_stream.sklearn import SparseTreeClassifier


def stream(odd, first):
    """Numbers from 0 to 39, with an odd value in every tenth row from `first` on."""
    numbers = np.random.default_rng(0).integers(40, size=1500).tolist()
    values = [odd if at % 10 == 0 and at >= first else n for at, n in enumerate(numbers)]
    return [({"a": v}, "odd" if v == odd else "high" if v > 19 else "low") for v in values]


def as_table(rows):
    return pd.DataFrame([x for x, _ in rows], dtype=object), [y for _, y in rows]


@pytest.fixture
def ways(client):
    def by_frames(rows, size=700):
        model = TSDTClassifier(seed=0)
        for at in range(0, len(rows), size):
            model.learn_many(*as_table(rows[at : at + size]))
        return model.tree

    def by_json(rows, size):
        client.delete(MODEL)
        for at in range(0, len(rows), size):
            events = [{"x": x, "y": y} for x, y in rows[at : at + size]]
            if (answer := client.post(f"{MODEL}/events", json=events)).status_code != 200:
                raise InvalidRowError(answer.json()["detail"])
        return Tree.from_dict(client.get(f"{MODEL}/tree").json())

    return {
        "rows": lambda rows: learnt(rows).tree,
        "frames": by_frames,
        "small frames": lambda rows: by_frames(rows, 60),
        "JSON by row": lambda rows: by_json(rows, 100),
        "JSON by column": lambda rows: by_json(rows, 750),
        "fit": lambda rows: SparseTreeClassifier(effort=0).fit(*as_table(rows)).tree_,
    }


@pytest.mark.parametrize("first", [0, 800])
@pytest.mark.parametrize("marker", ["n/a", " NULL", "?", ""])
def test_a_marker_among_numbers_is_missing(ways, marker, first):
    rows = stream(marker, first)
    (X, y), xs = as_table(rows), [x for x, _ in rows]
    trees = {name: learn(rows) for name, learn in ways.items()}
    for tree in trees.values():
        assert tree.predict_many(X).tolist() == [*map(function_of(tree), xs)] == y
        assert tree.predict_one({}) == tree.predict_one({"a": "N/A"}) == "odd"
        with pytest.raises(InvalidRowError, match="'a' is numeric"):
            tree.predict_one({"a": "unknown"})
    del trees["fit"]
    assert len(set(trees.values())) == 1


@pytest.mark.parametrize("first", [10, 800])
def test_other_text_after_numbers_is_refused(ways, first):
    for learn in ways.values():
        with pytest.raises(InvalidRowError, match="'a' is numeric, but got 'unknown'"):
            learn(stream("unknown", first))


def test_a_marker_among_words_is_a_category_even_if_it_comes_first(ways):
    regions = ["NA"] * 30 + ["NA", "EU", None] * 400
    rows = [({"region": region}, str(region)) for region in regions]
    for learn in ways.values():
        tree = learn(rows)
        assert [tree.predict_one({"region": r}) for r in ("NA", "EU", None)] == ["NA", "EU", "None"]


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_a_file_reads_a_marker_alike(tmp_path, name):
    rows = stream("n/a", 0)
    table = as_table(rows)[0].assign(y=as_table(rows)[1])
    text = (
        table.to_csv(index=False)
        if name == "a.csv"
        else table.to_json(orient="records", lines=True)
    )
    (tmp_path / name).write_text(text)
    tree = Tree.from_dict(tsdt("learn", tmp_path / name, "-l", "y", "--json").stdout)
    assert [tree.predict_one(x) for x, _ in rows] == [y for _, y in rows]
    assert "threshold" in tree.to_dict()["root"]


def test_the_classic_learner_waits_for_a_value_that_tells_the_kind():
    model = ClassicTSDTClassifier(seed=0)
    model.learn_many(*as_table(stream("n/a", 0)))
    assert "threshold" in model.to_dict()["root"]


def test_a_row_with_no_weight_decides_no_kind():
    rows = [({"a": "text"}, "low"), *stream(None, 0)]
    model = TSDTClassifier(seed=0)
    model.learn_many(*as_table(rows), w=[0] + [1] * 1500)
    assert model.tree == learnt(rows[1:]).tree


def test_fit_reads_a_struct_as_its_parts():
    ages = np.arange(200)
    X = pa.table({"user": [{"age": age} for age in ages], "noise": np.zeros(200)})
    model = SparseTreeClassifier(random_state=0).fit(X, ages > 99)
    assert (model.score(X, ages > 99), model.feature_importances_.tolist()) == (1, [1, 0])
