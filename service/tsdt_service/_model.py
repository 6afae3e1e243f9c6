"""One hosted model: a learner with a single writer, and the immutable view that readers get."""

import secrets
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

from tsdt_service._errors import BadInputError
from tsdt_service._messages import (
    Description,
    Event,
    EventId,
    Parameters,
    PathStep,
    Prediction,
    Query,
    Receipt,
)
from tsdt_stream import InvalidRowError, TSDTClassifier
from tsdt_stream._encoding.scalars import clean_row
from tsdt_stream._exports.text import steps_to
from tsdt_stream._tree.tree import Tree

ID_HORIZON = 100_000


@dataclass(frozen=True)
class View:
    tree: Tree
    description: Description
    tag: str  # differs whenever anything else does

    def predict(self, queries: Sequence[Query]) -> list[Prediction]:
        predictions = []
        for position, query in enumerate(queries):
            try:
                predictions.append(self._predict_one(query))
            except InvalidRowError as error:
                raise BadInputError(error.cause, position) from None
        return predictions

    def _predict_one(self, query: Query) -> Prediction:
        tree, x = self.tree, clean_row(query["x"])
        leaf = tree.shape.leaf_of(x)
        return {
            "prediction": tree.prediction(leaf),
            "classes": list(tree.classes),
            "proba": tree.proba(leaf),
            "path": [cast(PathStep, step._asdict()) for step in steps_to(tree.shape, leaf, x)],
            "version": tree.version,
        }


class Model:
    def __init__(self, name: str, parameters: Parameters) -> None:
        self.name, self.parameters = name, parameters
        try:
            self._classifier = TSDTClassifier(**parameters.model_dump())
        except ValueError as error:
            raise BadInputError(str(error)) from None
        self._known_ids: OrderedDict[EventId, None] = OrderedDict()
        self._incarnation = secrets.token_hex(4)
        self._publish()

    def learn(self, events: Sequence[Event]) -> Receipt:
        """Learn all the events that are new or, if one is bad, none."""
        positions, ids = self._find_new(events)
        new = [events[position] for position in positions]
        rows = [e["x"] for e in new], [e["y"] for e in new], [e.get("w", 1.0) for e in new]
        intake = self._classifier._intake
        try:
            intake.check_rows(*rows)
        except InvalidRowError as error:
            raise BadInputError(error.cause, positions[error.position or 0]) from None
        intake.learn_rows(*rows)
        self._known_ids.update(ids)
        while len(self._known_ids) > ID_HORIZON:
            self._known_ids.popitem(last=False)
        self._publish()
        n_seen = self.view.tree.n_seen
        return {"accepted": len(new), "duplicates": len(events) - len(new), "n_seen": n_seen}

    def _find_new(self, events: Sequence[Event]) -> tuple[list[int], dict[EventId, None]]:
        positions: list[int] = []
        ids: dict[EventId, None] = {}
        for position, event in enumerate(events):
            event_id = event.get("id")
            if event_id is None:
                positions.append(position)
            elif event_id not in self._known_ids and event_id not in ids:
                positions.append(position)
                ids[event_id] = None
        return positions, ids

    def _publish(self) -> None:
        tree = self._classifier._tree()
        about = {"name": self.name, "version": tree.version, "parameters": self.parameters}
        description = cast(Description, about | self._classifier.summary)
        self.view = View(tree, description, f"{self._incarnation}-{tree.n_seen}")
