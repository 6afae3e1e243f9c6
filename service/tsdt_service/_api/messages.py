"""What clients get back."""

from datetime import datetime
from typing import Annotated, Any, Generic, Literal, NotRequired, TypeVar

from pydantic import Field, WithJsonSchema
from typing_extensions import TypedDict

from tsdt_service._api.parameters import AnyParameters
from tsdt_stream._stream.listener import Change

Label = Annotated[Any, WithJsonSchema({"type": ["string", "number", "boolean"]})]
EventId = str | int


class Given(TypedDict):
    prediction: Label
    proba: list[tuple[Label, float]]


class Remembered(Given):
    """A prediction that waits for its label."""

    id: EventId
    x: dict[str, Any]
    n_seen: NotRequired[int]  # at the time of the prediction, if that was recorded
    live: NotRequired[Given]  # the learner's answer, if a release gave the prediction


class Receipt(TypedDict):
    accepted: int
    duplicates: int
    corrected: NotRequired[Annotated[int, Field(description="With ?correct=true.")]]
    n_seen: int
    warnings: NotRequired[Annotated[list[str], Field(description="The new warnings.")]]


class LabelReceipt(Receipt):
    unknown: Annotated[list[EventId], Field(description="Ids never predicted, or expired.")]


class Erased(TypedDict):
    rows: Annotated[int, Field(description="Of those that the learner held.")]
    decisions: int
    warnings: NotRequired[list[str]]


class SourceRange(TypedDict):
    """It starts where the one before stops."""

    stop: int
    mark: str


class PathStep(TypedDict):
    feature: str
    child: int
    reason: str


class LeafAnswer(TypedDict):
    prediction: Label | None
    classes: NotRequired[list[Label]]
    proba: NotRequired[Annotated[list[float], Field(description="In the order of `classes`.")]]


class _Answer(LeafAnswer):
    std: NotRequired[float]
    n_rows: NotRequired[int]
    rule: NotRequired[Annotated[int, Field(description="Not in decisions of earlier releases.")]]
    path: list[PathStep]
    warnings: NotRequired[Annotated[list[str], Field(description="Of spellings, and of shifts.")]]
    version: int


class Prediction(_Answer):
    """A classifier gives `classes` and `proba`; a regressor, its leaf's `std` and `n_rows`."""

    release: NotRequired[Annotated[int, Field(description="While one is served.")]]


class Recorded(_Answer):
    x: dict[str, Any]
    release: int | None
    time: datetime
    y: Annotated[Label | None, Field(description="null until the label has come.")]


class Decision(Recorded):
    id: EventId
    earlier: Annotated[list[Recorded], Field(description="With the same id, the latest first.")]
    n_earlier: int


class Period(TypedDict):
    start: datetime
    end: datetime | None


class ReleaseItem(TypedDict):
    release: int
    time: datetime
    note: str | None
    version: int
    n_seen: int
    n_leaves: int
    is_served: bool
    served: list[Period]
    warnings: NotRequired[Annotated[list[str], Field(description="As one's own tree is refitted.")]]


_Place = Annotated[list[str], Field(description="The tests that lead there, in the second tree.")]


class Difference(TypedDict):
    where: _Place
    change: str


MovedLeaf = TypedDict("MovedLeaf", {"where": _Place, "from": LeafAnswer, "to": LeafAnswer})
OtherAnswer = TypedDict(
    "OtherAnswer",
    {
        "where": Annotated[list[str], Field(description="A condition for each feature.")],
        "from": Label | None,
        "to": Label | None,
        "n_rows": int | None,
        "share": float | None,
    },
)
BothScores = TypedDict(
    "BothScores",
    {
        "metric": str,
        "from": float,
        "to": float,
        "std": Annotated[float, Field(description="Of the posterior of their difference.")],
        "mean_step": NotRequired[Annotated[float, Field(description="Between a row's numbers.")]],
    },
)


class Comparison(TypedDict):
    """Figures are of the rows held, and null if those could not be counted."""

    share: Annotated[float | None, Field(description="The rows that get another answer.")]
    n_rows: int | None
    scores: BothScores | None
    answers: Annotated[list[OtherAnswer], Field(description="The busiest first.")]
    has_all_answers: bool
    changes: list[Difference]
    leaves: list[MovedLeaf]


class Posterior(TypedDict):
    mean: float
    std: float


