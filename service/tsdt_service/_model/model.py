"""One hosted model: a learner, with its known ids, pending predictions and scores."""

import math
import secrets
from collections.abc import Sequence

from tsdt_service._errors import BadInputError, NotFoundError, TooLargeError
from tsdt_service._limits import vet_row
from tsdt_service._messages import LabelReceipt, Receipt, Remembered
from tsdt_service._model.entries import Entry
from tsdt_service._model.known_ids import KnownIds
from tsdt_service._model.pending import Pending
from tsdt_service._model.recorder import Recorder
from tsdt_service._model.scoreboard import Board, board_for
from tsdt_service._model.view import View
from tsdt_service._parameters import Parameters
from tsdt_service._rows import Event, LateLabel
from tsdt_stream import InvalidRowError
from tsdt_stream._engine import REGRESSION, Engine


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
        self.known_ids, self.pending = (
            KnownIds(),
            Pending(parameters, engine.parameters["max_size"]),
        )
        self.recorder = Recorder(scoreboard)
        self._warned_of = engine.warnings.keys()
        engine.listen(self.recorder)

    @classmethod
    def new(cls, name: str, parameters: Parameters) -> "HostedModel":
        try:
            return cls(name, parameters, parameters.new_engine(), board_for(parameters.task)())
        except ValueError as error:
            raise BadInputError(str(error)) from None

    @property
    def n_bytes(self) -> int:
        confusion_bytes = 8 * len(self.engine.classes) ** 2
        return self.engine.n_bytes + confusion_bytes + self.known_ids.n_bytes + self.pending.n_bytes

    def view(self) -> View:
        tree = self.engine.tree  # This comes first, since it flushes rows to the recorder.
        facts = {"name": self.name, **self.engine.summary, "parameters": self.parameters}
        scores = self.recorder.scoreboard(len(tree.classes))
        return View(tree, scores, facts, len(self.pending), self.instance_id)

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
        if receipt and (warnings := self._new_warnings()):
            receipt["warnings"] = warnings
        return receipt

    def _new_warnings(self) -> list[str]:
        warnings, known = self.engine.warnings, self._warned_of
        self._warned_of = warnings.keys()
        return [text for subject, text in warnings.items() if subject not in known]

    def _learn_events(self, events: Sequence[Event]) -> Receipt:
        positions = self.known_ids.find_new([event.id for event in events])
        self._learn([events[position] for position in positions], positions)
        n_new = len(positions)
        return Receipt(accepted=n_new, duplicates=len(events) - n_new, n_seen=self.engine.n_seen)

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
            self._learn_late([(joined[at], labels[at]) for at in order], order)
        return {
            "accepted": len(joined),
            "duplicates": len(labels) - len(found),
            "unknown": unknown,
            "n_seen": self.engine.n_seen,
        }

    def _learn_late(
        self, pairs: Sequence[tuple[Remembered, LateLabel]], positions: Sequence[int]
    ) -> None:
        """Learn rows with their labels, and score the predictions that were made for them."""
        fitting_part = self.engine.checker().fitting_part
        self._learn([Event(fitting_part(p["x"]), a.y, a.id, a.w) for p, a in pairs], positions)
        self.engine.flush()
        codes = {label: code for code, label in enumerate(self.engine.classes)}

        def forecast(made: Remembered) -> tuple[float, dict[int, float]]:
            answer = made["prediction"]
            if self.parameters.task == REGRESSION:
                return math.nan if answer is None else answer, {}
            return codes.get(answer, -1), {codes[c]: p for c, p in made["proba"] if c in codes}

        self.recorder.rescore([forecast(made) for made, label in pairs if label.w])

    def _learn(self, events: Sequence[Event], positions: Sequence[int]) -> None:
        """Learn events, which stood at `positions` in their request."""
        xs, ys, ws = [e.x for e in events], [e.y for e in events], [e.w for e in events]
        try:
            self.engine.learn_rows(xs, ys, ws, vet_row)
        except InvalidRowError as error:
            raise BadInputError(error.cause, positions[error.position or 0]) from None
        new_ids = [event.id for event in events if event.id is not None]
        self.known_ids.add(new_ids)
        for event_id in new_ids if self.pending else ():
            self.pending.discard(event_id)

    def _remember(self, predictions: Sequence[Remembered | None], time: float) -> None:
        """Check now that each row can be learnt, while the client can still mend it."""
        checker = self.engine.checker()
        present = {at: prediction for at, prediction in enumerate(predictions) if prediction}
        for position, prediction in present.items():
            try:
                vet_row(checker.check_row(prediction["x"]), "", 0)
            except InvalidRowError as error:
                raise BadInputError(error.cause, position) from None
            if not self.pending.could_hold(prediction):
                raise TooLargeError("the row is too large to keep within max_size", position)
        for prediction in present.values():
            if prediction["id"] not in self.known_ids:  # or its label would be a duplicate
                self.pending.add(prediction, time)
