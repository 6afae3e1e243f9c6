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
    draft: str | None
    previous: Tree | None  # the tree that `tree` is compared with
    is_against_served: bool = False


def content(
    view: View, shown: Shown, history: Sequence[HistoryItem], releases: Sequence[ReleaseItem]
) -> dict[str, Any]:
    tree, previous, serving = shown.tree, shown.previous, view.serving
    is_latest = tree is view.tree
    against: Any = {"version": previous.version, "release": None} if previous else None
    if against and shown.is_against_served and serving:
        against["release"] = serving.release.number
    is_served = shown.release == serving.release.number if serving else is_latest
    trial = serving and {side: _figures(board) for side, board in serving.scores.items()}
    scores = None  # Only the trees that are being scored have figures on recent events.
    if is_served or is_latest:
        scores = trial["release" if is_served else "live"] if trial else _figures(view.scores)
    # A new learner numbers its events anew, so earlier changes have no place among them.
    first = max((at for at, i in enumerate(history) if i["change"] == "replacement"), default=0)
    upsets = [item for item in history if item["change"] != "structure"]
    history = [item for item in history[first:] if _has_happened(item, view)]
    n_rows = view.facts["n_rows_held"] or view.tree.n_seen
    return {
        "description": view.description,
        "instance": view.instance_id,
        "status": summary(view.listing),
        "label_delay": view.label_delay,
        "n_set_aside": view.n_set_aside,
        "fewest": FEWEST_SCORED,
        "shown": {
            "version": tree.version,
            "n_seen": tree.n_seen,
            "n_leaves": tree.n_leaves,
            "objective": tree._flat.objective,
            "optimal": tree._flat.optimal,
            "release": shown.release,
            "draft": shown.draft,
            "is_latest": is_latest,
            "is_served": is_served,
            "scores": scores,
            "fit": in_sample_scores(tree._flat) if tree.n_seen and not scores else None,
        },
        "against": against,
        "tree": outline(tree._flat, previous._flat if previous else None) if tree.n_seen else None,
        "births": [item for item in history if item["change"] == "structure"],
        "alarms": [item for item in history if item["change"] in ("drift", "false_alarm")],
        "upsets": upsets,
        "curve": points(view.scores.board.curve, view.metric),
        "rivals": shortlist(view.rivals) if is_latest and n_rows >= FEWEST_SCORED else [],
        "releases": [item | _record(view, item["release"]) for item in releases],
        "trial": trial,
    }


def _record(view: View, release: int) -> Any:
    """How a release stands, or stood when it last left service."""
    is_served = view.release and view.release.number == release
    record = (view.record() if is_served else None) or view.records.get(release)
    return {"record": record and record._asdict()}


def _figures(scores: LazyScoreboard) -> dict[str, Any]:
    """The scores of `/metrics` that are single numbers."""
    return {
        span: {name: figure for name, figure in figures.items() if not isinstance(figure, list)}
        for span, figures in scores.figures().items()
    }


def _has_happened(item: HistoryItem, view: View) -> bool:
    """Whether the view includes this change. The file may have moved on since the view."""
    return item["n_seen"] <= view.n_seen and item["version"] <= view.tree.version
