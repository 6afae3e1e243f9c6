"""How conditions and leaves are put into words, the same in every export."""

import math
from typing import Any

from tsdt_stream._data.binning import LARGEST
from tsdt_stream._data.spelling import amount, spell
from tsdt_stream._tree.flat import FlatTree
from tsdt_stream._tree.structure import CategoricalSplit, NumericSplit, Split

MARKS = {"missing": "*", "other": "†"}
_LONG_LIST = 12  # categories


def condition(split: Split, child: int) -> str:
    """The test that the values sent to a child pass, apart from missing ones."""
    feature = spell(split.feature)
    if isinstance(split, NumericSplit):
        if split.threshold == -LARGEST:
            return f"{feature} is {'present' if child else 'missing'}"
        return f"{feature} {'>' if child else '≤'} {spell(split.threshold)}"
    group = split.categories[child]
    if not group:
        return f"{feature} is {'another value' if child == split.other else 'missing'}"
    if others := _left_out(split, child):
        return f"{feature} not in {{{', '.join(map(spell, others))}}}"
    listed = ", ".join(map(spell, group))
    return f"{feature} = {listed}" if len(group) == 1 else f"{feature} in {{{listed}}}"


def _left_out(split: CategoricalSplit, child: int) -> list[Any]:
    """The other children's categories, where those are the shorter way to describe a long list."""
    if child != split.other or len(split.categories[child]) <= _LONG_LIST:
        return []
    others = [c for at, group in enumerate(split.categories) if at != child for c in group]
    return others if len(others) < len(split.categories[child]) else []


def question(split: Split | None) -> str:
    """A whole split, in few words."""
    if split is None:
        return "No split"
    if split.n_children > 2:
        return f"{spell(split.feature)}, {split.n_children} ways"
    return min(condition(split, 0), condition(split, 1), key=len)


def also_takes(split: Split, child: int) -> list[str]:
    """Which of "missing" and "other" values go to a child, beyond what its condition says."""
    if isinstance(split, NumericSplit):
        return ["missing"] * (child == split.missing and split.threshold > -LARGEST)
    if split.categories[child]:
        return ["missing"] * (child == split.missing) + ["other"] * (
            child == split.other and not _left_out(split, child)
        )
    return ["missing"] * (child == split.missing == split.other)


def edge_label(split: Split, child: int) -> str:
    also = also_takes(split, child)
    return condition(split, child) + (f" (or {', '.join(also)})" if also else "")


def marked_condition(split: Split, child: int) -> str:
    marks = "".join(MARKS[kind] for kind in also_takes(split, child))
    return f"{condition(split, child)} {marks}".rstrip()


def legend(tree: FlatTree) -> list[str]:
    """A line that explains the marks and the figures, if they need it."""
    kinds = set(map(type, tree.structure.splits.values()))
    other = "   † also unlisted categories" * (CategoricalSplit in kinds)
    weights = "   Rows and their shares leave out the weights." * tree.is_weighted
    spread = "   ± is the standard deviation of a leaf's rows." * bool(tree.estimates)
    return [f"* also missing values{other}{spread}{weights}"] if kinds else []


def step_taken(split: Split, value: Any, child: int) -> str:
    """Why a row with this clean value goes to a child."""
    if value is None:
        return f"{spell(split.feature)} is missing"
    if isinstance(split, NumericSplit) and isinstance(value, str):
        return f"{spell(split.feature)} is text ({spell(value)}), and so missing"
    if not isinstance(split, NumericSplit) and value not in split.categories[child]:
        return f"{spell(split.feature)} is another value ({spell(value)})"
    return condition(split, child)


def verdict(tree: FlatTree, leaf: int) -> str:
    """A leaf's prediction, with its spread, or the share of its rows that have it or a rare one."""
    if not tree.n_seen:
        return "no prediction: no row has been learnt"
    if tree.estimates:
        prediction, _, std = (column.item(leaf) for column in tree.estimates)
        return f"{amount(prediction, std)} ± {amount(std, std)} ({rows_in(tree, leaf)})"
    rows, code = tree.row_counts[leaf], tree.class_of_interest(leaf)
    rate = rows[code] / rows.sum() if rows.any() else tree.probabilities[leaf, code]
    share = f"{rate:.0%}" if tree.usual_class is None else percent(rate)
    subject = "" if code == tree.codes[leaf] else f"{spell(tree.classes[code])}: "
    return f"{spell(tree.prediction(leaf))} ({subject}{share} of {size(rows.sum())})"


def rows_in(tree: FlatTree, node: int) -> str:
    n_rows = tree.row_counts[node].sum()
    return f"{size(n_rows)} row{'s' * int(n_rows != 1)}"


def percent(rate: float) -> str:
    """With two figures at least, so that a small risk does not read as none."""
    distance = 100 * min(rate, 1 - rate)
    n_decimals = min(max(1 - math.floor(math.log10(distance)), 0), 6) if distance > 0 else 0
    return f"{rate:.{n_decimals}%}"


def size(weight: float) -> str:
    return f"{weight:,.0f}" if weight >= 1 or not weight else f"{weight:.2g}"
