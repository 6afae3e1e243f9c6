"""The tree as a CASE expression in standard SQL.

It is flat, since parsers limit nesting: the first WHEN that holds decides, so each lists only the
tests that its rows pass, and none that they fail.
"""

from collections.abc import Iterator

from tsdt_stream._data.scalars import Scalar, show
from tsdt_stream._tree.exports.cases import Comparison, Test, cases, results
from tsdt_stream._tree.flat import FlatTree
from tsdt_stream._tree.structure import Structure


def to_sql(tree: FlatTree, proba_of: object = None) -> str:
    by_leaf = results(tree, proba_of)
    if len({isinstance(result, str) for result in by_leaf.values()}) > 1:
        raise ValueError("the classes mix strings and numbers, which one SQL column cannot hold")
    outcomes = [(tests, literal(by_leaf[leaf])) for tests, leaf in _paths(tree.structure, 0, ())]
    *whens, (_, otherwise) = outcomes
    lines = ("  WHEN " + "\n   AND ".join(tests) + f"\n  THEN {result}" for tests, result in whens)
    return "\n".join(["CASE", *lines, f"  ELSE {otherwise}", "END"]) if whens else otherwise


def _paths(
    structure: Structure, node: int, passed: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], int]]:
    """Each leaf, after the tests that lead to it."""
    while node in structure.splits:
        tests, node = cases(structure.splits[node])
        for child, test in tests.items():
            yield from _paths(structure, child, (*passed, _expression(test)))
    yield passed, node


def _expression(test: Test) -> str:
    column = identifier(str(test.feature))
    number = f"CAST({column} AS DOUBLE PRECISION)"
    known_number = f"NULLIF({number}, 'NaN')"  # to most databases, NaN is the largest number
    if isinstance(test, Comparison):
        operand = known_number if test.operator == ">" else number
        return f"{operand} {test.operator} {literal(test.threshold)}"
    listed = f"{column} IN ({', '.join(map(literal, test.categories))})"
    if not test.takes_missing:
        return listed
    holds_numbers = test.categories and not any(isinstance(c, str | bool) for c in test.categories)
    is_missing = f"{known_number if holds_numbers else column} IS NULL"
    return f"({listed} OR {is_missing})" if test.categories else is_missing


def identifier(name: str) -> str:
    return _quoted(name, '"')


def literal(value: Scalar | None) -> str:
    if isinstance(value, str):
        return _quoted(value, "'")
    if isinstance(value, float) and "e" not in repr(value):
        return f"{value!r}e0"  # a float: as a decimal, it could round to another
    return "NULL" if value is None else repr(value).upper()


def _quoted(text: str, quote: str) -> str:
    if "\0" in text:
        raise ValueError(f"SQL cannot hold {show(text)}, which has a NUL character")
    return quote + text.replace(quote, 2 * quote) + quote
