"""The tree's JSON as it is written, for OpenAPI. The library's reader needs fewer fields."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

from tsdt_service._api.messages import Label, Posterior


class Leaf(TypedDict):
    prediction: Label
    counts: list[float]
    row_counts: NotRequired[list[float]]
    n_rows: NotRequired[int]
    proba: list[float]
    alpha: float
    beta: float


class _Split(TypedDict):
    feature: str
    missing: int
    counts: list[float]
    children: "list[Leaf | NumericSplit | CategoricalSplit]"


class NumericSplit(_Split):
    threshold: float
    text_is_missing: NotRequired[bool]


class CategoricalSplit(_Split):
    categories: list[list[Label]]
    other: int
    ordered: NotRequired[bool]


class Time(TypedDict):
    feature: str
    zone: str | None


class Direction(TypedDict):
    feature: str
    direction: int


class Difference(TypedDict):
    metric: str
    score: float
    mean: float
    std: float


class _Document(TypedDict):
    difference: NotRequired[Difference]
    format: int
    fingerprint: NotRequired[str]
    monotone: NotRequired[list[Direction]]
    times: NotRequired[list[Time]]
    version: int
    n_seen: int
    n_leaves: int
    n_splits: int
    split_penalty: float
    optimal: bool


class TreeDocument(_Document):
    classes: list[Label]
    objective: NotRequired[str]
    class_costs: NotRequired[list[float] | str]
    accuracy: Posterior
    root: Leaf | NumericSplit | CategoricalSplit | None


class RegressionLeaf(TypedDict):
    prediction: float
    mean: float
    std: float
    n_rows: int
    weight: NotRequired[float]


class RegressionSplit(TypedDict):
    """It has either `threshold`, or `categories` and `other`."""

    feature: str
    threshold: NotRequired[float]
    text_is_missing: NotRequired[bool]
    categories: NotRequired[list[list[Label]]]
    missing: int
    other: NotRequired[int]
    ordered: NotRequired[bool]
    n_rows: int
    children: "list[RegressionLeaf | RegressionSplit]"


class RegressionDocument(_Document):
    task: Literal["regression"]
    objective: str
    root: RegressionLeaf | RegressionSplit | None


class Alternative(TypedDict):
    """`score` is on the rows held. `difference` is the posterior of it less the first tree's."""

    tree: TreeDocument | RegressionDocument
    metric: Literal["accuracy", "log_loss", "r2"]
    score: float
    difference: Posterior
