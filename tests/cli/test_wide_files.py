"""Files of many columns, and of more rows than are held at once."""

import numpy as np
import pandas as pd
import pytest

from tests.cli.conftest import learn
from tests.cli.reading import batches_of, features_of
from tsdt_cli.files import queries, shuffling


def wide(n_rows, n_columns):
    X = pd.DataFrame(np.random.default_rng(0).random((n_rows, n_columns)).round(2)).add_prefix("a")
    return pd.concat([X, (X.a7 > 0.5).rename("y")], axis=1)


def test_a_wide_file_gives_its_tree(write):
    tree = learn(write(wide(200, 148).to_csv(index=False)), label="y")
    assert tree["root"]["feature"] == "a7"


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.parquet"])
def test_the_most_features_are_read(write, name):
    table = wide(30, 2048)
    data = {
        "a.csv": lambda: table.to_csv(index=False),
        "a.jsonl": lambda: table.to_json(orient="records", lines=True),
        "a.parquet": table.to_parquet,
    }
    X = features_of(write(data[name](), name), seed=0).to_pandas()
    assert sorted(X.to_numpy().tolist()) == sorted(table.iloc[:, :-1].to_numpy().tolist())


def test_a_shuffle_on_disk_keeps_each_row_and_mixes_them_all(write, monkeypatch):
    monkeypatch.setattr(shuffling, "_MOST_BYTES", 4000)
    monkeypatch.setattr(queries, "_MAX_CELLS", 400)
    file = write("a,y\n" + "".join(f"{n},k{n}\n" for n in range(9000)))
    batches = batches_of(file, seed=1)
    order = np.concatenate([rows.X["a"] for rows in batches])
    assert [f"k{n:.0f}" for n in order] == [label for rows in batches for label in rows.y]
    assert sorted(order) == list(range(9000))
    assert abs(np.corrcoef(order[1:], order[:-1])[0, 1]) < 0.05
    assert features_of(file, seed=1)["a"].to_pylist() == order.tolist()
