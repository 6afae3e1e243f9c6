"""The databases that need no server. tests/databases and tests/spark have the others."""

import math
import random
import sqlite3
import struct
from contextlib import closing
from functools import cache, partial

import duckdb
import pytest

from tests import sql, sql_times
from tests.streams import learnt
from tsdt_stream._tree.exports.dialects import find_dialect

cases = cache(sql.cases)
TYPES = {"int64": "BIGINT", "double": "DOUBLE", "bool": "BOOLEAN", "string": "TEXT COLLATE NOCASE"}
TYPES |= {"float": "REAL"}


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


@pytest.mark.parametrize("session", ["UTC", "America/New_York"])
def test_duckdb_reads_raw_times_in_any_session(session):
    with duckdb.connect() as db:
        db.execute(f"SET TimeZone = '{session}'")

        def run(table, expression):
            return [row[0] for row in db.from_arrow(table).select(expression).fetchall()]

        sql_times.check("duckdb", run, has_nanoseconds=True)


def test_sqlite_reads_times_from_text():
    with closing(sqlite3.connect(":memory:")) as db:
        run = partial(sql.by_cursor, db.cursor(), "sqlite", TYPES, mark="?")
        sql_times.check("sqlite", run, columns=sql_times.as_texts)


@pytest.mark.parametrize(
    ("value", "cause"),
    [("03/04/2025", "ISO 8601"), (1.7e9, "ISO 8601"), ("2200-07-01T04:30Z", "1900 to 2099")],
)
def test_a_time_that_sqlite_cannot_read_is_an_error(value, cause):
    expression = sql_times.trees("Europe/Paris")["hour"][0].export("sql", dialect="sqlite")
    with closing(sqlite3.connect(":memory:")) as db, pytest.raises(sqlite3.Error, match=cause):
        db.execute(f"SELECT {expression} FROM (SELECT ? AS `{sql_times.NAME}`)", [value])


def test_sqlite_reads_every_float_as_itself():
    rng, dialect = random.Random(0), find_dialect("sqlite")
    values = [round(rng.uniform(-99, 99), rng.randrange(17)) for _ in range(3000)]
    values += filter(math.isfinite, struct.unpack("2000d", rng.randbytes(16_000)))
    with closing(sqlite3.connect(":memory:")) as db:
        for value in (*values, 5e-324, 1e22, 25.678979):
            written = dialect.write(dialect.literal(value))
            assert db.execute(f"SELECT {written}").fetchone() == (value,)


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
