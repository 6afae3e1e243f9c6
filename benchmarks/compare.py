"""Accuracy, size, speed and memory on every stream: beside the peers, and by `effort`."""

import gc
from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path
from statistics import fmean, geometric_mean
from unittest.mock import patch

from benchmarks import plots
from benchmarks.learners import HAT, OURS, REFIT, ours
from benchmarks.report import figure, print_table, with_progress
from benchmarks.streams import Stream
from benchmarks.trial import Result, run_isolated_trial, run_trial
from tsdt_stream._engine import compile_kernels
from tsdt_stream._online.planner import Planner
from tsdt_stream._search.search import QUICK, Style

_EFFORTS = (0, 0.25, 1, 4, 16)


def compare(streams: Sequence[Stream], learners: Sequence[str], pictures: Path) -> None:
    results: dict[str, dict[str, Result]] = {learner: {} for learner in learners}
    for stream, learner in with_progress(list(product(streams, learners)), "Learning"):
        results[learner][stream.name] = run_isolated_trial(learner, stream)

    def table(cell: Callable[[Result], str]) -> None:
        rows = ([s.name, *(cell(results[name][s.name]) for name in learners)] for s in streams)
        print_table(["stream", *learners], rows)

    print("Accuracy in percent, and leaves:\n")
    table(lambda result: f"{result.accuracy:.1f} ({figure(result.leaves, '.0f')})")
    print("Thousand rows/s, and peak memory in MiB; ᴿ ran in Rust:\n")
    table(lambda r: f"{r.rows_per_second / 1e3:.0f}{'ᴿ' * r.rust} ({r.peak_mib:.1f})")
    timed = [s.name for s in streams if s.is_file] or list(results[OURS])
    header = ["learner", "mean accuracy", "leaves ÷ refit", f"speed ÷ HAT ({len(timed)} streams)"]
    print_table(header, ([learner, *_sum_up(results, learner, timed)] for learner in learners))
    plots.draw_accuracy_against_size(results, pictures / "accuracy-size.png")
    plots.draw_learning_curves(results, pictures / "learning-curves.png")


def _sum_up(results: dict[str, dict[str, Result]], learner: str, timed: list[str]) -> list[str]:
    own = results[learner]
    sizes = [own[name].leaves / results[REFIT][name].leaves for name in own]
    speeds = [own[name].rows_per_second / results[HAT][name].rows_per_second for name in timed]
    accuracy = fmean(result.accuracy for result in own.values())
    size, speed = geometric_mean(sizes), geometric_mean(speeds)
    return [f"{accuracy:.2f}", figure(size, ".2f"), f"{speed:.1f}"]


def ablate(streams: Sequence[Stream], n_seeds: int = 4) -> None:
    """What the posterior adds to a stream's rounds, at equal work."""
    compile_kernels()
    variants = {
        "Thompson sampling": (QUICK, 1),
        "the posterior's mean alone": (Style(0.0, 0.0, is_thorough=False), 1),
        "greedy growth": (QUICK, 0),
    }
    rows = []
    for name, (style, effort) in variants.items():
        with patch.object(Planner, "round_style", style):
            trials = with_progress(list(product(range(n_seeds), streams)), name)
            own = [run_trial(ours(effort=effort, seed=seed), stream) for seed, stream in trials]
        accuracy, leaves = fmean(r.accuracy for r in own), geometric_mean(r.leaves for r in own)
        rows.append([name, f"{accuracy:.2f}", f"{leaves:.1f}"])
    print_table(["search", "mean accuracy", "leaves"], rows)


def vary_effort(streams: Sequence[Stream]) -> None:
    compile_kernels()
    gc.freeze()
    results: dict[float, list[Result]] = {effort: [] for effort in _EFFORTS}
    for stream, effort in with_progress(list(product(streams, _EFFORTS)), "Learning"):
        results[effort].append(run_trial(ours(effort=effort), stream))
    rows = (
        [
            effort,
            f"{fmean(result.accuracy for result in own):.2f}",
            f"{geometric_mean(result.leaves for result in own):.1f}",
            f"{geometric_mean(result.rows_per_second for result in own):,.0f}",
        ]
        for effort, own in results.items()
    )
    print_table(["effort", "mean accuracy", "leaves", "rows/s"], rows)
