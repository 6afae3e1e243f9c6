"""The tree as one rule for each leaf, with one condition for each feature on its path."""

from collections.abc import Callable
from typing import NamedTuple

from tsdt_stream._core.posterior import mean_interval, rate_interval
from tsdt_stream._data.scalars import Row
from tsdt_stream._data.spelling import amount, spell
from tsdt_stream._tree.estimates import Estimates
from tsdt_stream._tree.exports.conditions import conditions_of, merged
from tsdt_stream._tree.exports.wording import (
    condition,
    legend,
    percent,
    rows_in,
    size,
    step_taken,
    verdict,
)
from tsdt_stream._tree.flat import FlatTree
from tsdt_stream._tree.structure import Structure, value_for


class Rate(NamedTuple):
    """The rate, among a node's rows, of the class that describes the node."""

    code: int
    n_rows: float
    share: float
    interval: tuple[float, float]  # at 95%
    lift: float


def to_rules(tree: FlatTree) -> str:
    """Rules of which every row fits exactly one. The highest, riskiest or largest comes first."""
    if tree.is_empty:
        return verdict(tree, 0)
    structure, usual = tree.structure, tree.usual_class
    ranks = -tree.row_counts.sum(axis=1) if usual is None else tree.probabilities[:, usual]
    if tree.estimates:
        ranks = -tree.estimates.predictions
    rules = []
    for leaf in sorted(structure.leaves, key=lambda leaf: (ranks[leaf], structure.rules[leaf])):
        conditions = "\n AND ".join(conditions_of(structure, leaf)) or "any row"
        outcome = "\n     ".join(_outcome(tree, leaf))
        rules.append(f"RULE {structure.rules[leaf]}\nIF   {conditions}\nTHEN {outcome}")
    return "\n\n".join([*rules, *legend(tree)])


def reasoner(structure: Structure, leaf: int) -> Callable[[Row], str]:
    """What words a rule for one of its rows, and says where a value was missing or unlisted."""
    usual = [(*last, condition(*last), words) for last, words, _ in merged((structure, leaf))]

    def reason(x: Row) -> str:
        taken = ((step_taken(s, value_for(s, x), child), *both) for s, child, *both in usual)
        return " and ".join(words if step == plain else step for step, plain, words in taken)

    return reason if usual else lambda _: "any row"


def _outcome(tree: FlatTree, leaf: int) -> tuple[str, ...]:
    """A rule's answer, and any evidence."""
    if not tree.has_figures:
        return (verdict(tree, leaf),)
    if tree.estimates:
        return _estimate(tree, tree.estimates, leaf)
    return spell(tree.prediction(leaf)), _evidence(tree, leaf)


def _estimate(tree: FlatTree, estimates: Estimates, leaf: int) -> tuple[str, str]:
    """A rule's number; and its rows, with their mean and spread."""
    prediction, mean, std = (column.item(leaf) for column in estimates)
    n_rows = tree.row_counts.item(leaf)
    evidence = f"{rows_in(tree, leaf)} ({percent(n_rows / tree.row_counts.item(0))})"
    if n_rows > 1:
        evidence += f": mean {amount(mean, std)} ± {amount(std, std)}"
    if n_rows > 2 and not tree.is_weighted:  # Uneven weights leave the interval unknown.
        low, high = mean_interval(mean, std, n_rows, is_chosen=leaf > 0)
        evidence += f" (95% interval of the mean {amount(low, std)} to {amount(high, std)})"
    return amount(prediction, std), evidence


def _evidence(tree: FlatTree, leaf: int) -> str:
    n_rows = tree.row_counts[leaf].sum()
    support = rows_in(tree, leaf) if tree.knows_rows else f"support {size(n_rows)}"
    support += f" ({percent(n_rows / tree.row_counts[0].sum())})"
    if not (found := rate_in(tree, leaf)):
        return support
    code, count, rate, (low, high), lift = found
    weighted = f"; with the weights, probability {percent(tree.probabilities[leaf, code])}"
    return (
        f"{support}, {size(count)} of them {spell(tree.classes[code])}: "
        f"rate {percent(rate)} (95% interval {percent(low)} to {percent(high)}), "
        f"lift {lift:,.2f}{weighted * tree.is_weighted}"
    )


def rate_in(tree: FlatTree, node: int) -> Rate | None:
    rows, everywhere, code = tree.row_counts[node], tree.row_counts[0], tree.class_of_interest(node)
    n_rows, count = float(rows.sum()), rows.item(code)
    if not (n_rows and everywhere[code]):
        return None
    rate, (low, high) = count / n_rows, rate_interval(count, n_rows, is_chosen=node > 0)
    lift = float(rate * everywhere.sum() / everywhere[code])
    return Rate(code, count, rate, (float(low), float(high)), lift)