_Expired = Annotated[int, Field(description="Predictions that stopped waiting with no label.")]


class Description(TypedDict):
    """A regressor has errors in place of accuracies, `n_errors` and `n_classes`."""

    n_nodes: int
    n_branches: int
    n_leaves: int
    height: int
    n_seen: int
    n_errors: NotRequired[int]
    n_rows_held: int
    n_features: int
    n_classes: NotRequired[int]
    n_drifts: int
    optimal: bool
    limits_met: list[str]
    warnings: list[str]
    input_shift: NotRequired[
        Annotated[float, Field(description="The share of the latest rows in a clear shift, or 0.")]
    ]
    n_states: NotRequired[int]
    best_value: NotRequired[Posterior]
    name: str
    version: int
    accuracy: float | None
    recent_accuracy: float | None
    mae: NotRequired[float | None]
    rmse: NotRequired[float | None]
    r2: NotRequired[float | None]
    recent_mae: NotRequired[float | None]
    recent_rmse: NotRequired[float | None]
    recent_r2: NotRequired[float | None]
    n_pending: int
    n_expired: _Expired
    release: NotRequired[Annotated[int, Field(description="While one is served.")]]
    parameters: AnyParameters
    # With `recovering` or `failed`, the list of models shows the last snapshot's figures.
    recovering: NotRequired[Annotated[bool, Field(description="The log is being replayed.")]]
    failed: NotRequired[Annotated[str, Field(description="The bug that the replay met.")]]


class Damaged(TypedDict):
    name: str
    damaged: Annotated[str, Field(description="Why the model cannot be loaded.")]


_ByClass = Annotated[list[float | None], Field(description="In the order of `classes`.")]
_OverClasses = Annotated[
    float | None, Field(description="Of the rarer of two classes, or the mean over more.")
]


class Scores(TypedDict):
    """Each score is null until a prediction has been scored."""

    n: int
    accuracy: float | None
    balanced_accuracy: float | None
    macro_f1: float | None
    log_loss: float | None
    majority_baseline: Annotated[float | None, Field(description="The commonest label's share.")]
    confusion: Annotated[list[list[int]], Field(description="By label, then by prediction.")]
    log_loss_baseline: Annotated[float | None, Field(description="From the labels' shares.")]
    roc_auc: _OverClasses
    roc_auc_baseline: float | None
    average_precision: _OverClasses
    average_precision_baseline: float | None
    precision: _ByClass
    precision_baseline: _ByClass
    recall: _ByClass
    recall_baseline: _ByClass


_Figures = TypeVar("_Figures")


class Spans(TypedDict, Generic[_Figures]):
    overall: _Figures
    recent: _Figures


class SideBySide(TypedDict, Generic[_Figures]):
    """The release and the learner's latest tree, on the events since the release was served."""

    number: int
    is_behind: bool
    release: Spans[_Figures]
    live: Spans[_Figures]


class _Metrics(TypedDict):
    n_seen: int
    n_pending: int
    n_expired: _Expired
    label_delay: Annotated[
        int | None,
        Field(description="The events learnt between a prediction and its label; null before any."),
    ]
    warnings: NotRequired[Annotated[list[str], Field(description="About the release.")]]


class Metrics(_Metrics):
    classes: list[Label]
    overall: Scores
    recent: Scores
    serving: NotRequired[SideBySide[Scores]]


class Errors(TypedDict):
    """Each baseline is that of predicting the mean of the targets so far."""

    n: int
    mae: float | None
    rmse: float | None
    r2: float | None
    mae_baseline: float | None
    rmse_baseline: float | None
    r2_baseline: float | None


class RegressionMetrics(_Metrics):
    task: Literal["regression"]
    overall: Errors
    recent: Errors
    serving: NotRequired[SideBySide[Errors]]


Amended = Literal["correction", "erasure", "replacement"]


class _Extent(TypedDict, total=False):
    n_rows: Annotated[int, Field(description="Corrected or erased.")]
    n_decisions: int
    events: tuple[int, int]


class Amendment(_Extent):
    change: Amended


class HistoryItem(_Extent):
    change: Change | Amended
    time: datetime
    n_seen: int
    version: int
    n_leaves: int


class Health(TypedDict):
    status: str


class Problem(TypedDict):
    detail: str
    position: NotRequired[Annotated[int, Field(description="The item at fault, from 0.")]]
