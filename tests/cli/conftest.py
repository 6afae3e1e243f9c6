import io
import json
import random
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from tsdt_cli.commands import app
from tsdt_stream._data.frames import read_batch
from tsdt_stream._engine import Engine
from tsdt_stream._online import long_search


def customers(n_rows=600):
    rng = random.Random(0)
    rows = []
    for _ in range(n_rows):
        spend, city = round(rng.uniform(0, 90), 2), rng.choice(["Zürich", "Nice", "Écija, S"])
        member = rng.random() < 0.5
        churns = spend > 40 if city == "Nice" else member
        spend = None if rng.random() < 0.05 else spend
        rows.append([spend, city, member, rng.randrange(5), "Yes" if churns else "No"])
    return pd.DataFrame(rows, columns=["dépense", "city", "member", "visits", "Churn"])


TABLE = customers()
CSV = TABLE.to_csv(index=False)


def workbook(startrow=0, startcol=0, **sheets):
    with pd.ExcelWriter(file := io.BytesIO()) as book:
        for name, table in sheets.items():
            table.to_excel(book, sheet_name=name, index=False, startrow=startrow, startcol=startcol)
    return file.getvalue()


def tree_of(table, w=1.0, *, is_concluded=True, **parameters):
    """As `tsdt learn` finds it or, as a stream without a last search, as the service does."""
    model, X, y = Engine(seed=0, **parameters), table.iloc[:, :-1], table.iloc[:, -1]
    if is_concluded:
        batch, sizes = read_batch(X, y, w, lambda _: True), np.ones(len(table), np.int32)
        model, *_ = model.with_table(batch, sizes, None, lambda _: None, with_frontier=False)
    else:
        model.learn_frame(X, y, w)
    return model.tree.to_dict()


def tsdt(*arguments, stdin=None):
    return CliRunner().invoke(app, list(map(str, arguments)), stdin, catch_exceptions=False)


@pytest.fixture(scope="package", autouse=True)
def _short_searches():
    """These tests are of reading and printing, which need no long search of a small table."""
    with patch.object(long_search, "_LEAST_WORK", long_search._LEAST_WORK // 20):
        yield


@pytest.fixture
def write(tmp_path):
    def write(data, name="rows.csv"):
        (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        return tmp_path / name

    return write


def learn(file, *options, label="Churn", stdin=None):
    result = tsdt("learn", file, "--label", label, "--json", *options, stdin=stdin)
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def refusal(*arguments):
    result = tsdt(*arguments)
    assert (result.exit_code, result.stdout) == (1, "")
    return result.stderr
