"""What each mechanism for change earns, and how much each of their constants matters."""

import multiprocessing
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any
from unittest.mock import patch

from benchmarks import late, situations
from benchmarks.report import print_table
from benchmarks.streams import Stream, find_streams

_IN = "tsdt_stream._online."
Change = tuple[str, Any]  # a name within `_online`, and what takes its place
Figures = dict[str, float]

# A stream, its rows, the delay that the learner is told, and the delays that are scored.
_RUNS = (
    ("elec2", 60_000, None, (0, 500)),
    ("flights", 40_000, None, (500,)),
    ("flights", 40_000, 0, (0,)),
    ("bikes", 60_000, None, (50, 500)),
    ("interchanging_rbf", 30_000, None, (0,)),
    ("moving_squares", 12_000, None, (0,)),
    ("sea_drift", 50_000, None, (0,)),
)
_LEAST_POINTS, _LEAST_SHARE = 1.0, 0.03  # Smaller moves are within the noise of a seed.


def _always(value: Any) -> Callable[..., Any]:
    return lambda *_, **__: value


_MECHANISMS: dict[str, Change] = {
    "alarms": ("drift.length.WindowLength.on_alarm", _always(None)),
    "the timer's screen": ("drift.length.have_changed", _always(False)),
    "waking on bursts": ("drift.length.are_bursty", _always(False)),
    "new starts": ("drift.backtest.new_rows_win", _always(False)),
    "waiting for the delay": ("drift.length.WindowLength._wait", _always(0)),
    "one tree for both": ("drift.backtest.tree_for_both", _always(None)),
    "returns": ("drift.backtest.rows_that_agree", _always(0)),
    "short memories": ("drift.ladder.choose", _always(5)),
    "long tests under short figures": ("drift.ladder._LONGEST_REGROWN", 10**9),
    "the test for sorted rows": ("drift.backtest.are_sorted", _always(False)),
    "keeping rare classes": ("retention._first_needed", lambda rows, _: len(rows)),
    "keeping starved leaves": ("retention.STARVED_SHARE", 0.0),
    "allowing for serial losses": ("drift.backtest._persistence", _always(1.0)),
    "a round for a surging class": ("monitor._LEAST_SURGE", 1e18),
}
_CONSTANTS = (
    "alarms._FIRST_THRESHOLD", "drift.backtest._CLEAR_Z", "drift.backtest._PRIOR_VARIANCE",
    "drift.backtest._OVERFIT", "drift.length._LONGEST_AUDIT", "drift.length._SHORTEST_LOOK",
    "drift.ladder.MOST_AUDITS", "drift.ladder.TURNING_AUDITS", "drift.ladder._TOLERATED_HARM",
    "grower._FEWEST_COUNTED", "retention._RARE_SHARE", "retention.STARVED_SHARE",
)  # fmt: skip


def ablate(folder: Path) -> None:
    print_table(["without", "what moves"], _moves(folder, _MECHANISMS))


def vary_constants(folder: Path) -> None:
    changes = {}
    for name in _CONSTANTS:
        value = resolve_name(_IN + name)
        changes[f"`{name}` ÷ 2"], changes[f"`{name}` * 2"] = (
            (name, type(value)(value / 2)),
            (name, 2 * value),
        )
    print_table(["constant", "what moves"], _moves(folder, changes))


def _moves(folder: Path, changes: dict[str, Change]) -> Iterator[list[str]]:
    streams = {own.name: own for own in find_streams(folder, {run[0] for run in _RUNS})}
    _jobs[:] = [(streams, change) for change in (None, *changes.values())]
    # Each variant needs a fresh process, since kernels take in their constants as they compile.
    with multiprocessing.get_context("fork").Pool(maxtasksperchild=1) as pool:
        results = pool.imap(_measure, range(len(_jobs)))
        usual = next(results)
        yield ["nothing", "; ".join(f"{name} {figure:.3g}" for name, figure in usual.items())]
        for title, figures in zip(changes, results, strict=True):
            moved = (name for name in usual if _has_moved(usual[name], figures[name]))
            words = (f"{name} {usual[name]:.3g} → {figures[name]:.3g}" for name in moved)
            yield [title, "; ".join(words) or "nothing"]


_jobs: list[tuple[dict[str, Stream], Change | None]] = []  # A fork inherits what cannot be pickled.


def _has_moved(usual: float, figure: float) -> bool:
    return abs(figure - usual) > (_LEAST_POINTS if usual > 1 else _LEAST_SHARE * usual)


def _measure(job: int) -> Figures:
    streams, change = _jobs[job]
    warnings.simplefilter("ignore")
    if change:
        patch(_IN + change[0], change[1]).start()
        if change[0].startswith(("alarms.", "monitor.")):
            for kernel in ("leaves.classes.count_classes", "leaves.means.count_targets"):
                resolve_name(_IN + kernel).entry._cache._digest += repr(change)
    figures: Figures = {}
    for name, n_rows, told, delays in _RUNS:
        figures |= _scores(late.cut(streams[name], n_rows), told, delays)
    return figures | {own.__name__.replace("_", " "): own() for own in situations.ALL}


def _scores(stream: Stream, told: int | None, delays: Sequence[int]) -> Figures:
    model, figures = late.ours(stream, label_delay=told), {}
    for delay, answers in late.streamed(model, stream, delays).items():
        score = late.score(stream, answers)
        title = f"`{stream.name}` at {delay}{', told' * (told is not None)}"
        figures[title] = (
            score.log_loss
            if "flights" in stream.name
            else score.fit * (100 if stream.name == "bikes" else 1)
        )
    return figures
