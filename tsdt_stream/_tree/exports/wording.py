"""How conditions and leaves are put into words, the same in every export."""

import math
from collections.abc import Sequence
from itertools import chain
from typing import Any

from tsdt_stream._data.binning import LARGEST
from tsdt_stream._data.scalars import Scalar, as_category
from tsdt_stream._data.spelling import amount, spell
from tsdt_stream._data.times import WEEKDAYS
from tsdt_stream._tree.exports import calendar
from tsdt_stream._tree.flat import FlatTree
from tsdt_stream._tree.structure import CategoricalSplit, NumericSplit, Split

MARKS = {"missing": "*", "other": "†"}
_LONG_LIST = 12  # categories


def subject(split: Split) -> str:
    return spell(split.time.name if split.time else split.feature)


def condition(split: Split, child: int) -> str:
    """The test that the values sent to a child pass, apart from missing ones."""
    feature = subject(split)
    if isinstance(split, NumericSplit):
        if split.threshold == -LARGEST:
            return f"{feature} is {'present' if child else 'missing'}"
        return span(
            split, *((split.threshold, math.inf) if child else (-math.inf, split.threshold))
        )
    return _group(split, child)


def _group(split: CategoricalSplit, child: int) -> str:
    feature, group = subject(split), split.categories[child]
    if split.is_ordered:
        return levels_in(split, group, list(chain.from_iterable(split.categories)))
    if split.time:
        days = [day for day in WEEKDAYS if split.child_for(day) == child]
        return f"{feature} {calendar.days(days) if days else 'is missing'}"
    if not group:
        return f"{feature} is {'another value' if child == split.other else 'missing'}"
    if others := _left_out(split, child):
        return f"{feature} not in {{{', '.join(map(spell, others))}}}"
    listed = ", ".join(map(spell, group))
    return f"{feature} = {listed}" if len(group) == 1 else f"{feature} in {{{listed}}}"


def span(split: NumericSplit, low: float, high: float) -> str:
    """A split's feature above `low`, and up to `high`. One of them may be infinite."""
    feature = subject(split)
    if split.time:
        return f"{feature} {calendar.span_of(split.time.part, low, high)}"
    if high == math.inf:
        return f"{feature} > {spell(low)}"
    return f"{spell(low)} < " * (low > -math.inf) + f"{feature} ≤ {spell(high)}"


def levels_in(split: Split, group: Sequence[Scalar], order: Sequence[Scalar]) -> str:
    """Neighbours among ordered categories."""
    feature = subject(split)
    if len(group) in (0, len(order)):
        return f"{feature} is {'present' if group else 'missing'}"
    low, high = spell(group[0]), spell(group[-1])
    if len(group) == 1:
        return f"{feature} = {low}"
    if group[-1] == order[-1]:
        return f"{feature} ≥ {low}"
    return f"{low} ≤ " * (group[0] != order[0]) + f"{feature} ≤ {high}"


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
    if split.is_ordered or split.time:
        return ["missing"] * (child == split.missing and bool(split.categories[child]))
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
    splits, zones = tree.structure.splits.values(), tree.structure.zones
    is_open = any(isinstance(s, CategoricalSplit) and not (s.is_ordered or s.time) for s in splits)
    other = "   † also unlisted categories" * is_open
    other += "".join(f"   {spell(name)} is read in {zone}." for name, zone in zones.items() if zone)
    weights = "   Rows and their shares leave out the weights." * tree.is_weighted
    spread = "   ± is the standard deviation of a leaf's rows." * bool(tree.estimates)
    if not tree.has_figures:
        spread = "   The tree was edited, so it has no figures until it is refitted."
    return [f"* also missing values{other}{spread}{weights}"] if splits else []


def step_taken(split: Split, value: Any, child: int) -> str:
    """Why a row with this clean value goes to a child."""
    if value is None:
        return f"{subject(split)} is missing"
    if isinstance(split, NumericSplit) and isinstance(value, str):
        return f"{spell(split.feature)} is text ({spell(value)}), and so missing"
    if (
        not isinstance(split, NumericSplit)
        and not split.time
        and {value, as_category(value)}.isdisjoint(split.categories[child])
    ):
        return f"{spell(split.feature)} is another value ({spell(value)})"
    return condition(split, child)


def verdict(tree: FlatTree, leaf: int) -> str:
    """A leaf's prediction, with its spread, or the share of its rows that have it or a rare one."""
    if not tree.n_seen:
        return "no prediction: no row has been learnt" if tree.is_empty else "?"
    if not tree.has_figures:
        return spell(tree.prediction(leaf))
    if not tree.row_counts[leaf].any():
        answer: Any = tree.prediction(leaf)
        text = amount(answer, tree.estimates.stds[0]) if tree.estimates else spell(answer)
        return f"{text} (0 rows)"
    if tree.estimates:
        prediction, _, std = (column.item(leaf) for column in tree.estimates)
        return f"{amount(prediction, std)} ± {amount(std, std)} ({rows_in(tree, leaf)})"
    rows, code = tree.row_counts[leaf], tree.class_of_interest(leaf)
    rate = rows[code] / rows.sum()
    share = f"{rate:.0%}" if tree.usual_class is None else percent(rate)
    whose = "" if code == tree.codes[leaf] else f"{spell(tree.classes[code])}: "
    return f"{spell(tree.prediction(leaf))} ({whose}{share} of {size(rows.sum())})"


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
