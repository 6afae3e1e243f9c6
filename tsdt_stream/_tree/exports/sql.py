"""The tree as a CASE expression, which SQLGlot writes in a database's dialect.

The CASE is flat, since parsers limit nesting. The first WHEN that holds decides, so each lists only
the tests that its rows pass, and none that they fail.
"""

import json
import math
from collections.abc import Iterator

from sqlglot import exp

from tsdt_stream._data.scalars import Name, Scalar, show
from tsdt_stream._data.times import (
    DAY_SECONDS,
    HOUR,
    HOUR_SECONDS,
    WEEKDAYS,
    TimePart,
    first_second_above,
)
from tsdt_stream._tree.exports.cases import Comparison, Test, cases, results
from tsdt_stream._tree.exports.dialects import Dialect, find_dialect
from tsdt_stream._tree.flat import FlatTree
from tsdt_stream._tree.structure import Structure


def to_sql(tree: FlatTree, proba_of: object, dialect: str | None) -> str:
    by_leaf, database = results(tree, proba_of), find_dialect(dialect)
    if len({isinstance(result, str) for result in by_leaf.values()}) > 1:
        raise ValueError("the classes mix strings and numbers, which one SQL column cannot hold")
    _check_names(tree.structure, database)
    *whens, (_, otherwise) = (
        (tests, database.write(database.result(by_leaf[leaf])))
        for tests, leaf in _paths(tree.structure, database, 0, ())
    )
    lines = ("  WHEN " + "\n   AND ".join(tests) + f"\n  THEN {result}" for tests, result in whens)
    case = "\n".join(["CASE", *lines, f"  ELSE {otherwise}", "END"]) if whens else otherwise
    zones = {database.write(database.column(str(n))): z for n, z in tree.structure.zones.items()}
    return database.times.around(case, zones)


def time_condition(test: Test, time: TimePart, dialect: Dialect) -> str:
    """A test of a time's part, on the time's own column."""
    part = dialect.times.part(dialect.write(dialect.column(str(time.name))), time.part, time.zone)
    if not isinstance(test, Comparison):
        days = [str(number) for number, day in enumerate(WEEKDAYS, 1) if day in test.categories]
        days += ["0"] * test.takes_missing
        return f"COALESCE({part}, 0) IN ({', '.join(days)})" if days else "1 = 0"
    if time.part != HOUR:
        return f"{part} {test.operator} {math.floor(min(max(test.threshold, 0), 12))}"
    hour, second = divmod(
        min(max(first_second_above(test.threshold), 0), DAY_SECONDS), HOUR_SECONDS
    )
    clock = dialect.times.clock.format(f"{hour:02}:{second // 60:02}:{second % 60:02}")
    return f"{part} {'>=' if test.operator == '>' else '<'} {clock}"


def _check_names(structure: Structure, dialect: Dialect) -> None:
    seen: dict[str, Name] = {}
    for name in structure.as_given:
        if (first := seen.setdefault(dialect.fold(str(name)), name)) is not name:
            raise ValueError(
                f"the features {show(first)} and {show(name)} would be one column in this "
                "database; rename one"
            )


def _paths(
    structure: Structure, dialect: Dialect, node: int, passed: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], int]]:
    """Each leaf, after the tests that lead to it."""
    while node in structure.splits:
        tests, node = cases(structure.splits[node])
        for child, test in tests.items():
            if test.time:
                written = time_condition(test, test.time, dialect)
            else:
                written = dialect.write(_condition(test, structure.features[test.feature], dialect))
            yield from _paths(structure, dialect, child, (*passed, written))
    yield passed, node


def _spellings(category: Scalar) -> list[str]:
    """The ways in which a category may read as text, from a column of any type."""
    if isinstance(category, str):
        return [category]
    return [json.dumps(category), *[f"{category}.0"] * (type(category) is int)]


def _condition(test: Test, named: list[Scalar] | None, dialect: Dialect) -> exp.Expr:
    """`named` has all the feature's categories in the tree, which tell its column's type."""
    column = dialect.column(str(test.feature))
    if isinstance(test, Comparison):
        column, threshold = (
            dialect.compared(column, test.threshold),
            dialect.literal(test.threshold),
        )
        if test.operator == ">":
            return exp.GT(this=dialect.known_number(column), expression=threshold)
        return exp.LTE(this=dialect.number(column), expression=threshold)
    kinds, values = set(map(type, named or ())), test.categories
    operand = column.copy()
    if str in kinds:
        are_letters = {*(named or ())} <= {"t", "f"}
        operand = dialect.text(dialect.as_dumped(operand) if are_letters else operand)
        values = tuple(text for value in values for text in _spellings(value))
    elif float in map(type, values):  # PostgreSQL would round the list to a column of float32.
        operand = dialect.number(operand)
    listed = exp.In(this=operand, expressions=list(map(dialect.literal, values)))
    if not test.takes_missing:
        return listed
    may_be_nan = bool(kinds) and kinds <= {int, float}
    is_missing = exp.Is(
        this=dialect.known_number(column) if may_be_nan else column, expression=exp.Null()
    )
    return exp.paren(exp.or_(listed, is_missing)) if values else is_missing
