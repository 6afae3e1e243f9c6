"""Accuracy, size, speed and memory on every stream: beside the peers, and by `effort`."""

import gc
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from itertools import count, product
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import Any
from unittest.mock import patch

from benchmarks import plots
from benchmarks.learners import HAT, OURS, REFIT, Build, ours
from benchmarks.report import figure, print_table, with_progress
from benchmarks.streams import Stream
from benchmarks.trial import Result, run_isolated_trial, run_trial
from tsdt_stream._engine import compile_kernels
from tsdt_stream._online.grower import Grower
from tsdt_stream._online.prospects import Prospects
from tsdt_stream._search.search import NO_LEADS, Style

_EFFORTS, _FIXED_GAPS = (0, 0.25, 1, 4, 16), (0.15, 0.4)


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
    """What the posterior adds on streams: to when rounds run, and to how they search."""
    compile_kernels()
    gc.freeze()
    mean_alone = {"planner.Planner.round_style": Style(0.0, 0.0, is_thorough=False)}
    variants: dict[str, tuple[dict[str, Any], int]] = {
        "Thompson sampling": ({}, 1),
        **{f"a round at each {gap:.0%} of growth": (_fixed(gap), 1) for gap in _FIXED_GAPS},
        "the posterior's mean alone, within a round": (mean_alone, 1),
        "greedy growth": ({}, 0),
    }
    results: dict[str, list[tuple[Result, int]]] = {name: [] for name in variants}
    trials = with_progress(list(product(range(n_seeds), streams, variants)), "Learning")
    for seed, stream, name in trials:  # in turn, so that a slow spell falls on them all
        changes, effort = variants[name]
        results[name].append(_run_changed(changes, ours(effort=effort, seed=seed), stream))
    rows = (
        [
            name,
            f"{fmean(result.accuracy for result, _ in own):.2f}",
            f"{geometric_mean(result.leaves for result, _ in own):.1f}",
            f"{geometric_mean(n_rounds for _, n_rounds in own):.0f}",
            f"{geometric_mean(result.rows_per_second for result, _ in own):,.0f}",
        ]
        for name, own in results.items()
    )
    print_table(["search", "mean accuracy", "leaves", "rounds", "rows/s"], rows)


def _fixed(gap: float) -> dict[str, Any]:
    always = Prospects(may_pay=True, leads=NO_LEADS)
    return {"schedule._DRAW_GAP": gap, "learner.draw_prospects": lambda *_: always}


def _run_changed(changes: dict[str, Any], build: Build, stream: Stream) -> tuple[Result, int]:
    """A trial with other values for some names within `_online`; and its number of rounds."""
    rounds, run_round = count(), Grower.run_round

    def counted(*arguments: Any, **options: Any) -> Any:
        next(rounds)
        return run_round(*arguments, **options)

    with ExitStack() as stack:
        for name, value in (changes | {"grower.Grower.run_round": counted}).items():
            stack.enter_context(patch(f"tsdt_stream._online.{name}", value))
        return run_trial(build, stream), next(rounds)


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
