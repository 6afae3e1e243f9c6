"""Awkward trees and rows, on which each database's SQL must say what the model says."""

import math
import random
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
from sqlglot import exp

from tests.naive import splits
from tests.streams import learnt, mixed, rentals
from tsdt_stream import Tree, TSDTClassifier, TSDTRegressor

TEXTS = [
    "a",
    "A",
    "a ",
    "á",
    "",
    "0",
    "it's",
    '"',
    "\\",
    "\\n",
    "\n",
    "😀",
    "%s",
    "${x}",
    "NaN",
    "--",
]
NUMBERS = [25.678979, 0.5, 0.0, -0.0, -1.5, 0.1, 0.1 + 0.2, 5e-300, -1e300, 1.7e9 + 1 / 7, 2.0**53]
NAMES = {"age": 'A"ge\\', "plan": "it's; -- `", "spend": "select", "visits": "user.é"}


def tree_of(root, classes, **fields):
    def filled(node):
        if not isinstance(node, dict):
            counts = [float(label == node) for label in classes]
            return {"prediction": node, "counts": counts, "proba": counts, "alpha": 1, "beta": 1}
        return node | {"children": list(map(filled, node["children"]))}

    header = {"format": 1, "version": 1, "n_seen": 1, "split_penalty": 0, "optimal": False}
    header |= fields
    return Tree.from_dict(
        header | {"classes": classes, "accuracy": {"mean": 1, "std": 0}, "root": filled(root)}
    )


def _by_category(values, labels, *, missing):
    """A leaf for each value, and one for all others."""
    groups = [*([value] for value in values), []]
    split = {"feature": "v", "categories": groups, "missing": missing, "other": len(values)}
    return tree_of(split | {"children": labels}, labels)


def _around(tree, rows):
    """The rows, and some with a value at, beside or beyond each threshold."""
    rng, xs = random.Random(0), list(rows)
    for split in splits(tree.to_dict()):
        if (cut := split.get("threshold")) is not None:
            near = [cut, math.nextafter(cut, math.inf), 0.0, None, math.nan, math.inf]
            xs += [
                x | {split["feature"]: v} for v in near for x in rng.sample(rows, min(4, len(rows)))
            ]
    return xs


def cases():
    """By name: a tree, its rows, and the class whose probability is wanted, or None."""
    rows = [({NAMES.get(k, k): v for k, v in x.items()}, y) for x, y in mixed(3000)[:1500]]
    large, (X, y) = learnt(rows, split_penalty=0, caution=0, max_leaves=40).tree, rentals(600)
    regressor = TSDTRegressor(seed=0)
    regressor.learn_many(X.assign(temp=X.temp - 20), y / 7)
    xs = _around(large, [x for x, _ in rows[:300]])
    found = {
        "classes": (large, xs, None),
        "probabilities": (large, xs, "leave"),
        "numbers": (regressor.tree, _around(regressor.tree, X.to_dict("records")), None),
    }
    for name, values, labels, others in (
        ("text", TEXTS, [*reversed(TEXTS), "other"], ["b", "a  ", "À"]),
        ("codes", [0, -7, 2**62 + 1], [1, 2**62 + 1, -3, 0], [1, 2**62]),
        ("fractions", [0.0, 0.1], [0.1, 1e300, -2.5], [math.nan, 0.2, 0.10000000149011612]),
        ("flags", [False], [True, False], [True]),
    ):
        xs = [{"v": value} for value in (*values, *others, None)]
        for missing in (0, len(values)):
            found[f"{name} {missing}"] = _by_category(values, labels, missing=missing), xs, None
    flags = [{"v": value} for value in (False, True, None)]
    ordinal = learnt([(x, bool(x["v"])) for x in flags[:2] * 50], monotone={"v": 1})
    found["monotone flags"] = ordinal.tree, flags, None
    gappy = learnt([(x, x["v"] is None) for x in flags * 50], monotone={"v": 1})
    found["monotone flags with gaps"] = gappy.tree, flags, None
    grades = pd.Categorical(["low", "mid", "high"] * 50, ["low", "mid", "high", "top"], True)
    graded = TSDTClassifier(seed=0)
    graded.learn_many(pd.DataFrame({"v": grades}), grades >= "high")
    found["ordered"] = graded.tree, [{"v": v} for v in (*grades.categories, "new", None)], None
    singles = [{"v": value} for value in (*np.float32([0.1, 0.2, 0.3, 0.5]), None)]
    found["singles"] = _by_category([0.1, 0.2 + 1e-12, 0.5], [*"abcd"], missing=0), singles, None
    for at, cut in enumerate([*NUMBERS, -sys.float_info.max]):
        split = {"feature": "v", "threshold": cut, "missing": at % 2, "children": ["low", "high"]}
        tree = tree_of(split, ["low", "high"])
        found[f"threshold {cut}"] = tree, _around(tree, [{"v": v} for v in NUMBERS]), None
    return found


def as_table(xs, *, has_nan=True):
    """With a column `at` for the order. Where a database has no NaN or infinity, they are NULL."""
    columns = {name: [x.get(name) for x in xs] for name in sorted({n for x in xs for n in x})}
    for values in () if has_nan else columns.values():
        values[:] = [None if isinstance(v, float) and not math.isfinite(v) else v for v in values]
    return pa.table({"at": range(len(xs)), **columns})


def check(case, dialect, run, *, has_nan=True):
    """`run` takes an Arrow table and an expression, and gives its value for each row."""
    tree, xs, label = case
    table = as_table(xs, has_nan=has_nan)
    rows = table.to_pylist()
    expected = [tree.predict_proba_one(x)[label] if label else tree.predict_one(x) for x in rows]
    assert run(table, tree.export("sql", dialect=dialect, proba_of=label)) == expected


def by_cursor(cursor, dialect, types, table, sql, mark="%s"):
    """A `run` for a database's own driver. `types` has the columns', by Arrow's."""
    quoted = [exp.to_identifier(name, quoted=True).sql(dialect) for name in table.column_names]
    columns = (
        f"{name} {types[str(kind)]}" for name, kind in zip(quoted, table.schema.types, strict=True)
    )
    cursor.execute("DROP TABLE IF EXISTS t")
    cursor.execute(f"CREATE TABLE t ({', '.join(columns)})")
    rows = [tuple(row.values()) for row in table.to_pylist()]
    cursor.executemany(f"INSERT INTO t VALUES ({', '.join([mark] * len(quoted))})", rows)
    cursor.execute(f"SELECT {sql} FROM t ORDER BY {quoted[0]}")
    return [value for (value,) in cursor.fetchall()]
