"""What readers see of a model: immutable, so that they need no lock."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

from pydantic_core import to_json

from tsdt_service._api.errors import BadInputError, TooLargeError
from tsdt_service._api.items import Query
from tsdt_service._api.limits import MAX_LISTED_BYTES
from tsdt_service._api.messages import Description, Prediction
from tsdt_service._api.parameters import Parameters
from tsdt_service._model.decisions import Backlog
from tsdt_service._model.trial import Record, Release, Serving
from tsdt_service._model.watch import InputWatch
from tsdt_stream import InvalidRowError, Tree
from tsdt_stream._core.pauses import pause
from tsdt_stream._engine import RootSplit
from tsdt_stream._metrics.scoreboard import LazyScoreboard
from tsdt_stream._metrics.standing import Metric, Standing, standing_of
from tsdt_stream._tree.answers import decide
from tsdt_stream._tree.document import REGRESSION
from tsdt_stream._tree.inputs.profile import Profile
from tsdt_stream._tree.inputs.shifts import Shift

STATUS = "_status"


def metric_for(tree: Tree, parameters: Parameters) -> Metric:
    """A count of misses would favour a tree that ignores a rare or a costly class."""
    if tree.task == REGRESSION:
        return "mae"
    has_costs = getattr(parameters, "class_costs", None)
    return "log_loss" if has_costs or tree._flat.objective == "log_loss" else "accuracy"


@dataclass(frozen=True)
class View:
    tree: Tree  # the learner's latest
    scores: LazyScoreboard  # of whatever was served
    facts: dict[str, Any]
    backlog: Backlog
    instance_id: str  # tells this model from an earlier one of the same name
    n_changes: int  # other than by learning, which can change the tree though no row comes
    rivals: Sequence[RootSplit]
    last_event: float | None
    served_since: int  # the events learnt when what is served was last changed
    label_delay: int | None  # as measured
    serving: Serving | None
    watch: InputWatch  # The one part that changes: each prediction adds to it.
    profile: Profile | None  # of the served tree
    records: Mapping[int, Record]
    n_set_aside: int

    @property
    def n_seen(self) -> int:
        """The latest event's number. A tree whose rows were all erased has 0 for its own."""
        n_seen: int = self.facts["n_seen"]
        return n_seen

    @property
    def release(self) -> Release | None:
        return self.serving.release if self.serving else None

    @property
    def metric(self) -> Metric:
        """The metric that suits the tree that is served."""
        return metric_for((self.release or self).tree, self.facts["parameters"])

    @cached_property
    def tree_json(self) -> bytes:
        return to_json(self.tree.to_dict())

    @property
    def shifts(self) -> list[Shift]:
        return self.watch.shifts((self.release or self).tree, self.profile) if self.profile else []

    @property
    def description(self) -> Description:
        return self._with_shifts(self._description)

    @property
    def listing(self) -> Description:
        return self._with_shifts(self.stored_listing)

    def _with_shifts(self, described: Description) -> Description:
        shifts = self.shifts
        return described | {
            "warnings": [*(shift.warning for shift in shifts), *described["warnings"]],
            "input_shift": max((shift.size for shift in shifts), default=0.0),
        }

    @cached_property
    def _description(self) -> Description:
        figures: dict[str, Any] = {
            "version": self.tree.version,
            **self.scores.board.headline(),
            **self.backlog._asdict(),
        }
        if serving := self.serving:
            figures["release"] = serving.release.number
            figures["warnings"] = [*self.facts["warnings"], *serving.warnings]
            if (known := self._known_record) and known.is_behind:
                figures["warnings"].append(
                    f"release {serving.release.number} had fallen behind the learner's tree when "
                    "it was last served, and too few events have come since to judge it anew"
                )
        return cast(Description, self.facts | figures)

    @cached_property
    def stored_listing(self) -> Description:
        """The description, and under a private key what the dashboard and Prometheus add to it."""
        recent, known = self.scores.board.recent_scores(), self._known_record
        status = {
            **{f"recent_{name}": recent.get(name) for name in ("roc_auc", "log_loss")},
            "last_event": self.last_event,
            "metric": self.metric,
            "standing": known.standing if known else self._standing,
            "is_standing_old": bool(known),
            "is_behind": known.is_behind
            if known
            else bool(self.serving and self.serving.is_behind),
            "has_had_releases": self.served_since > 0,
        }
        return cast(Description, {**self._description, STATUS: status})

    def metrics(self) -> dict[str, Any]:
        is_regression = self.tree.task == REGRESSION
        metrics = {
            "n_seen": self.n_seen,
            **self.backlog._asdict(),
            "label_delay": self.label_delay,
            **({"task": REGRESSION} if is_regression else {"classes": list(self.tree.classes)}),
            **self.scores.figures(),
        }
        if serving := self.serving:
            sides = {side: board.figures() for side, board in serving.scores.items()}
            facts = {"number": serving.release.number, "is_behind": serving.is_behind}
            metrics |= {"serving": facts | sides, "warnings": serving.warnings}
        return metrics

    def predict(self, queries: Sequence[Query], *, is_watched: bool) -> list[Prediction]:
        if len(queries) > 1 and len(queries) > (most := MAX_LISTED_BYTES // self._class_bytes):
            raise TooLargeError(
                f"with this model's classes, a batch may hold {max(most, 1):,} rows"
            )
        predictions = []
        for position, query in enumerate(queries):
            pause()
            try:
                predictions.append(self._predict_one(query))
            except InvalidRowError as error:
                raise BadInputError(error.cause, position) from None
        if is_watched:
            self._note_inputs(queries, predictions)
        return predictions

    def _note_inputs(self, queries: Sequence[Query], predictions: list[Prediction]) -> None:
        """The first answer of a batch carries the warnings of any shifts."""
        tree, profile = (self.release or self).tree, self.profile
        if profile and queries and (shifts := self.watch.note(tree, profile, queries, predictions)):
            predictions[0].setdefault("warnings", []).extend(shift.warning for shift in shifts)

    def record(self) -> Record | None:
        """The served release's, if enough events have been scored to make one."""
        if not (self.serving and self._standing):
            return None
        events = self.served_since, self.n_seen
        return Record(self.metric, self._standing, self.serving.is_behind, events)

    @property
    def _known_record(self) -> Record | None:
        """A release that is served again is judged by its last service, until it can be anew."""
        known = self.records.get(self.release.number) if self.release else None
        return known if known and known.metric == self.metric and not self._standing else None

    @cached_property
    def _standing(self) -> Standing | None:
        """The served tree's recent losses, beside the model's overall loss."""
        board, n_since = self.scores.board, self.n_seen - self.served_since
        losses = board.losses(self.metric, n_since)
        if losses and self.serving:
            served = self.serving.scores["release"].board.losses(self.metric, n_since)
            losses = served and served._replace(overall=losses.overall)
        return standing_of(losses, is_weighted=(self.release or self).tree._flat.is_weighted)

    @cached_property
    def _class_bytes(self) -> int:
        return len(to_json(self.tree.classes)) + 8 * len(self.tree.classes)

    def _predict_one(self, query: Query) -> Prediction:
        release = self.release
        tree = release.tree if release else self.tree
        answer = decide(tree._flat, query.x) | {"version": tree.version}
        return cast(Prediction, answer | {"release": release.number} if release else answer)
