"""Brings the JSON in a snapshot up to date as it is read, so that a full disk is no obstacle."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tsdt_service._api.parameters import LIFTED_MAX_PENDING
from tsdt_stream._metrics.curve import Curve
from tsdt_stream._scores.ranking import Ranking

State = dict[str, Any]


def upgraded_parameters(stored: State) -> State:
    """A classifier from before there was a choice of objective was chosen for accuracy."""
    is_classifier = stored.get("learner", "tsdt") == "tsdt" and stored.get("task") != "regression"
    return {"objective": "accuracy"} | stored if is_classifier else stored


def _from_unnumbered(state: State, n_seen: int) -> None:
    """The files of formats 1 and 2 have no number on their state, which grew field by field."""
    defaults = {"n_changes": 0, "last_event": None, "served_since": 0, "trial": None}
    state |= defaults | {"delays": [], "rivals": []} | state
    state["parameters"] = upgraded_parameters(state["parameters"])
    boards = [(state["scoreboard"], n_seen)]
    if trial := state["trial"]:
        boards += [(board, trial["n_rows"]) for board in trial["scoreboards"]]
    for board, n_rows in boards:
        if len(board) == 3 or isinstance(board[3], list):
            is_stored = len(board) > 3 and board[3]
            curve = _curve_of_format_1(board[3], n_rows) if is_stored else Curve(n_rows)
            board[3:4] = [curve.to_json()]
        if len(board) == 4 and state["parameters"].get("task") != "regression":
            board.append(Ranking().to_json())


def _curve_of_format_1(stored: list[Any], n_seen: int) -> Curve:
    """Format 1 has each class's misses and hits, in stretches of one width, and no log loss."""
    tallies, width = np.array(stored, float), 1 << (max(n_seen - 1, 0) // 256).bit_length()
    n_events = np.diff(np.minimum(width * np.arange(len(tallies) + 1), n_seen))
    misses, labels = tallies[:, :, 0].sum(axis=1), tallies.sum(axis=2)
    losses = [misses, np.full(len(tallies), np.nan)]
    return Curve(0, np.column_stack([n_events, labels.sum(axis=1), *losses, *losses, labels]))


def _to_format_3(state: State, _n_seen: int) -> None:
    state |= {"sources": {}, "backlog": [0, 0], "n_excused": 0, "n_foreign": 0}
    if state["parameters"].get("max_pending") == LIFTED_MAX_PENDING:
        state["parameters"]["max_pending"] = None


def _with_facts_of_releases(state: State, _n_seen: int) -> None:
    state |= {"profiles": [], "records": []}


# Each step changes the state in place. A state's `n_steps` counts the steps already taken.
STEPS: list[Callable[[State, int], None]] = [
    _from_unnumbered,
    _to_format_3,
    _with_facts_of_releases,
]


def upgrade_state(state: State, n_seen: int) -> None:
    for step in STEPS[state.get("n_steps", 0) :]:
        step(state, n_seen)
