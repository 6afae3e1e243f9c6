from functools import partial

import psycopg
import pyarrow as pa
import pymysql
import pytest

from tests import sql_times
from tests.sql import by_cursor, cases, check
from tests.streams import learnt

CASES = cases()
TYPES = {"int64": "BIGINT", "double": "DOUBLE PRECISION", "bool": "BOOLEAN", "string": "TEXT"}
TYPES |= {"float": "FLOAT(24)"}


@pytest.mark.parametrize("name", CASES)
def test_postgres_agrees_with_the_model(postgres, name):
    check(CASES[name], "postgres", partial(by_cursor, postgres, "postgres", TYPES))


@pytest.mark.parametrize("session", ["UTC", "America/New_York", "Asia/Kathmandu"])
def test_postgres_reads_raw_times_in_any_session(postgres, session):
    postgres.execute(f"SET TIME ZONE '{session}'")
    types = TYPES | sql_times.types("TIMESTAMP", "TIMESTAMPTZ", "DATE", "TIME")
    sql_times.check("postgres", partial(by_cursor, postgres, "postgres", types))


@pytest.mark.parametrize("session", ["+00:00", "-09:30"])
def test_mysql_reads_raw_times_in_any_session_with_no_zone_tables(mysql, session):
    types = TYPES | sql_times.types("DATETIME(6)", "TIMESTAMP(6) NULL", "DATE", "TIME(6)")

    def run(table, sql):
        mysql.execute("SET time_zone = '+00:00'")  # The driver drops a value's offset.
        by_cursor(mysql, "mysql", types, table, "1")
        mysql.execute(f"SET time_zone = '{session}'")
        mysql.execute(f"SELECT {sql} FROM t ORDER BY `at`")
        return [value for (value,) in mysql.fetchall()]

    sql_times.check("mysql", run, earliest=1970)


def test_a_time_as_text_is_an_error_and_never_a_guess(postgres, mysql):
    tree = sql_times.trees("CET")["hour"][0]
    table = pa.table({"at": [0], sql_times.NAME: ["2025-01-01T10:00:00+09:00"]})
    with pytest.raises(psycopg.Error, match="text"):
        by_cursor(postgres, "postgres", TYPES, table, tree.export("sql", dialect="postgres"))
    with pytest.raises(pymysql.Error, match="a column of a time type"):
        by_cursor(mysql, "mysql", TYPES, table, tree.export("sql", dialect="mysql"))


@pytest.mark.parametrize("values", [[True, False, None], ["t", "f", "true"]])
def test_postgres_takes_the_letters_of_its_dump_for_booleans(postgres, values):
    tree = learnt([({"v": letter}, letter) for letter in "tf" * 50]).tree
    table, sql = pa.table({"at": range(3), "v": values}), tree.export("sql", dialect="postgres")
    expected = ["t", "f", tree.predict_one({})]
    assert by_cursor(postgres, "postgres", TYPES, table, sql) == expected


def test_postgres_tells_letters_apart_where_its_collation_does_not(postgres):
    postgres.execute(
        "CREATE COLLATION loose (provider=icu, locale='und-u-ks-level1', deterministic=false)"
    )
    types = TYPES | {"string": "TEXT COLLATE loose"}
    check(CASES["text 0"], "postgres", partial(by_cursor, postgres, "postgres", types))


@pytest.mark.parametrize("mode", ["DEFAULT", "'ANSI,NO_BACKSLASH_ESCAPES'"])
@pytest.mark.parametrize("name", CASES)
def test_mysql_agrees_with_the_model_in_any_mode(mysql, name, mode):
    mysql.execute(f"SET sql_mode = {mode}")
    check(CASES[name], "mysql", partial(by_cursor, mysql, "mysql", TYPES), has_nan=False)


def test_mysql_reads_a_column_of_another_character_set(mysql):
    tree, xs, _ = CASES["text 0"]
    types, xs = TYPES | {"string": "TEXT CHARACTER SET latin1"}, [x for x in xs if x["v"] != "😀"]
    check((tree, xs, None), "mysql", partial(by_cursor, mysql, "mysql", types))
