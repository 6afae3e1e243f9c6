"""The tree's JSON, as OpenAPI describes it."""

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


class NumericSplit(TypedDict):
    feature: str
    threshold: float
    text_is_missing: NotRequired[bool]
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


class TreeDocument(TypedDict):
    format: int
    version: int
    n_seen: int
    classes: list[Label]
    n_leaves: int
    n_splits: int
    objective: NotRequired[str]
    split_penalty: float
    optimal: bool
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
    n_rows: int
    children: "list[RegressionLeaf | RegressionSplit]"


class RegressionDocument(TypedDict):
    format: int
    version: int
    n_seen: int
    task: Literal["regression"]
    n_leaves: int
    n_splits: int
    objective: str
    split_penalty: float
    optimal: bool
    root: RegressionLeaf | RegressionSplit | None
