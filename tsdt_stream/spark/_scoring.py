"""A tree as a column expression, which Spark compiles and runs with no Python."""

import json
from typing import Any

from pyspark.sql import Column, functions

from tsdt_stream._encoding.scalars import Name, show
from tsdt_stream._exports.cases import Comparison, Test, cases
from tsdt_stream._tree.document import from_dict
from tsdt_stream._tree.shape import CategoricalSplit
from tsdt_stream._tree.tree import JSON_FORMAT, Tree
from tsdt_stream.spark._columns import column


def prediction(tree: str | dict[str, Any]) -> Column:
    """What `predict_one` gives for each row. `tree` is any learner's JSON, as text or as a dict."""
    document = json.loads(tree) if isinstance(tree, str) else tree
    if not (isinstance(document, dict) and document.get("format") == JSON_FORMAT):
        raise ValueError(f"tree must be JSON in format {JSON_FORMAT}, as `to_dict` gives it")
    if document["root"] is None:
        return functions.lit(None).alias("prediction")
    own = from_dict(document)
    _kind("the classes", {own.prediction(leaf) for leaf in own.shape.leaves})
    categories: dict[Name, set[Any]] = {}
    for split in own.shape.splits.values():
        if isinstance(split, CategoricalSplit):
            categories.setdefault(split.feature, set()).update(*split.categories)
    kinds = {name: _kind(f"the categories of {show(name)}", c) for name, c in categories.items()}
    return _outcome(own, 0, kinds).alias("prediction")


def _outcome(tree: Tree, node: int, kinds: dict[Name, type]) -> Column:
    if node not in tree.shape.splits:
        return functions.lit(tree.prediction(node))
    tests, otherwise = cases(tree.shape.splits[node])
    chain: Any = functions  # whose `when` starts the chain that a column's goes on with
    for child, test in tests.items():
        chain = chain.when(_condition(test, kinds), _outcome(tree, child, kinds))
    fallback = _outcome(tree, otherwise, kinds)
    return chain.otherwise(fallback) if tests else fallback


def _condition(test: Test, kinds: dict[Name, type]) -> Column:
    """To Spark, NaN is the largest number; to the tree, it is missing."""
    values = column(str(test.feature))
    is_nan = functions.isnan(values.cast("double"))
    if isinstance(test, Comparison):
        if 2**53 <= abs(test.threshold) < 2**63:  # where a long would round as a double
            is_low = values <= int(test.threshold)
        else:
            is_low = values.cast("double") <= test.threshold
        return is_low if test.operator == "<=" else ~is_low & ~is_nan
    is_listed = values.isin(list(test.categories))
    if not test.takes_missing:
        return is_listed
    return is_listed | values.isNull() | (kinds[test.feature] is float and is_nan)


def _kind(what: str, values: set[Any]) -> type:
    kinds = {float if type(value) is int else type(value) for value in values}
    if len(kinds) > 1:
        raise ValueError(f"{what} are of several types, which one Spark column cannot hold")
    return kinds.pop() if kinds else str
