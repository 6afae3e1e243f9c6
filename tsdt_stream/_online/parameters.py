"""The default learner's parameters. The estimator, the service, the command and Spark read them."""

from collections.abc import Collection, Hashable
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Literal

from tsdt_stream._core.parameters import Parameters, between, parameter
from tsdt_stream._loss.losses import NAMES
from tsdt_stream._loss.objective import ACCURACY, LOG_LOSS, SQUARED_ERROR
from tsdt_stream._online.constraints import Directions, check_apart, check_directions
from tsdt_stream._online.top import FixedSplits, check_fixed_splits
from tsdt_stream._online.written import check_constraints
from tsdt_stream._stream import parameters as common
from tsdt_stream._tree.document import read_tests
from tsdt_stream._tree.figures.costs import Costs, check_costs
from tsdt_stream._tree.structure import Structure

AUTO = "auto"
_NO_TESTS = Structure()


@dataclass(eq=False, repr=False)
class OnlineParameters(Parameters):
    """The parameters that the classifier and the regressor share."""

    split_penalty: common.Share = common.split_penalty(0.0005)
    nominal_attributes: Collection[Hashable] | None = common.nominal_attributes()
    caution: Annotated[float, between(0, 100)] = parameter(
        1.0,
        "The posterior standard deviations charged to each leaf, against overfitting small "
        "samples. 0 gives the plain objective.",
    )
    effort: Annotated[float, between(0, 1000)] = parameter(
        1.0, "Search work per row. 0 grows greedy trees only."
    )
    window_size: Annotated[int, between(2, 10**9)] = parameter(
        65_536,
        "The number of latest rows kept, on which all trees are judged.",
    )
    max_depth: Annotated[int, between(0, 64)] = parameter(16, "The most tests on a path.")
    max_size: common.Size = common.max_size()
    detect_drift: bool = parameter(
        True,
        "Whether to follow change, by setting aside the rows that later ones contradict.",
    )
    seed: int | None = common.seed()
    _: KW_ONLY
    max_leaves: Annotated[int, between(1, 10**6)] | None = parameter(
        None, "The most leaves, and so rules, of any tree."
    )
    min_leaf_rows: Annotated[int, between(1, 10**9)] = parameter(
        1, "The fewest rows in a leaf, whatever their weights."
    )
    monotone: Directions = parameter(
        None,
        "For numbers and ordered categories: 1 if the predicted number, or the probability of the "
        "greater of two labels, may never fall as the feature rises; or -1 if it may never rise.",
        check_directions,
    )
    exclude: Collection[Hashable] | None = parameter(
        None, "Features that are never used, and never stored.", common.check_names
    )
    label_delay: Annotated[int, between(0, 10**9)] | None = parameter(
        None,
        "The rows that come between a prediction and its label, or None if that is not known. A "
        "shorter memory must pay that far ahead.",
    )
    time_attributes: Collection[Hashable] | None = parameter(
        None,
        "Features whose strings are times in ISO 8601. Typed times need no naming.",
        common.check_names,
    )
    fixed_splits: FixedSplits = parameter(
        None,
        "The tests that every tree begins with: a Tree, or a node of a tree's JSON, with {} where "
        "the search is free to go on.",
        check_fixed_splits,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        check_constraints("fixed_splits", self._fixed, self)
        cure = "give it as numbers, or as an ordered categorical column"
        check_apart(self.monotone, self.nominal_attributes, f"is a category; {cure}")
        check_apart(self.monotone, self.exclude, "is excluded")
        check_apart(self.monotone, self.time_attributes, "is a time; name a part, such as its hour")
        if both := set(self.time_attributes or ()).intersection(self.nominal_attributes or ()):
            raise ValueError(
                f"{min(both, key=repr)!r} is in time_attributes and nominal_attributes"
            )
        if self.min_leaf_rows > self.window_size:
            raise ValueError(
                f"min_leaf_rows is {self.min_leaf_rows:,}, but only {self.window_size:,} rows are "
                "held; raise window_size"
            )

    @property
    def _fixed(self) -> Structure:
        return read_tests(self.fixed_splits) if self.fixed_splits else _NO_TESTS

    @property
    def _first_loss(self) -> int:
        raise NotImplementedError

    @property
    def _chooses_loss(self) -> bool:
        return False

    @property
    def _costs(self) -> Costs:
        return None


@dataclass(eq=False, repr=False, kw_only=True)
class ClassifierParameters(OnlineParameters):
    objective: Literal["auto", "accuracy", "log_loss"] = parameter(
        AUTO,
        "What the tree is chosen for. 'auto' is 'accuracy', or 'log_loss' where accuracy cannot "
        "tell trees apart.",
    )
    class_costs: Costs = parameter(
        None,
        "The cost of missing each label, where it is not 1; or 'balanced'. Costs change the "
        "predictions and the splits, and never the probabilities.",
        check_costs,
    )

    @property
    def _first_loss(self) -> int:
        return LOG_LOSS if self.objective == NAMES[LOG_LOSS] else ACCURACY

    @property
    def _chooses_loss(self) -> bool:
        return self.objective == AUTO and self.caution > 0

    @property
    def _costs(self) -> Costs:
        return self.class_costs


@dataclass(eq=False, repr=False)
class RegressorParameters(OnlineParameters):
    split_penalty: common.Share = parameter(
        OnlineParameters.split_penalty,
        "λ: the R² that one split must earn. Raise it for a smaller tree.",
    )

    @property
    def _first_loss(self) -> int:
        return SQUARED_ERROR
