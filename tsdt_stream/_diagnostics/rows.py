"""What the rows held show to be wrong, whatever their outcomes: ids, weights, gaps."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from tsdt_stream._core.jit import Floats
from tsdt_stream._data.scalars import Name, show
from tsdt_stream._data.schema import Schema
from tsdt_stream._data.spelling import is_free_text
from tsdt_stream._data.window import Rows
from tsdt_stream._diagnostics.findings import FEWEST_ROWS, NOT_YET, SAMPLE_ROWS, Finding

DISTINCT_SHARE = 0.95  # of an id's values
_SPARSE_SHARE = 0.1  # of rows that lack a feature
_MANY_ROWS = 500


def on_set_aside(n_held: int, n_counted: int, since: int, *, is_brief: bool) -> Iterator[Finding]:
    """`is_brief` says that the memory is short, and not that a new concept has started."""
    cause = "as the stream keeps changing" if is_brief else "as the later ones contradict them"
    if (n_aside := n_held - n_counted) >= max(n_counted, _MANY_ROWS):
        yield (
            (NOT_YET, "set aside"),
            f"since row {since + 1:,}, older rows are set aside, {cause}: the tree rests on "
            f"{n_counted:,} rows, and leaves out {n_aside:,}. They come back if the stream agrees "
            "with them again; if nothing should have changed, check the data from that row on",
        )


def on_weights(rows: Rows) -> Iterator[Finding]:
    n_rows, rows = len(rows), replace(rows, weights=rows.weights / rows.sizes)
    if n_rows >= FEWEST_ROWS and (n_effective := rows.effective_weights().sum()) < min(
        n_rows / 50, FEWEST_ROWS
    ):
        yield (
            (NOT_YET, "even weights"),
            f"the weights are so uneven that the {n_rows:,} rows held count as {n_effective:.0f}, "
            "which is too few for a good tree; cap the largest",
        )


def on_features(rows: Rows, schema: Schema) -> Iterator[Finding]:
    n_rows = len(rows.labels)
    if n_rows < FEWEST_ROWS:
        return
    latest = np.arange(max(n_rows - SAMPLE_ROWS, 0), n_rows)
    values = rows.values.take(latest)[:, : len(schema.columns)]
    for name, column in zip(schema.columns, values.T, strict=True):
        is_category, place = name in schema.vocabularies, schema.columns[name]
        if is_category and is_free_text(schema.vocabularies[name], column):
            yield (
                ("id", name),
                f"feature {show(name)} looks like free text, which seldom comes twice; leave it "
                "out, or give its words as features",
            )
        elif _is_like_an_id(column, is_category=is_category) and not (
            is_category and _has_repeats(rows.values.column(place))
        ):
            yield (
                ("id", name),
                f"feature {show(name)} looks like an id or a time, as nearly every row has a value "
                "of its own; leave it out",
            )


def often_left_out(names: Iterable[Name], rows: Rows, schema: Schema) -> list[Name]:
    """Those of the features that the latest rows often lack, and never give as 0."""
    latest = rows.latest(SAMPLE_ROWS).values
    columns = ((name, latest.column(schema.columns[name])) for name in names)
    return [name for name, c in columns if np.isnan(c).mean() > _SPARSE_SHARE and c.all()]


def on_zeros(frame: nw.DataFrame[Any], names: Iterable[Name]) -> Iterator[str]:
    """For a frame to be predicted by a tree that tells 0 from a gap in these features."""
    for name in (name for name in names if name in frame.columns):
        given = frame.get_column(name)[:SAMPLE_ROWS].to_list()
        if any(type(value) in (int, float) and value == 0 for value in given):
            yield (
                f"feature {show(name)} is 0 in this frame, but the rows that were learnt left "
                "it out instead, and the tree tells the two apart; give NaN for 0, or learn "
                "from frames too"
            )
            return


def _is_like_an_id(values: Floats, *, is_category: bool) -> bool:
    values = values[values == values]
    if len(values) < FEWEST_ROWS:
        return False
    if is_category:  # Code 0 is that of all the categories that found no room.
        n_distinct = len(np.unique(values)) + np.count_nonzero(values == 0)
        return bool(n_distinct >= DISTINCT_SHARE * len(values))
    is_whole = np.all(np.isfinite(values) & (values == np.rint(values)))
    if not is_whole or len(np.unique(values)) < len(values):
        return False
    # Whole numbers that were drawn from so small a range would almost surely have had repeats.
    is_dense = len(values) ** 2 > 40 * (values.max() / 2 - values.min() / 2)
    return bool(is_dense or len({*(values[1:] > values[:-1])}) == 1)


def _has_repeats(codes: Floats) -> bool:
    """Whether the categories that have codes come back, as those of customers do."""
    named = codes[codes > 0]
    return len(np.unique(named)) < DISTINCT_SHARE * len(named)
