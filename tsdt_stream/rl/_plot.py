"""The training history as a picture."""

import pandas as pd
from matplotlib.figure import Figure

_TITLES = {
    "reward": "Return",
    "f1": "F1 on the training rows",
    "n_splits": "Splits",
    "loss": "Loss",
}


def plot_history(history: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(11, 2.8), layout="constrained")
    trend = history.rolling(max(len(history) // 20, 1), min_periods=1).mean()
    for axes, (column, title) in zip(figure.subplots(1, 4), _TITLES.items(), strict=True):
        axes.plot(history[column], ".", color="#3b82c4", alpha=0.25, markersize=3)
        axes.plot(trend[column], color="#1c2430")
        axes.set(title=title, xlabel="episode")
        axes.spines[["top", "right"]].set_visible(False)
    return figure
