"""The tree as a Python function for the standard library alone. `repr` keeps text as text."""

from collections.abc import Iterable, Iterator

from tsdt_stream._data.kinds import MISSING_MARKERS, is_number
from tsdt_stream._data.scalars import Scalar
from tsdt_stream._tree.exports.cases import Comparison, Results, Test, cases, results
from tsdt_stream._tree.exports.python_times import READ_NUMBERS, READ_TIMES
from tsdt_stream._tree.flat import FlatTree
from tsdt_stream._tree.structure import Structure

_HEAD = '''\
def predict(x):
    """Takes a dict of features. An absent key, None, NaN and pandas' NA are missing."""'''
_FLATTEN = """\
    while nested := {k: v for k, v in x.items() if isinstance(v, dict)}:
        parts = {f"{k}.{part}": v for k in nested for part, v in nested[k].items()}
        x = {k: v for k, v in x.items() if k not in nested} | parts"""
_DROP_MISSING = """\
    x = {k: v for k, v in x.items() if v is not None and type(v).__name__ != "NAType" and v == v}"""
_DROP_MARKERS = """\
    numeric, markers = {!r}, {!r}
    x = {{k: v for k, v in x.items() if not (k in numeric and str(v).strip() in markers)}}"""


def to_python(tree: FlatTree, proba_of: object = None) -> str:
    structure = tree.structure
    head = [
        _HEAD,
        *[_FLATTEN] * any("." in str(name) for name in structure.features),
        _DROP_MISSING,
    ]
    if structure.zones:
        head += [f"    zones = {structure.zones!r}", READ_TIMES]
    if names := [name for name, known in structure.as_given.items() if _has_numbers(known)]:
        head.append(READ_NUMBERS.format(names))
    if names := sorted(structure.takes_text, key=repr):
        head.append(
            f"    x = {{k: v for k, v in x.items() if not (k in {names!r} and isinstance(v, str))}}"
        )
    numeric = {name for name, categories in structure.features.items() if categories is None}
    if names := sorted(numeric - structure.takes_text, key=repr):
        head.append(_DROP_MARKERS.format(names, list(MISSING_MARKERS)))
    return "\n".join([*head, *_lines(structure, results(tree, proba_of), 0, "    ")])


def _has_numbers(categories: Iterable[Scalar] | None) -> bool:
    return categories is None or any(map(is_number, categories))


def _lines(structure: Structure, by_leaf: Results, node: int, indent: str) -> Iterator[str]:
    while node in structure.splits:
        tests, node = cases(structure.splits[node])
        for child, test in tests.items():
            yield f"{indent}if {_expression(test)}:"
            yield from _lines(structure, by_leaf, child, indent + "    ")
    yield f"{indent}return {by_leaf[node]!r}"


def _expression(test: Test) -> str:
    if isinstance(test, Comparison):
        return f"float(x.get({test.feature!r}, 'nan')) {test.operator} {test.threshold!r}"
    return f"x.get({test.feature!r}) in {[*test.categories, *[None] * test.takes_missing]!r}"
