"""A model's curve as the page draws it."""

from typing import Any

import numpy as np
from scipy.special import betaincinv, entr

from tsdt_stream._metrics.curve import CLASSES, N_EVENTS, N_SCORED, SQUARES, SUMS, Curve
from tsdt_stream._metrics.standing import Metric


def points(curve: Curve, metric: Metric) -> list[dict[str, Any]]:
    """For each stretch of events: the metric, its 95% interval, and its baseline."""
    loss = int(metric == "log_loss")
    lasts, stretches = curve.shown(loss)
    is_known = (stretches[:, N_SCORED] > 0) & np.isfinite(stretches[:, SUMS][:, loss])
    lasts, stretches = lasts[is_known], stretches[is_known]
    n, sums = stretches[:, N_SCORED], stretches[:, SUMS]
    value, shares = sums[:, loss] / n, stretches[:, CLASSES] / n[:, None]
    if metric == "accuracy":
        hits = n - sums[:, 0]
        low, high = betaincinv(1 + hits, 1 + n - hits, [[0.025], [0.975]])
        value, baseline = hits / n, shares.max(axis=1, initial=0)
    else:
        margin = 1.96 * np.sqrt((stretches[:, SQUARES][:, loss] / n - value**2).clip(0) / n)
        low, high = (value - margin).clip(0), value + margin
        baseline = entr(shares).sum(axis=1) if loss else sums[:, 1] / n
    firsts = lasts + 1 - stretches[:, N_EVENTS].astype(int)
    columns = {"first": firsts, "last": lasts, "n": n.astype(int), "value": value}
    columns |= {"low": low, "high": high, "baseline": baseline}
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]
