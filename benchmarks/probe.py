"""The main ratios of whichever tsdt_stream is on the path, as JSON. It uses only public names."""

import gc
import json
import time
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from statistics import fmean, geometric_mean, median
from typing import Any

from river import datasets, evaluate, metrics, tree
from sklearn.tree import DecisionTreeClassifier

from benchmarks.steadiness import changed_answers
from benchmarks.streams import CONCEPTS, Row, noisy_frame
from tsdt_stream import TSDTClassifier

_LONG, _FRAME_ROWS, _N_TURNS = 500_000, 10_000, 3
_SHORT = (datasets.Phishing, datasets.Bananas, datasets.ImageSegments)


def _seconds(task: Callable[[], object]) -> float:
    """The processor's, which other programs sway less than the clock's."""
    start = time.process_time()
    task()
    return time.process_time() - start


def _lead(own: Callable[[], object], peer: Callable[[], object], n_turns: int = _N_TURNS) -> float:
    return median(_seconds(peer) / _seconds(own) for _ in range(n_turns))


def _in_turn(build: Callable[[], Any], rows: Sequence[Row], *, predicts: bool = True) -> None:
    model = build()
    for x, y in rows:
        if predicts:
            model.predict_one(x)
        model.learn_one(x, y)


def _by_frames(frames: Sequence[tuple[Any, Any]]) -> Any:
    model = TSDTClassifier(seed=0)
    for X, y in frames:
        model.learn_many(X, y)
    return model


def _longest_call(rows: Sequence[Row]) -> float:
    model = TSDTClassifier(seed=0)
    return max(_seconds(partial(model.learn_one, x, y)) for x, y in rows)


def _on_a_long_stream(concept: str) -> dict[str, float]:
    X, y = noisy_frame(_LONG, concept=concept)
    starts, ours = range(0, _LONG, _FRAME_ROWS), partial(TSDTClassifier, seed=0)
    frames = [(X[at : at + _FRAME_ROWS], y[at : at + _FRAME_ROWS]) for at in starts]
    rows, model = list(zip(X.to_dict("records"), y.tolist(), strict=True)), _by_frames(frames)
    cart = DecisionTreeClassifier(max_leaf_nodes=model.n_leaves).fit(*frames[0])
    gc.freeze()  # or the collector would walk the rows, at the learners' expense
    peer = partial(_in_turn, tree.HoeffdingTreeClassifier, rows)
    figures = {
        "`learn_many` ÷ Rust tree": _lead(
            partial(_by_frames, frames), partial(peer, predicts=False)
        ),
        "single rows ÷ Rust tree": _lead(partial(_in_turn, ours, rows), peer),
        "the longest `learn_one`, ms": 1000 * median(_longest_call(rows) for _ in range(_N_TURNS)),
    }
    for n_rows in (1000, _LONG):
        pair = (partial(predict, X[:n_rows]) for predict in (model.predict_many, cart.predict))
        figures[f"scoring {n_rows:,} rows ÷ scikit-learn"] = _lead(*pair, 5 * _N_TURNS)  # type: ignore[call-arg, arg-type]
    return {f"{concept}: {name}": figure for name, figure in figures.items()}


def _on_short_streams() -> dict[str, float]:
    def run(build: Callable[[], Any], rows: list[Row]) -> tuple[float, int]:
        score = evaluate.progressive_val_score(rows, model := build(), metrics.Accuracy())
        return 100 * score.get(), model.n_leaves

    streams, ours = [list(stream()) for stream in _SHORT], partial(TSDTClassifier, seed=0)
    results = [run(partial(ours, seed=seed), rows) for rows in streams for seed in range(4)]
    peer = tree.HoeffdingTreeClassifier
    leads = [_lead(partial(run, ours, rows), partial(run, peer, rows)) for rows in streams]
    return {
        "short streams ÷ Rust tree": geometric_mean(leads),
        "their accuracy, %": fmean(accuracy for accuracy, _ in results),
        "their leaves": geometric_mean(n_leaves for _, n_leaves in results),
        "their changed answers, %": 100
        * fmean(changed_answers(r, s) for r in streams for s in range(8)),
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    found = _on_short_streams()
    for name in CONCEPTS:
        found |= _on_a_long_stream(name)
    print(json.dumps(found))
