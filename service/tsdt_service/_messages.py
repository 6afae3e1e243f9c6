"""A model's parameters, and what clients get back."""

import inspect
from datetime import datetime
from typing import Annotated, Any, NotRequired

from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema
from typing_extensions import TypedDict

from tsdt_stream import TSDTClassifier
from tsdt_stream._settings import MAX_FEATURES
from tsdt_stream._witness import Change

_DEFAULTS = {name: p.default for name, p in inspect.signature(TSDTClassifier).parameters.items()}

Label = Annotated[Any, WithJsonSchema({"type": ["string", "number", "boolean"]})]
EventId = str | int


class Remembered(TypedDict):
    """A prediction that waits for its label."""

    id: EventId
    x: dict[str, Any]
    prediction: Label
    proba: list[tuple[Label, float]]


class Parameters(BaseModel):
    """Those of `TSDTClassifier`, seeded so that models repeat, and two for late labels."""

    model_config = ConfigDict(extra="forbid", strict=True)

    split_penalty: float = _DEFAULTS["split_penalty"]
    nominal_attributes: Annotated[list[str], Field(max_length=MAX_FEATURES)] | None = None
    caution: float = _DEFAULTS["caution"]
    effort: float = _DEFAULTS["effort"]
    window_size: int = _DEFAULTS["window_size"]
    max_depth: int = _DEFAULTS["max_depth"]
    max_size: float = Field(default=_DEFAULTS["max_size"], le=1024)
    detect_drift: bool = _DEFAULTS["detect_drift"]
    seed: int | None = 0
    max_pending: int = Field(default=100_000, ge=1, le=10_000_000)
    pending_seconds: float = Field(default=30 * 24 * 3600.0, gt=0, le=1e10)

    def classifier(self) -> TSDTClassifier:
        return TSDTClassifier(**self.model_dump(include=set(_DEFAULTS)))


class Receipt(TypedDict):
    accepted: int
    duplicates: int
    n_seen: int


class LabelReceipt(Receipt):
    unknown: Annotated[list[EventId], Field(description="Ids never predicted, or expired.")]


class PathStep(TypedDict):
    feature: str
    child: int
    reason: str


class Prediction(TypedDict):
    prediction: Label | None
    classes: list[Label]
    proba: Annotated[list[float], Field(description="In the order of `classes`.")]
    path: list[PathStep]
    version: int


class Summary(TypedDict):
    n_nodes: int
    n_branches: int
    n_leaves: int
    height: int
    n_seen: int
    n_errors: int
    n_rows_held: int
    n_features: int
    n_classes: int
    n_drifts: int
    optimal: bool
    limits_met: list[str]


class Description(Summary):
    name: str
    version: int
    accuracy: float | None
    recent_accuracy: float | None
    n_pending: int
    parameters: Parameters


class Damaged(TypedDict):
    name: str
    damaged: Annotated[str, Field(description="Why the model cannot be loaded.")]


class Scores(TypedDict):
    """Each is null until a prediction has been scored."""

    n: int
    accuracy: float | None
    balanced_accuracy: float | None
    macro_f1: float | None
    log_loss: float | None
    majority_baseline: Annotated[float | None, Field(description="The commonest label's share.")]
    confusion: Annotated[list[list[int]], Field(description="By label, then by prediction.")]


class Metrics(TypedDict):
    n_seen: int
    n_pending: int
    classes: list[Label]
    overall: Scores
    recent: Scores


class HistoryItem(TypedDict):
    change: Change
    time: datetime
    n_seen: int
    version: int
    n_leaves: int


class Health(TypedDict):
    status: str


class Problem(TypedDict):
    detail: str
    position: NotRequired[Annotated[int, Field(description="Of the item at fault, from 0.")]]
