"""One hosted model: a learner, with its known ids, pending predictions and scores."""

import secrets
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from tsdt_service._errors import BadInputError, NotFoundError, TooLargeError
from tsdt_service._limits import vet_row
from tsdt_service._messages import EventReceipt, LabelReceipt, Receipt, Remembered
from tsdt_service._model.doubts import numbers_as_text
from tsdt_service._model.entries import Entry
from tsdt_service._model.known_ids import KnownIds
from tsdt_service._model.pending import Pending
from tsdt_service._model.recorder import Recorder
from tsdt_service._model.scoreboard import Scoreboard
from tsdt_service._model.view import View
from tsdt_service._parameters import Parameters, new_classifier
from tsdt_service._rows import Event, LateLabel
from tsdt_stream import InvalidRowError
from tsdt_stream._base import TreeClassifier
from tsdt_stream._contract import StreamLearner
from tsdt_stream._encoding.encoder import Checker
from tsdt_stream._encoding.scalars import clean_row
from tsdt_stream._witness import NO_GUESS


class Model:
    """Used by one thread at a time."""

    def __init__(
        self,
        name: str,
        parameters: Parameters,
        classifier: TreeClassifier[StreamLearner],
        scoreboard: Scoreboard,
    ) -> None:
        self.name, self.parameters, self.classifier = name, parameters, classifier
        self.incarnation = secrets.token_hex(4)
        self.known_ids, self.pending = KnownIds(), Pending(parameters)
        self._intake = classifier._intake
        self.recorder = Recorder(self._intake.learner, scoreboard)

    @classmethod
    def new(cls, name: str, parameters: Parameters) -> "Model":
        try:
            return cls(name, parameters, new_classifier(parameters), Scoreboard())
        except ValueError as error:
            raise BadInputError(str(error)) from None

    @property
    def n_bytes(self) -> int:
        learner = self._intake.learner
        confusion_bytes = 8 * len(learner.encoder.classes) ** 2
        return learner.n_bytes + confusion_bytes + self.known_ids.n_bytes + self.pending.n_bytes

    def view(self) -> View:
        tree = self.classifier._tree()  # first, since it flushes rows to the recorder
        facts = {"name": self.name, **self.classifier.summary, "parameters": self.parameters}
        return View(tree, self.recorder.scoreboard(), facts, len(self.pending), self.incarnation)

    def apply(self, entry: Entry) -> Receipt | None:
        """Make a write whole, or raise a `RefusalError` and change nothing."""
        self.recorder.time = entry.time
        receipt: Receipt | None = None
        if entry.kind == "events":
            receipt = self._learn_events(entry.parse())
        elif entry.kind == "labels":
            receipt = self._learn_labels(entry.parse(), entry)
        else:
            self._remember(entry.parse(), entry.time)
        self.pending.expire(entry.time)
        return receipt

    def _learn_events(self, events: Sequence[Event]) -> EventReceipt:
        positions = self.known_ids.find_new([event.id for event in events])
        encoder, n_new = self._intake.learner.encoder, len(positions)
        n_known = len(encoder.vocabularies)
        self._learn([events[position] for position in positions], positions)
        receipt = EventReceipt(
            accepted=n_new, duplicates=len(events) - n_new, n_seen=self._intake.n_seen
        )
        if len(encoder.vocabularies) > n_known and (doubts := numbers_as_text(encoder, n_known)):
            receipt["warnings"] = doubts
        return receipt

    def _learn_labels(self, labels: Sequence[LateLabel], entry: Entry) -> LabelReceipt:
        ids = [label.id for label in labels]
        found = {at: self.pending.find(ids[at], entry.time) for at in self.known_ids.find_new(ids)}
        unknown = [ids[position] for position, earlier in found.items() if earlier is None]
        if unknown and not entry.body.is_batch:
            raise NotFoundError(f"no prediction has the id {unknown[0]!r}; it may have expired")
        joined = {at: (earlier, labels[at].y) for at, earlier in found.items() if earlier}
        if joined:
            checker = Checker(self._intake.learner.encoder)
            events = [
                Event(_still_fitting(p["x"], checker), y, p["id"]) for p, y in joined.values()
            ]
            self._learn(events, list(joined))
            self._intake.flush()
            self.recorder.rescore([self._forecast(*pair) for pair in joined.values()])
        return {
            "accepted": len(joined),
            "duplicates": len(labels) - len(found),
            "unknown": unknown,
            "n_seen": self._intake.n_seen,
        }

    def _learn(self, events: Sequence[Event], positions: Sequence[int]) -> None:
        """Learn events, which stood at `positions` in their request."""
        xs, ys, ws = [e.x for e in events], [e.y for e in events], [e.w for e in events]
        try:
            self._intake.learn_rows(xs, ys, ws, vet_row)
        except InvalidRowError as error:
            raise BadInputError(error.cause, positions[error.position or 0]) from None
        new_ids = [event.id for event in events if event.id is not None]
        self.known_ids.add(new_ids)
        for event_id in new_ids if self.pending else ():
            self.pending.discard(event_id)

    def _forecast(self, earlier: Remembered, y: Any) -> tuple[int, float]:
        guess = self._intake.learner.encoder.classes.get(earlier["prediction"], NO_GUESS)
        return guess, dict(earlier["proba"]).get(y, 0.0)

    def _remember(self, predictions: Sequence[Remembered | None], time: float) -> None:
        """Check now that each row can be learnt, while the client can still mend it."""
        checker = Checker(self._intake.learner.encoder)
        present = {at: prediction for at, prediction in enumerate(predictions) if prediction}
        for position, prediction in present.items():
            try:
                x = clean_row(prediction["x"])
                vet_row(x, "", 0)
                for name, value in x.items():
                    checker.check_value(name, value)
            except InvalidRowError as error:
                raise BadInputError(error.cause, position) from None
            if not self.pending.could_hold(prediction):
                raise TooLargeError("the row is too large to keep within max_size", position)
        for prediction in present.values():
            if prediction["id"] not in self.known_ids:  # or its label would be a duplicate
                self.pending.add(prediction, time)


def _still_fitting(x: dict[str, Any], checker: Checker) -> dict[str, Any]:
    """A row without the strings of features that have turned out numeric since it was kept."""
    fitting = {}
    for name, value in clean_row(x).items():
        with suppress(InvalidRowError):
            checker.check_value(name, value)
            fitting[str(name)] = value
    return fitting
