"""The databases that need no server. tests/databases and tests/spark have the others."""

import sqlite3
from contextlib import closing
from functools import cache, partial

import duckdb
import pytest

from tests import sql
from tests.streams import learnt

cases = cache(sql.cases)
TYPES = {"int64": "BIGINT", "double": "DOUBLE", "bool": "BOOLEAN", "string": "TEXT COLLATE NOCASE"}


def test_sqlite_agrees_with_the_model():
    with closing(sqlite3.connect(":memory:")) as db:
        for case in cases().values():
            sql.check(
                case, "sqlite", partial(sql.by_cursor, db.cursor(), "sqlite", TYPES, mark="?")
            )


def test_duckdb_agrees_with_the_model():
    def run(table, expression):
        with duckdb.connect(config={"default_collation": "nocase"}) as db:
            return [row[0] for row in db.from_arrow(table).select(expression).fetchall()]

    for case in cases().values():
        sql.check(case, "duckdb", run)


def test_in_sqlite_a_column_that_is_not_there_is_an_error():
    expression = cases()["text 0"][0].export("sql", dialect="sqlite")
    with closing(sqlite3.connect(":memory:")) as db, pytest.raises(sqlite3.Error, match="column"):
        db.execute(f"SELECT {expression}")


def test_what_a_dialect_cannot_hold_is_refused():
    model = learnt([({"a": i % 2, "A": i // 2 % 2}, i % 4) for i in range(200)])
    assert model.export("sql", dialect="PostgreSQL") == model.export("sql", dialect="postgres")
    for format, dialect, cause in (
        ("sql", "mysql", "would be one column"),
        ("sql", "oracle", "must be one of postgres, mysql"),
        ("sql", None, "needs a dialect.*postgres, mysql, sqlite, duckdb, spark"),
        ("rules", "mysql", "dialect is for the format sql"),
    ):
        with pytest.raises(ValueError, match=cause):
            model.export(format, dialect=dialect)
