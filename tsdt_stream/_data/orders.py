"""Ordered categories. The search sees each one's rank, and so splits them by thresholds."""

from collections.abc import Sequence
from itertools import groupby

from tsdt_stream._data.scalars import Name, Scalar, as_category, clean_value

Order = dict[Scalar, float]  # each category's rank, from the lowest


def ranked(name: Name, levels: Sequence[object], known: Order) -> Order:
    """`known`, with the new ones among `levels` ranked just above the known one before them."""
    present = (clean_value(name, level) for level in levels)
    spelt = dict.fromkeys(as_category(level) for level in present if level is not None)
    categories = [category for category in spelt if category is not None]
    if not known:
        return {category: float(rank) for rank, category in enumerate(categories)}
    ranks = [known[category] for category in categories if category in known]
    if not ranks or ranks != sorted(ranks):
        return known
    order, low = dict(known), max((r for r in known.values() if r < ranks[0]), default=ranks[0] - 1)
    for is_known, run in groupby(categories, known.__contains__):
        group = list(run)
        if is_known:
            low = known[group[-1]]
            continue
        high = min((rank for rank in known.values() if rank > low), default=low + 1)
        step = (high - low) / (len(group) + 1)
        order |= {category: low + step * at for at, category in enumerate(group, 1)}
    return dict(sorted(order.items(), key=lambda item: item[1]))
