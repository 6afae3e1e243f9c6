"""A tree as a column expression, which Spark compiles and runs with no Python."""

from collections import defaultdict
from collections.abc import Callable
from reprlib import repr as show
from typing import Any

from pyspark.sql import Column, functions

from tsdt_stream import Tree
from tsdt_stream.spark._columns import column

Node = dict[str, Any]  # of the tree's JSON


def prediction(tree: Tree | str | dict[str, Any]) -> Column:
    """What `predict_one` gives for each row. `tree` is a `Tree`, or its JSON as text or a dict."""
    root = _as_tree(tree).to_dict()["root"]
    if root is None:
        return functions.lit(None).alias("prediction")
    _kind("the classes", {node["prediction"] for node in _nodes(root) if "prediction" in node})
    return _expression(root, lambda leaf: leaf["prediction"]).alias("prediction")


def probability(tree: Tree | str | dict[str, Any], label: Any) -> Column:
    """What `predict_proba_one` gives for a class, in each row. `tree` is as for `prediction`."""
    tree = _as_tree(tree)
    code, root = tree._flat.code_of(label), tree.to_dict()["root"]
    return _expression(root, lambda leaf: leaf["proba"][code]).alias("probability")


def _as_tree(tree: Tree | str | dict[str, Any]) -> Tree:
    return tree if isinstance(tree, Tree) else Tree.from_dict(tree)


def _nodes(root: Node) -> list[Node]:
    nodes = [root]
    for node in nodes:
        nodes += node.get("children", ())
    return nodes


def _expression(root: Node, result: Callable[[Node], Any]) -> Column:
    categories = defaultdict[Any, set[Any]](set)
    for node in _nodes(root):
        if "categories" in node:
            categories[node["feature"]].update(*node["categories"])
    kinds = {name: _kind(f"the categories of {show(name)}", c) for name, c in categories.items()}
    return _outcome(root, kinds, result)


def _outcome(node: Node, kinds: dict[Any, type], result: Callable[[Node], Any]) -> Column:
    if "prediction" in node:
        return functions.lit(result(node))
    children = [_outcome(child, kinds, result) for child in node["children"]]
    values, missing = column(str(node["feature"])), node["missing"]
    is_nan = functions.isnan(values.cast("double"))  # To Spark, NaN is the largest number.
    if "threshold" in node:
        is_low = _is_up_to(values, node["threshold"])
        test = is_low if missing else ~is_low & ~is_nan  # Missing values fail the test.
        return functions.when(test, children[1 - missing]).otherwise(children[missing])
    is_missing = values.isNull() | (kinds[node["feature"]] is float and is_nan)
    chain: Any = functions  # `functions.when` starts a chain, and `Column.when` extends it.
    for child, group in enumerate(node["categories"]):
        if child != node["other"]:
            chain = chain.when(
                values.isin(group) | (child == missing and is_missing), children[child]
            )
    return chain.otherwise(children[node["other"]])  # type: ignore[no-any-return]


def _is_up_to(values: Column, threshold: float) -> Column:
    if 2**53 <= abs(threshold) < 2**63:  # Here a long would be rounded as a double.
        return values <= int(threshold)
    return values.cast("double") <= threshold


def _kind(what: str, values: set[Any]) -> type:
    kinds = {float if type(value) is int else type(value) for value in values}
    if len(kinds) > 1:
        raise ValueError(f"{what} are of several types, which one Spark column cannot hold")
    return kinds.pop() if kinds else str
