"""While a release is served: how it and the learner's latest tree fare on the same events."""

from collections.abc import Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from reprlib import repr as show
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic_core import to_json

from tsdt_stream import Tree
from tsdt_stream._core.jit import Floats, Ints
from tsdt_stream._metrics.recorder import Block, Recorder
from tsdt_stream._metrics.scoreboard import LazyScoreboard, board_for
from tsdt_stream._metrics.standing import Metric, Standing
from tsdt_stream._scores.classes import log_losses

# Past events fade over each of these many rows, since rare classes need the longer spans.
_SPANS = np.array([1e3, 1e4, 1e5, np.inf])
# The test is made at every write, so it takes far more than the usual two standard errors.
_STANDARD_ERRORS, _LEAST_SHARE = 4.0, 0.05


@dataclass(frozen=True)
class Release:
    number: int
    tree: Tree

    @cached_property
    def document(self) -> bytes:
        return to_json(self.tree.to_dict())

    def forecasts(self, classes: Sequence[Any]) -> Floats:
        """By node, and last for a refused row: the answer, and each class's probability."""
        tree = self.tree._flat
        if tree.estimates:
            return np.append(tree.estimates.predictions, np.nan)[:, None]
        places = {label: code for code, label in enumerate(classes)}
        codes = np.array([places.get(label, -1) for label in tree.classes])
        table = np.zeros((len(tree.codes) + 1, 1 + len(classes)))
        table[:-1, 1 + codes[codes >= 0]] = tree.probabilities[:, codes >= 0]
        table[:, 0] = np.append(codes[tree.codes], -1)
        return table


class Record(NamedTuple):
    """How a release stood when it last left service."""

    metric: Metric
    standing: Standing
    is_behind: bool
    events: tuple[int, int]  # those after the first number, and up to the second


class Serving(NamedTuple):
    """What readers see of a trial."""

    release: Release
    scores: dict[str, LazyScoreboard]  # by side: "release" and "live"
    is_behind: bool
    warnings: list[str]


class Trial:
    def __init__(self, release: Release) -> None:
        self.release, board = release, board_for(release.tree.task)
        self.recorders = [Recorder(board()), Recorder(board())]
        # By span: the release's loss, its excess over the learner's, and the excess's variance.
        self._sums = np.zeros((3, len(_SPANS)))
        self.unscored: list[Ints] = []  # the leaves that the latest rows have in the release
        self.classes = frozenset(release.tree.classes)
        # The release's forecasts, after the number of the learner's classes that they are for.
        self._forecasts: tuple[int, Floats] = -1, np.empty(0)

    def score(self, recorder: Recorder, classes: Sequence[Any], metric: Metric) -> None:
        """Put the release's forecasts in place of the learner's, for the unscored rows."""
        leaf_ids, self.unscored = np.concatenate(self.unscored), []
        blocks = recorder.latest(len(leaf_ids))
        live = [(labels, forecasts.copy()) for labels, forecasts in blocks]
        if len(classes) != self._forecasts[0]:
            self._forecasts = len(classes), self.release.forecasts(classes)
        table = self._forecasts[1]
        for labels, forecasts in blocks:
            ids, leaf_ids = leaf_ids[: len(labels)], leaf_ids[len(labels) :]
            forecasts[:, 0] = table[:, 0].take(ids)
            if table.shape[1] > 1:
                forecasts[:, 1] = table[ids, 1 + labels]
                forecasts[:, 2:] = table[:, 1 : forecasts.shape[1] - 1].take(ids, axis=0)
        self._add(blocks, live, metric)

    def _add(self, released: Sequence[Block], live: Sequence[Block], metric: Metric) -> None:
        """Score the two trees' forecasts for the same rows."""
        # A row that was predicted while the model was empty is scored for neither tree.
        released = [
            (labels, np.where(_is_answered(block, metric)[:, None], forecasts, block[1]))
            for (labels, forecasts), block in zip(released, live, strict=True)
        ]
        for recorder, blocks in zip(self.recorders, (released, live), strict=True):
            for block in blocks:
                recorder.predicted(*block)
        is_scored = np.concatenate([_is_answered(block, metric) for block in live])
        loss, live_loss = (
            np.concatenate([_losses(block, metric) for block in blocks])[is_scored]
            for blocks in (released, live)
        )
        loss = np.where(np.isnan(loss), live_loss, loss)  # where the release refused the row
        fading = np.exp(np.arange(-len(loss), 1.0) / _SPANS[:, None]).T
        kept, weights, excess = fading[0], fading[1:], loss - live_loss
        self._sums *= kept, kept, kept**2
        self._sums += loss @ weights, excess @ weights, excess**2 @ weights**2

    def warnings(self, excluded: Set[str]) -> dict[Any, str]:
        number, tree = self.release.number, self.release.tree
        if unseen := [name for name in tree._flat.structure.features if name in excluded]:
            return {
                (number, "excluded"): f"release {number} is served, and tests {show(unseen[0])}, "
                "which is now excluded; its scores take that as missing, and so are too low"
            }
        if not (saving := _clear_saving(self._sums)):
            return {}
        return {
            (number, "behind"): f"release {number} has fallen behind the learner's latest tree, "
            f"whose recent loss is {saving:.0%} lower; compare the two, and approve a new release"
        }

    def view(self, n_classes: int, excluded: Set[str]) -> Serving:
        release, live = (recorder.scoreboard(n_classes) for recorder in self.recorders)
        scores, warnings = {"release": release, "live": live}, self.warnings(excluded)
        is_behind = _clear_saving(self._sums) > 0
        return Serving(self.release, scores, is_behind, list(warnings.values()))

    def to_json(self, n_classes: int) -> dict[str, Any]:
        return {
            "release": self.release.number,
            "tree": self.release.tree.to_dict(),
            "sums": self._sums.tolist(),
            "scoreboards": [each.scoreboard(n_classes).board.to_json() for each in self.recorders],
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        trial = cls(Release(stored["release"], Tree.from_dict(stored["tree"])))
        trial._sums = np.array(stored["sums"])
        read = board_for(trial.release.tree.task).from_json
        trial.recorders = [Recorder(read(board)) for board in stored["scoreboards"]]
        return trial


def _clear_saving(sums: Floats) -> float:
    """The most of the release's loss that the learner clearly saves, over any span."""
    return max(
        excess / loss
        if excess > max(_STANDARD_ERRORS * variance**0.5, _LEAST_SHARE * loss)
        else 0.0
        for loss, excess, variance in sums.T.tolist()
    )


def _is_answered(block: Block, metric: Metric) -> NDArray[np.bool_]:
    answers = block[1][:, 0]
    return ~np.isnan(answers) if metric == "mae" else answers >= 0


def _losses(block: Block, metric: Metric) -> Floats:
    labels, forecasts = block
    if metric == "mae":
        return np.asarray(np.abs(forecasts[:, 0] - labels))
    if metric == "log_loss":
        return log_losses(forecasts[:, 1])
    return np.asarray(forecasts[:, 0] != labels, float)
