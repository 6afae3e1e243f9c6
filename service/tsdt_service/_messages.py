"""What clients get back."""

from datetime import datetime
from typing import Annotated, Any, NotRequired

from pydantic import Field, WithJsonSchema
from typing_extensions import TypedDict

from tsdt_service._parameters import AnyParameters
from tsdt_stream._engine import Change

Label = Annotated[Any, WithJsonSchema({"type": ["string", "number", "boolean"]})]
EventId = str | int


class Remembered(TypedDict):
    """A prediction that waits for its label."""

    id: EventId
    x: dict[str, Any]
    prediction: Label
    proba: list[tuple[Label, float]]


class Receipt(TypedDict):
    accepted: int
    duplicates: int
    n_seen: int
    warnings: NotRequired[Annotated[list[str], Field(description="Those that are new.")]]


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


class Posterior(TypedDict):
    mean: float
    std: float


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
    warnings: list[str]
    n_states: NotRequired[int]
    best_value: NotRequired[Posterior]


class Description(Summary):
    name: str
    version: int
    accuracy: float | None
    recent_accuracy: float | None
    n_pending: int
    parameters: AnyParameters


class Damaged(TypedDict):
    name: str
    damaged: Annotated[str, Field(description="Why the model cannot be loaded.")]


_ByClass = Annotated[list[float | None], Field(description="In the order of `classes`.")]
_OverClasses = Annotated[
    float | None, Field(description="Of the rarer of two classes, or the mean over more.")
]


class Scores(TypedDict):
    """Each is null until a prediction has been scored."""

    n: int
    accuracy: float | None
    balanced_accuracy: float | None
    macro_f1: float | None
    log_loss: float | None
    majority_baseline: Annotated[float | None, Field(description="The commonest label's share.")]
    confusion: Annotated[list[list[int]], Field(description="By label, then by prediction.")]
    log_loss_baseline: Annotated[float | None, Field(description="That of the labels' shares.")]
    roc_auc: _OverClasses
    roc_auc_baseline: float | None
    average_precision: _OverClasses
    average_precision_baseline: float | None
    precision: _ByClass
    precision_baseline: _ByClass
    recall: _ByClass
    recall_baseline: _ByClass


class Metrics(TypedDict):
    n_seen: int
    n_pending: int
    classes: list[Label]
    overall: Scores
    recent: Scores


class CurvePoint(TypedDict):
    """The `n` predictions up to event `n_seen`."""

    n_seen: int
    n: int
    accuracy: float
    low: float
    high: float
    baseline: float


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
