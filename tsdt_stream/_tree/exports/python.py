"""The tree as a Python function that needs nothing else. `repr` keeps users' text as text."""

from collections.abc import Iterator

from tsdt_stream._tree.exports.cases import Comparison, Test, cases
from tsdt_stream._tree.flat import FlatTree

_HEAD = '''\
def predict(x):
    """The class of a dict of features. An absent key, None, NaN and pandas' NA are missing."""
    x = {k: v for k, v in x.items() if v is not None and type(v).__name__ != "NAType" and v == v}'''


def to_python(tree: FlatTree) -> str:
    return "\n".join([_HEAD, *_lines(tree, 0, "    ")])


def _lines(tree: FlatTree, node: int, indent: str) -> Iterator[str]:
    while node in tree.structure.splits:
        tests, node = cases(tree.structure.splits[node])
        for child, test in tests.items():
            yield f"{indent}if {_expression(test)}:"
            yield from _lines(tree, child, indent + "    ")
    yield f"{indent}return {tree.prediction(node)!r}"


def _expression(test: Test) -> str:
    if isinstance(test, Comparison):
        return f"float(x.get({test.feature!r}, 'nan')) {test.operator} {test.threshold!r}"
    return f"x.get({test.feature!r}) in {[*test.categories, *[None] * test.takes_missing]!r}"
