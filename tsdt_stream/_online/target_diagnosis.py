"""What a regression's targets show to be wrong: no variety, wild values, an order, a leak."""

from collections.abc import Iterator

import numpy as np

from tsdt_stream._core.jit import Floats
from tsdt_stream._data.scalars import Name, show
from tsdt_stream._data.schema import Schema
from tsdt_stream._data.targets import are_sorted, standardise, tame_range
from tsdt_stream._data.window import Rows
from tsdt_stream._online.counted import CountedTree
from tsdt_stream._stream.contract import Finding
from tsdt_stream._stream.warnings import NOT_YET
from tsdt_stream._tree.exports.wording import spell

_FEWEST_ROWS = 100  # Before this many, any targets may look odd.
# Tails are heavy where a hundredth of the rows has this share of the squared error. With Normal
# errors it has a twelfth, and with exponential ones a quarter.
_HEAVY_SHARE, _FEWEST_IN_TAIL = 0.5, 5
_NOTABLE_NOISE = 0.05  # Where a tree leaves less of the variance, its few errors are no tail.
_LEAK_CORRELATION, _SAMPLE_ROWS = 0.99999, 1024


def doubtful_targets(rows: Rows, served: CountedTree, schema: Schema) -> Iterator[Finding]:
    targets = rows.targets
    if not len(targets):
        return
    lowest, highest = tame_range(targets)
    if len(wild := targets[(targets < lowest) | (targets > highest)]):
        others = f" and {len(wild) - 1} more are" if len(wild) > 1 else " is"
        yield (
            "wild",
            f"the target {spell(wild.item(-1))}{others} far outside the rest, which run from "
            f"{spell(lowest)} to {spell(highest)}, and so learnt as the nearer of those; check for "
            "a slip, or a code that means missing",
        )
    if len(targets) < _FEWEST_ROWS:
        return
    if lowest == highest:
        yield (
            (NOT_YET, "varied"),
            f"the rows held {'nearly ' * bool(len(wild))}all have the target {spell(lowest)}, so "
            "there is nothing to learn; check that it is the right column",
        )
        return
    if are_sorted(targets):
        yield (
            "sorted",
            "the targets come in sorted order, so no change is followed, and the tree knows only "
            "the range of the rows held; shuffle the rows or, for a running total, learn its steps",
        )
    if share := _tail_share(rows, served, targets.clip(lowest, highest)):
        yield (
            (NOT_YET, "light tails"),
            f"the target has heavy tails: a hundredth of the rows has {share:.0%} of the squared "
            "error, and sways the leaves' means; for typical values, learn the target's logarithm",
        )
    for name in _copies_of_target(rows, served, schema):
        yield (
            ("leak", name),
            f"feature {show(name)} gives the target away, so it may be a leak; leave it out if it "
            "is known only once the target is",
        )


def _tail_share(rows: Rows, served: CountedTree, targets: Floats) -> float:
    """The share of the squared error in the worst hundredth of the rows, if it is heavy; or 0."""
    n_worst = len(targets) // 100
    if n_worst < _FEWEST_IN_TAIL or (served.noise or 0.0) < _NOTABLE_NOISE:
        return 0.0
    squares = np.square((targets - served.predictions[served.route(rows)]) / np.ptp(targets))
    share = float(np.partition(squares, -n_worst)[-n_worst:].sum() / squares.sum())
    return share if share > _HEAVY_SHARE else 0.0


def _copies_of_target(rows: Rows, served: CountedTree, schema: Schema) -> Iterator[Name]:
    """The root's feature, if it is the target in another unit, and the model has others."""
    root = served.structure.nodes[0]
    if root is None or root.feature in schema.vocabularies or len(schema.columns) < 2:
        return
    latest = rows.part(max(len(rows.targets) - _SAMPLE_ROWS, 0), len(rows.targets))
    values = latest.values.column(schema.columns[root.feature])
    if np.all(np.abs(values) < 1e300):
        even = np.ones(len(values))
        products = standardise(values, even, 1.0) * standardise(latest.targets, even, 1.0)
        if abs(products.mean()) > _LEAK_CORRELATION:
            yield root.feature
