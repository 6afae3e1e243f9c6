"""All that the page shows of one model, with one of its trees."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from tsdt_service._api.messages import HistoryItem, ReleaseItem
from tsdt_service._dashboard.chart import points
from tsdt_service._dashboard.listing import summary
from tsdt_service._dashboard.outline import outline
from tsdt_service._dashboard.rivals import shortlist
from tsdt_service._model.view import View
from tsdt_stream import Tree
from tsdt_stream._metrics.in_sample import in_sample_scores
from tsdt_stream._metrics.scoreboard import LazyScoreboard
from tsdt_stream._metrics.standing import FEWEST_SCORED


class Shown(NamedTuple):
    tree: Tree
    release: int | None
    previous: Tree | None  # the tree that `tree` is compared with
    previous_release: int | None


def content(
    view: View, shown: Shown, history: Sequence[HistoryItem], releases: Sequence[ReleaseItem]
) -> dict[str, Any]:
    tree, previous, serving = shown.tree, shown.previous, view.serving
    is_latest = tree is view.tree
    is_served = shown.release == serving.release.number if serving else is_latest
    trial = serving and {side: _figures(board) for side, board in serving.scores.items()}
    scores = None  # Only the trees that are being scored have figures on recent events.
    if is_served or is_latest:
        scores = trial["release" if is_served else "live"] if trial else _figures(view.scores)
    # A new learner numbers its events anew, so earlier changes have no place among them.
    first = max((at for at, i in enumerate(history) if i["change"] == "replacement"), default=0)
    history = [item for item in history[first:] if _has_happened(item, view)]
    n_rows = view.facts["n_rows_held"] or view.tree.n_seen
    return {
        "description": view.description,
        "instance": view.instance_id,
        "status": summary(view.listing),
        "has_had_releases": view.served_since > 0,
        "fewest": FEWEST_SCORED,
        "shown": {
            "version": tree.version,
            "n_seen": tree.n_seen,
            "n_leaves": tree.n_leaves,
            "objective": tree._flat.objective,
            "optimal": tree._flat.optimal,
            "release": shown.release,
            "is_latest": is_latest,
            "is_served": is_served,
            "scores": scores,
            "fit": in_sample_scores(tree._flat) if tree.n_seen and not scores else None,
        },
        "against": previous and {"version": previous.version, "release": shown.previous_release},
        "tree": outline(tree, previous) if tree.n_seen else None,
        "births": [item for item in history if item["change"] == "structure"],
        "alarms": [item for item in history if item["change"] in ("drift", "false_alarm")],
        "curve": points(view.scores.board.curve, view.metric),
        "rivals": shortlist(view.rivals) if is_latest and n_rows >= FEWEST_SCORED else [],
        "releases": releases,
        "trial": trial,
    }


def _figures(scores: LazyScoreboard) -> dict[str, Any]:
    """The scores of `/metrics` that are single numbers."""
    return {
        span: {name: figure for name, figure in figures.items() if not isinstance(figure, list)}
        for span, figures in scores.figures().items()
    }


def _has_happened(item: HistoryItem, view: View) -> bool:
    """Whether the view includes this change. The file may have moved on since the view."""
    return item["n_seen"] <= view.n_seen and item["version"] <= view.tree.version
