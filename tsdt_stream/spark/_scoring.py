"""A tree as a column expression, which Spark compiles and runs with no Python."""

from collections.abc import Iterable
from reprlib import repr as show
from typing import Any

from pyspark.sql import Column, functions

from tsdt_stream import Tree
from tsdt_stream._tree.exports.cases import Comparison, Results, Test, cases, results
from tsdt_stream._tree.exports.dialects import find_dialect
from tsdt_stream._tree.exports.sql import time_condition
from tsdt_stream._tree.structure import Structure
from tsdt_stream.spark._columns import column


def prediction(tree: Tree | str | dict[str, Any]) -> Column:
    """What `predict_one` gives for each row. `tree` is a `Tree`, or its JSON as text or a dict."""
    flat = _as_tree(tree)._flat
    by_leaf = results(flat, None)
    _kind("the classes", by_leaf.values())
    return _outcome(flat.structure, by_leaf, 0).alias("prediction")


def probability(tree: Tree | str | dict[str, Any], label: Any) -> Column:
    """What `predict_proba_one` gives for a class, in each row. `tree` is as for `prediction`."""
    flat = _as_tree(tree)._flat
    by_leaf = results(flat, flat.classes[flat.code_of(label)])
    return _outcome(flat.structure, by_leaf, 0).alias("probability")


def _as_tree(tree: Tree | str | dict[str, Any]) -> Tree:
    return tree if isinstance(tree, Tree) else Tree.from_dict(tree)


def _outcome(structure: Structure, by_leaf: Results, node: int) -> Column:
    if node not in structure.splits:
        return functions.lit(by_leaf[node])
    tests, other = cases(structure.splits[node])
    chain: Any = functions  # `functions.when` starts a chain, and `Column.when` extends it.
    for child, test in tests.items():
        chain = chain.when(_condition(test, structure), _outcome(structure, by_leaf, child))
    otherwise = _outcome(structure, by_leaf, other)
    return chain.otherwise(otherwise) if tests else otherwise


def _condition(test: Test, structure: Structure) -> Column:
    if test.time:
        return functions.expr(time_condition(test, test.time, find_dialect("spark")))
    values = column(str(test.feature))
    is_nan = functions.isnan(values.cast("double"))  # To Spark, NaN is the largest number.
    if isinstance(test, Comparison):
        is_low = _is_up_to(values, test.threshold)
        return ~is_low & ~is_nan if test.operator == ">" else is_low
    kind = _kind(f"the categories of {show(test.feature)}", structure.features[test.feature] or ())
    is_missing = values.isNull() | (kind is float and is_nan)
    return values.isin(list(test.categories)) | (test.takes_missing and is_missing)


def _is_up_to(values: Column, threshold: float) -> Column:
    if 2**53 <= abs(threshold) < 2**63:  # Here a long would be rounded as a double.
        return values <= int(threshold)
    return values.cast("double") <= threshold


def _kind(what: str, values: Iterable[Any]) -> type:
    kinds = {float if type(value) is int else type(value) for value in values}
    if len(kinds) > 1:
        raise ValueError(f"{what} are of several types, which one Spark column cannot hold")
    return kinds.pop() if kinds else str
