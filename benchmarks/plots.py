"""The pictures of a comparison."""

import math
from collections.abc import Mapping
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import NamedTuple

from matplotlib.figure import Figure

from benchmarks.learners import OURS
from benchmarks.trial import Result

Results = Mapping[str, Mapping[str, Result]]  # by learner, then by stream


class Point(NamedTuple):
    leaves: float
    accuracy: float  # in percent
    seconds: float


def draw_accuracy_against_size(results: Results, path: Path) -> None:
    figure = Figure((7, 4), layout="constrained")
    axes = figure.subplots()
    for position, (learner, own) in enumerate(results.items()):
        leaves = geometric_mean(result.leaves for result in own.values())
        accuracy = fmean(result.accuracy for result in own.values())
        if not math.isnan(leaves):
            axes.scatter(leaves, accuracy, s=110 if learner == OURS else 50, color=f"C{position}")
            axes.annotate(learner, (leaves, accuracy), (8, -3), textcoords="offset points")
    axes.set(xlabel="leaves (geometric mean)", ylabel="mean test-then-train accuracy, %")
    axes.margins(0.15)
    axes.set_xlim(left=0)
    axes.spines[["top", "right"]].set_visible(False)
    save(figure, path)


def draw_learning_curves(results: Results, path: Path) -> None:
    streams = list(results[OURS])
    n_rows = len(streams) // 3 + 1
    figure = Figure((11, 2.1 * n_rows), layout="constrained")
    panels = figure.subplots(n_rows, 3).ravel()
    for axes, stream in zip(panels, streams, strict=False):
        for learner, own in results.items():
            style = {"linewidth": 2.5, "zorder": 3} if learner == OURS else {"linewidth": 1}
            axes.plot(*zip(*own[stream].curve, strict=True), label=learner, **style)
        axes.set_title(stream, fontsize=10)
        axes.locator_params("x", nbins=4)
        axes.spines[["top", "right"]].set_visible(False)
    for axes in panels[len(streams) :]:
        axes.set_axis_off()
    panels[-1].legend(*panels[0].get_legend_handles_labels(), loc="center", ncols=2, frameon=False)
    figure.supxlabel("rows seen")
    figure.supylabel("test-then-train accuracy so far, %")
    save(figure, path)


def draw_frontiers(frontiers: Mapping[str, Mapping[str, list[Point]]], path: Path) -> None:
    """A column for each table: test accuracy above and time below, both against leaves."""
    figure = Figure((2.3 * len(frontiers), 5.2), layout="constrained")
    above, below = figure.subplots(2, len(frontiers), sharex="col", squeeze=False)
    for top, bottom, (table, own) in zip(above, below, frontiers.items(), strict=True):
        for marker, (learner, points) in zip("osD^", own.items(), strict=False):
            leaves, accuracies, seconds = zip(*points, strict=True)
            top.plot(leaves, accuracies, marker=marker, markersize=4, label=learner)
            bottom.semilogy(leaves, seconds, marker=marker, markersize=4)
        top.set_title(table, fontsize=10)
        bottom.set_xlabel("leaves")
        for axes in (top, bottom):
            axes.spines[["top", "right"]].set_visible(False)
    above[0].set_ylabel("test accuracy, %")
    below[0].set_ylabel("seconds per fold")
    legend = above[0].get_legend_handles_labels()
    figure.legend(*legend, loc="outside upper center", ncols=4, frameon=False)
    save(figure, path)


def save(figure: Figure, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=100)
