"""One hosted model: a learner, with its known ids, pending predictions and scores."""

import math
import secrets
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np
from pydantic_core import from_json

from tsdt_service._api.errors import BadInputError, NotFoundError, TooLargeError, as_bad_input
from tsdt_service._api.items import Event, Events, LateLabel
from tsdt_service._api.limits import ROW_LIMITS
from tsdt_service._api.messages import Given, LabelReceipt, Receipt, Remembered
from tsdt_service._api.parameters import Parameters
from tsdt_service._model.decisions import Addition, Decided, Labelled
from tsdt_service._model.delay import DelayMeter
from tsdt_service._model.entries import Entry, by_row, withheld
from tsdt_service._model.known_ids import KnownIds
from tsdt_service._model.pending import Pending
from tsdt_service._model.trial import Trial
from tsdt_service._model.view import View, metric_for
from tsdt_stream import InvalidRowError, Tree
from tsdt_stream._core.pauses import pause
from tsdt_stream._data.batch import Batch, SingleRows
from tsdt_stream._data.columns import as_list
from tsdt_stream._data.scalars import clean_label
from tsdt_stream._engine import Engine, RootSplit
from tsdt_stream._metrics.recorder import Forecast, Recorder
from tsdt_stream._metrics.scoreboard import Board, board_for
from tsdt_stream._tree.document import REGRESSION
from tsdt_stream._tree.routing import route_many

_RIVALS_LAG = 1.02
# What a view takes: for each node, each of its counts, and each pair of classes.
_NODE_BYTES, _COUNT_BYTES, _CONFUSION_BYTES = 1000, 24, 16


