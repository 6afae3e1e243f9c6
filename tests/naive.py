"""Slow, obvious code to check the library against. It imports nothing from the library."""

import math
from collections import Counter
from functools import cache
from itertools import chain, combinations, pairwise, product


def walk(tree, x):
    """The leaf of a tree's JSON that a row reaches, by the documented rules alone."""
    node = tree["root"]
    while "prediction" not in node:
        value = x.get(node["feature"])
        if value is None or (isinstance(value, float) and math.isnan(value)):
            child = node["missing"]
        elif "threshold" in node:
            child = 0 if value <= node["threshold"] else 1
        else:
            holders = [i for i, group in enumerate(node["categories"]) if value in group]
            child = holders[0] if holders else node["other"]
        node = node["children"][child]
    return node


def splits(tree):
    nodes = [tree["root"]]
    for node in nodes:
        nodes += node.get("children", [])
    return [node for node in nodes if "children" in node]


def features_used(tree):
    return {split["feature"] for split in splits(tree)}


def leaves(tree):
    nodes = [tree["root"], *(child for split in splits(tree) for child in split["children"])]
    return [node for node in nodes if "prediction" in node]


def objective(tree, rows):
    accuracy = sum(walk(tree, x)["prediction"] == y for x, y in rows) / len(rows)
    return accuracy - tree["split_penalty"] * tree["n_splits"]


def best_value(rows, leaf_value, charge, max_depth, max_leaves=None, min_leaf_rows=1):
    """The value of the best tree, by trying every threshold, subset and multiway split.

    `leaf_value` takes a leaf's counts by label, and `charge` a split's number of children.
    """

    @cache
    def best(members, depth, n_leaves):
        value = leaf_value(Counter(rows[i][1] for i in members))
        for name in rows[0][0] if depth < max_depth and n_leaves != 1 else ():
            for groups in _partitions(sorted({rows[i][0][name] for i in members})):
                parts = [tuple(i for i in members if rows[i][0][name] in g) for g in groups]
                if min(map(len, parts)) >= min_leaf_rows:
                    value = max(value, shared(parts, depth + 1, n_leaves) - charge(len(parts)))
        return value

    def shared(parts, depth, n_leaves):
        if n_leaves is None or not parts:
            return sum(best(part, depth, None) for part in parts)
        totals = (
            best(parts[0], depth, own) + shared(parts[1:], depth, n_leaves - own)
            for own in range(1, n_leaves - len(parts) + 2)
        )
        return max(totals, default=-math.inf)

    return best(tuple(range(len(rows))), 0, max_leaves)


def breaks_order(tree, name, sign, label):
    """Whether some row's probability of a label moves against `sign` as one feature rises.

    It tries every row that the tree can tell from another, with missing and unknown values.
    """
    values = {name: {math.inf}}
    for split in splits(tree):
        own = values.setdefault(split["feature"], {None})
        if "threshold" in split:
            own |= {max(split["threshold"], -1e300), math.inf}
        else:
            own |= {"unknown", *chain.from_iterable(split["categories"])}
    rising, at = sorted(values.pop(name)), tree["classes"].index(label)
    for others in product(*values.values()):
        x = dict(zip(values, others, strict=True))
        path = [walk(tree, x | {name: value}) for value in rising]
        steps = [(leaf["proba"][at], leaf["prediction"] == label) for leaf in path]
        if any(
            sign * (b - a) < -1e-12 for two in pairwise(steps) for a, b in zip(*two, strict=True)
        ):
            return True
    return False


def log_marginal(counts, prior):
    """The log probability of a leaf's labels, each predicted from those before it."""
    seen, total = dict(prior), 0.0
    for label in Counter(counts).elements():
        total += math.log(seen[label] / sum(seen.values()))
        seen[label] += 1
    return total


def _partitions(values):
    for size in range(1, len(values)):
        lefts = combinations(values, size) if isinstance(values[0], str) else [values[:size]]
        yield from ([set(left), set(values) - set(left)] for left in lefts)
    if len(values) > 2 and isinstance(values[0], str):
        yield [{value} for value in values]


def gini_gain(parts):
    """In rows, from the class weights of each part."""

    def impurity(weights):
        return sum(weights) * (1 - sum((w / sum(weights)) ** 2 for w in weights))

    return impurity([sum(column) for column in zip(*parts, strict=True)]) - sum(
        map(impurity, parts)
    )


def nats(weights):
    return -sum(w * math.log(w / sum(weights)) for w in weights if w > 0)


def entropy_gain(parts):
    return nats([sum(column) for column in zip(*parts, strict=True)]) - sum(map(nats, parts))


def members(bitset, skip=0):
    words = enumerate(bitset.tolist())
    return [64 * at + bit - skip for at, word in words for bit in range(64) if word >> bit & 1]


def old_fields(new, old):
    """The part of some JSON that an older release wrote too, since fields may be added."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: old_fields(new[key], value) for key, value in old.items() if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(old_fields, new, old))
    return new
