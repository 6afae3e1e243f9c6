"""What clients send, and what they get back."""

import inspect
from typing import Annotated, Any, NotRequired

from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema, with_config
from typing_extensions import TypedDict

from tsdt_stream import TSDTClassifier

_SCALAR = ["string", "number", "boolean"]
_EXACT = ConfigDict(extra="forbid", strict=True)
_DEFAULTS = {name: p.default for name, p in inspect.signature(TSDTClassifier).parameters.items()}

# The learner checks values itself, and names the feature at fault.
Label = Annotated[Any, WithJsonSchema({"type": _SCALAR})]
Features = dict[str, Annotated[Any, WithJsonSchema({"type": [*_SCALAR, "null"]})]]
EventId = Annotated[str, Field(max_length=256)] | Annotated[int, Field(gt=-(2**128), lt=2**128)]


# Typed dicts, not models, wherever a request may hold thousands: they parse three times as fast.
@with_config(_EXACT)
class Event(TypedDict):
    x: Features
    y: Label
    id: NotRequired[Annotated[EventId | None, Field(description="Makes a retry safe.")]]
    w: NotRequired[Annotated[float, Field(description="The event's weight, 1 by default.")]]


@with_config(_EXACT)
class Query(TypedDict):
    x: Features


class Parameters(BaseModel):
    """The parameters of `TSDTClassifier`. The seed is 0 by default, so that models repeat."""

    model_config = _EXACT

    split_penalty: float = _DEFAULTS["split_penalty"]
    nominal_attributes: list[str] | None = None
    caution: float = _DEFAULTS["caution"]
    effort: float = _DEFAULTS["effort"]
    window_size: int = _DEFAULTS["window_size"]
    max_depth: int = _DEFAULTS["max_depth"]
    max_size: float = _DEFAULTS["max_size"]
    detect_drift: bool = _DEFAULTS["detect_drift"]
    seed: int | None = 0


class Receipt(TypedDict):
    accepted: int
    duplicates: int
    n_seen: int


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
    parameters: Parameters


class Leaf(TypedDict):
    prediction: Label
    counts: list[float]
    proba: list[float]
    alpha: float
    beta: float


class NumericSplit(TypedDict):
    feature: str
    threshold: float
    missing: int
    counts: list[float]
    children: "list[Leaf | NumericSplit | CategoricalSplit]"


class CategoricalSplit(TypedDict):
    feature: str
    categories: list[list[Label]]
    missing: int
    other: int
    counts: list[float]
    children: "list[Leaf | NumericSplit | CategoricalSplit]"


class Posterior(TypedDict):
    mean: float
    std: float


class TreeDocument(TypedDict):
    format: int
    version: int
    n_seen: int
    classes: list[Label]
    n_leaves: int
    n_splits: int
    split_penalty: float
    optimal: bool
    accuracy: Posterior
    root: Leaf | NumericSplit | CategoricalSplit | None


class Health(TypedDict):
    status: str


class Problem(TypedDict):
    detail: str
    position: NotRequired[Annotated[int, Field(description="Of the item at fault, from 0.")]]