class HostedModel:
    """Used by one thread at a time."""

    def __init__(
        self,
        name: str,
        parameters: Parameters,
        engine: Engine,
        scoreboard: Board,
    ) -> None:
        self.name, self.parameters, self.engine = name, parameters, engine
        self.excluded = frozenset(engine.parameters.get("exclude") or ())
        self.instance_id = secrets.token_hex(4)
        self.known_ids = KnownIds()
        self.pending = Pending(parameters, engine.parameters["max_size"])
        self.recorder = Recorder(scoreboard)
        self.delays = DelayMeter()
        self.n_changes = 0  # of the parameters
        self.last_event: float | None = None  # when the last event was learnt
        self.trial: Trial | None = None
        self.served_since = 0  # the events learnt when `trial` was last changed
        self.rivals: Sequence[RootSplit] = ()  # kept here, since a learner loses them in a reload
        self._rivals_as_of = 0, 0  # the tree's version, and the rows seen
        self._additions: list[Addition] = []
        self._warned_of = self._warnings().keys()
        engine.listen(self.recorder)

    @classmethod
    def new(cls, name: str, parameters: Parameters) -> "HostedModel":
        with as_bad_input():
            return cls(name, parameters, parameters.new_engine(), board_for(parameters.task)())

    def with_parameters(self, parameters: Parameters, time: float) -> "HostedModel":
        """A successor with other parameters and the same state. This model is not changed."""
        before, wanted, engine = self.parameters.of_learner, parameters.of_learner, self.engine
        if changes := {name: value for name, value in wanted.items() if value != before[name]}:
            with as_bad_input():
                engine = engine.retuned(changes)
        model = HostedModel(self.name, parameters, engine, self.view().scores.board)
        model.instance_id, model.known_ids = self.instance_id, self.known_ids
        model.n_changes, model.recorder.time = self.n_changes + 1, time
        model.last_event, model.served_since = self.last_event, self.served_since
        model.rivals = self.rivals if engine is self.engine else ()
        model.delays = self.delays
        model.serve(self.trial)
        for held in self.pending:
            made = from_json(held.prediction)
            model.pending.add(made | {"x": withheld(made["x"], model.excluded)}, held.time)
        if engine.tree.version != self.engine.tree.version:
            model.recorder.changed("structure", engine.tree)
        return model

    def serve(self, trial: Trial | None) -> None:
        """Serve the trial's release, or with None the learner's latest tree."""
        self.trial = trial
        self._warned_of = self._warnings().keys()

    @property
    def n_bytes(self) -> int:
        n_classes, release = len(self.engine.classes), self.trial and self.trial.release
        n_nodes = self.engine.size["n_nodes"] + (2 * release.tree.n_leaves if release else 0)
        shown = n_nodes * (_NODE_BYTES + _COUNT_BYTES * n_classes) + _CONFUSION_BYTES * n_classes**2
        return self.engine.n_bytes + shown + self.known_ids.n_bytes + self.pending.n_bytes

    def view(self) -> View:
        tree = self.engine.tree  # Reading the tree first flushes rows to the recorder.
        facts = {"name": self.name, **self.engine.summary, "parameters": self.parameters}
        scores = self.recorder.scoreboard(len(tree.classes))
        serving = self.trial.view(len(tree.classes), self.excluded) if self.trial else None
        return View(
            tree, scores, facts, len(self.pending), self.instance_id, self.n_changes,
            self._current_rivals(tree), self.last_event, self.served_since, self.delays.rows,
            serving,
        )  # fmt: skip

    def take_additions(self) -> list[Addition]:
        additions, self._additions = self._additions, []
        return additions

    def apply(self, entry: Entry) -> Receipt | None:
        """Make a write whole, or raise a `RefusalError` and change nothing."""
        self.recorder.time = entry.time
        receipt: Receipt | None = None
        if entry.kind in ("events", "arrow"):
            receipt = self._learn_events(entry.events())
        elif entry.kind == "labels":
            receipt = self._learn_labels(entry.parse(), entry)
        else:
            self._remember(entry)
        self.pending.expire(entry.time)
        if receipt and receipt["accepted"]:
            self.last_event = entry.time
        if receipt and (warnings := self._new_warnings()):
            receipt["warnings"] = warnings
        return receipt

    def _current_rivals(self, tree: Tree) -> Sequence[RootSplit]:
        """The rival first splits. They may lag, since wording them costs more than an event."""
        version, n_seen = self._rivals_as_of
        if tree.version != version or tree.n_seen > n_seen * _RIVALS_LAG:
            self.rivals = self.engine.root_splits() or self.rivals
            self._rivals_as_of = tree.version, tree.n_seen
        return self.rivals

    def _warnings(self) -> Mapping[Any, str]:
        warnings = self.engine.warnings
        return {**warnings, **self.trial.warnings(self.excluded)} if self.trial else warnings

    def _new_warnings(self) -> list[str]:
        warnings, known = self._warnings(), self._warned_of
        self._warned_of = warnings.keys()
        return [text for subject, text in warnings.items() if subject not in known]

    def _learn_events(self, events: Events) -> Receipt:
        positions, n_sent = self.known_ids.find_new(events.ids), len(events.ids)
        if len(positions) < n_sent:
            kept = np.array(positions, np.int64)
            events = Events([events.ids[at] for at in positions], events.rows.take(kept))
        # An event under a prediction's id is that prediction's label.
        waiting = events.ids if self.pending.has_any(events.ids) else ()
        made = [self.pending.find(event_id, self.recorder.time) for event_id in waiting]
        self._learn(events, positions, made)
        n_new = len(positions)
        return Receipt(accepted=n_new, duplicates=n_sent - n_new, n_seen=self.engine.n_seen)

    def _learn_labels(self, labels: Sequence[LateLabel], entry: Entry) -> LabelReceipt:
        ids = [label.id for label in labels]
        found = {at: self.pending.find(ids[at], entry.time) for at in self.known_ids.find_new(ids)}
        unknown = [ids[position] for position, earlier in found.items() if earlier is None]
        if unknown and not entry.body.is_batch:
            raise NotFoundError(f"no prediction has the id {unknown[0]!r}; it may have expired")
        joined = {at: earlier for at, earlier in found.items() if earlier}
        if joined:
            # The stream's order is that of the predictions. Labels may be sorted by outcome.
            order = sorted(joined, key=lambda at: self.pending.turn_of(ids[at]))
            fitting_part, made = self.engine.checker().fitting_part, [joined[at] for at in order]
            pairs = zip(made, (labels[at] for at in order), strict=True)
            events = [
                Event(fitting_part(p["x"]) if a.w else p["x"], a.y, a.id, a.w) for p, a in pairs
            ]
            self._learn(by_row(events), order, made)
        return {
            "accepted": len(joined),
            "duplicates": len(labels) - len(found),
            "unknown": unknown,
            "n_seen": self.engine.n_seen,
        }

    def _forecasts(self, answers: Iterable[Given | None]) -> list[Forecast | None]:
        codes = {label: code for code, label in enumerate(self.engine.classes)}

        def forecast(given: Given) -> Forecast:
            answer = given["prediction"]
            if self.parameters.task == REGRESSION:
                return math.nan if answer is None else answer, {}
            return codes.get(answer, -1), {codes[c]: p for c, p in given["proba"] if c in codes}

        return [given and forecast(given) for given in answers]

    def _score(self, rows: Batch | SingleRows, made: Sequence[Remembered | None]) -> None:
        """Score the rows just learnt by the answers that they got, or would have got, at the time.

        The model's scores are those of the tree that it serves.
        """
        self.engine.flush()
        recorder = self.recorder
        if trial := self.trial:
            recorder.rescore(self._forecasts(p and p.get("live", p) for p in made))
            tree = trial.release.tree
            leaf_ids = route_many(rows, tree._flat.structure)[np.flatnonzero(as_list(rows.weights))]
            blocks = recorder.latest(len(leaf_ids))
            live = [(labels, forecasts.copy()) for labels, forecasts in blocks]
            trial.release.overwrite(blocks, leaf_ids, self.engine.classes)
            trial.add(blocks, live, metric_for(tree, self.parameters))
        recorder.rescore(self._forecasts(made))

    def _learn(
        self, events: Events, positions: Sequence[int], made: Sequence[Remembered | None]
    ) -> None:
        """Learn events, which stood at `positions` in their request.

        `made` has each one's earlier prediction, or is empty if none has any.
        """
        (ids, rows), delays, n_before = events, self.delays, self.engine.n_seen
        if made := made and list(compress(made, as_list(rows.weights))):
            numbered = enumerate(made, n_before)
            delays, figures = delays.plus(
                [(n, p["n_seen"]) for n, p in numbered if p and "n_seen" in p]
            )
            if figures:
                self.engine.expect_delays(figures)
        try:
            self.engine.learn_many(rows, ROW_LIMITS)
        except InvalidRowError as error:
            self.engine.expect_delays(())
            raise BadInputError(error.cause, positions[error.position or 0]) from None
        self.delays = delays
        if made or (self.trial and self.engine.n_seen > n_before):
            self._score(rows, made)
        self.known_ids.add(ids)
        for event_id, y in (
            zip(ids, as_list(rows.y), strict=True) if self.pending.has_any(ids) else ()
        ):
            if event_id in self.pending:
                self.pending.discard(event_id)
                self._additions.append(Labelled(event_id, clean_label(y)))

    def _remember(self, entry: Entry) -> None:
        """Check now that each row can be learnt, while the client can still mend it."""
        predictions: list[Remembered | None] = entry.parse()
        checker = self.engine.checker(ROW_LIMITS)
        present = {at: prediction for at, prediction in enumerate(predictions) if prediction}
        for position, prediction in present.items():
            pause()
            try:
                checker.check_row(prediction["x"])
            except InvalidRowError as error:
                raise BadInputError(error.cause, position) from None
            if not self.pending.could_hold(prediction):
                raise TooLargeError("the row is too large to keep within max_size", position)
        for position, made in present.items():
            pause()
            if not (is_labelled := made["id"] in self.known_ids):  # A label would be a duplicate.
                self.pending.add(made, entry.time)
            if entry.answers:  # A replay has none, as the decisions are on record already.
                record = {"x": made["x"], **entry.answers[position]}
                self._additions.append(Decided(made["id"], entry.time, record, is_labelled))
