from functools import partial

import pytest

from tests.sql import by_cursor, cases, check

CASES = cases()
TYPES = {"int64": "BIGINT", "double": "DOUBLE PRECISION", "bool": "BOOLEAN", "string": "TEXT"}


@pytest.mark.parametrize("name", CASES)
def test_postgres_agrees_with_the_model(postgres, name):
    check(CASES[name], "postgres", partial(by_cursor, postgres, "postgres", TYPES))


def test_postgres_also_runs_the_standard_sql(postgres):
    check(CASES["classes"], None, partial(by_cursor, postgres, "postgres", TYPES))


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
