"""What a regression's targets show to be wrong: no variety, wild values, an order, a leak."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tsdt_stream._core.jit import Floats
from tsdt_stream._data.order import are_sorted
from tsdt_stream._data.scalars import Name, show
from tsdt_stream._data.schema import Schema
from tsdt_stream._data.spelling import amount, spell
from tsdt_stream._data.targets import standardise
from tsdt_stream._data.window import Rows
from tsdt_stream._diagnostics.findings import FEWEST_ROWS, NOT_YET, SAMPLE_ROWS, Finding

# Tails are heavy where a hundredth of the rows has this share of the squared error. With Normal
# errors it has a twelfth, and with exponential ones a quarter.
_HEAVY_SHARE, _FEWEST_IN_TAIL = 0.5, 5
_NOTABLE_NOISE = 0.05  # Where a tree leaves less of the variance, its few errors are no tail.
_STRAYS = 16  # rows from before a change
_LEAK_CORRELATION = 0.99999


def on_order(targets: Floats) -> Iterator[Finding]:
    if len(targets) >= FEWEST_ROWS and are_sorted(targets[-2 * SAMPLE_ROWS :]):
        yield (
            "sorted",
            "the latest targets come in sorted order, so no change is followed; shuffle the rows "
            "or, for a running total, learn its steps",
        )


def on_targets(
    targets: Floats, predictions: Floats, ends: Any, noise: float, follows_change: bool
) -> Iterator[Finding]:
    """Past its `ends`, a target is wild. `noise` is the share of the variance that is left."""
    lowest, highest = ends
    # A few rows from before a change may be held too, and they are no slips.
    recent = targets[_STRAYS * follows_change :]
    if len(wild := recent[(recent < lowest) | (recent > highest)]):
        others = f" and {len(wild) - 1} more are" if len(wild) > 1 else " is"
        low, high = (amount(end, highest - lowest) for end in (lowest, highest))
        yield (
            "wild",
            f"the target {spell(wild.item(-1))}{others} far outside the rest, which run from {low} "
            f"to {high}, and so learnt as the nearer of those; check for a slip, or a code that "
            "means missing",
        )
    if len(targets) < FEWEST_ROWS:
        return
    if lowest == highest:
        yield (
            (NOT_YET, "varied"),
            f"the rows held {'nearly ' * bool(len(wild))}all have the target {spell(lowest)}, so "
            "there is nothing to learn; check that it is the right column",
        )
        return
    targets = targets.clip(lowest, highest)
    if code := _code_for_missing(targets, predictions):
        yield (
            "code",
            f"{np.count_nonzero(targets == code):,} rows have the target {spell(code)}, far from "
            "the rest, and it sways the leaves' means; if it means missing, leave those rows out",
        )
    elif noise >= _NOTABLE_NOISE and (share := _tail_share(targets - predictions)):
        cure = "the target's logarithm" if lowest > 0 else "a capped target"
        yield (
            (NOT_YET, "light tails"),
            f"the target has heavy tails: a hundredth of the rows has {share:.0%} of the squared "
            f"error, and sways the leaves' means; for typical values, learn {cure}",
        )


def _code_for_missing(targets: Floats, predictions: Floats) -> float:
    """A lowest or highest target that recurs, lies apart, and is not foreseen; or else 0."""
    for end in (targets.min(), targets.max()):
        is_end = targets == end
        if (
            end
            and np.count_nonzero(is_end) > 1
            and len(others := targets[~is_end]) > FEWEST_ROWS / 2
        ):
            gap = np.abs(others - end).min()
            if gap > np.ptp(others) > 0 and abs(predictions[is_end].mean() - end) > gap / 2:
                return float(end)
    return 0.0


def _tail_share(errors: Floats) -> float:
    """The share of the squared error in the worst hundredth of the rows, if it is heavy; or 0."""
    n_worst = len(errors) // 100
    if n_worst < _FEWEST_IN_TAIL or not errors.any():
        return 0.0
    squares = np.square(errors / np.abs(errors).max())
    share = float(np.partition(squares, -n_worst)[-n_worst:].sum() / squares.sum())
    return share if share > _HEAVY_SHARE else 0.0


def on_leak(name: Name, rows: Rows, schema: Schema) -> Iterator[Finding]:
    """For the root's feature, which may be the target in another unit."""
    if len(rows) < FEWEST_ROWS or name in schema.vocabularies or len(schema.columns) < 2:
        return
    latest = rows.latest(SAMPLE_ROWS)
    values, even = latest.values.column(schema.columns[name]), np.ones(len(latest))
    if np.all(np.abs(values) < 1e300):
        products = standardise(values, even, 1.0) * standardise(latest.targets, even, 1.0)
        if abs(products.mean()) > _LEAK_CORRELATION:
            yield (
                ("leak", name),
                f"feature {show(name)} gives the target away, so it may be a leak; leave it out if "
                "it is known only once the target is",
            )
