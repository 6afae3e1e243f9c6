"""The default learner's parameters. The estimator, the service, the command and Spark read them."""

from collections.abc import Collection, Hashable
from dataclasses import KW_ONLY, dataclass

from tsdt_stream._core.parameters import Number, Parameters, one_of, optional, parameter
from tsdt_stream._loss.losses import NAMES
from tsdt_stream._loss.objective import ACCURACY, LOG_LOSS, SQUARED_ERROR
from tsdt_stream._online.constraints import Directions, check_apart, check_directions
from tsdt_stream._online.costs import Costs, check_costs
from tsdt_stream._stream import parameters as common

AUTO = "auto"


@dataclass(eq=False, repr=False)
class OnlineParameters(Parameters):
    """Those that do not depend on the task."""

    split_penalty: float = common.split_penalty(0.0005)
    nominal_attributes: Collection[Hashable] | None = common.nominal_attributes()
    caution: float = parameter(
        1.0,
        Number(0, 100),
        "The posterior standard deviations charged to each leaf, against overfitting small "
        "samples. 0 gives the plain objective.",
    )
    effort: float = parameter(
        1.0, Number(0, 1000), "Search work per row. 0 grows greedy trees only."
    )
    window_size: int = parameter(
        65_536,
        Number(2, 10**9, whole=True),
        "The number of latest rows kept, on which all trees are judged.",
    )
    max_depth: int = parameter(16, Number(0, 64, whole=True), "The most tests on a path.")
    max_size: float = common.max_size()
    detect_drift: bool = parameter(
        True,
        one_of((True, False)),
        "Whether to follow change, by setting aside the rows that later ones contradict.",
    )
    seed: int | None = common.seed()
    _: KW_ONLY
    max_leaves: int | None = parameter(
        None, optional(Number(1, 10**6, whole=True)), "The most leaves, and so rules, of any tree."
    )
    min_leaf_rows: int = parameter(
        1, Number(1, 10**9, whole=True), "The fewest rows in a leaf, whatever their weights."
    )
    monotone: Directions = parameter(
        None,
        optional(check_directions),
        "For numeric features: 1 if the predicted number, or the probability of the greater of two "
        "labels, may never fall as the feature rises; or -1 if it may never rise.",
    )
    exclude: Collection[Hashable] | None = parameter(
        None, optional(common.check_names), "Features that are never used, and never stored."
    )
    label_delay: int | None = parameter(
        None,
        optional(Number(0, 10**9, whole=True)),
        "The rows that come between a prediction and its label, or None if that is not known. A "
        "shorter memory must pay that far ahead.",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        cure = "give it as numbers in their order, such as a categorical column's codes"
        check_apart(self.monotone, self.nominal_attributes, f"is a category; {cure}")
        check_apart(self.monotone, self.exclude, "is excluded")
        if self.min_leaf_rows > self.window_size:
            raise ValueError(
                f"min_leaf_rows is {self.min_leaf_rows:,}, but only {self.window_size:,} rows are "
                "held; raise window_size"
            )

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
    objective: str = parameter(
        AUTO,
        one_of((AUTO, NAMES[ACCURACY], NAMES[LOG_LOSS])),
        "What the tree is chosen for. 'auto' is 'accuracy', or 'log_loss' where one class has nine "
        "tenths of the rows.",
        if_absent="accuracy",
    )
    class_costs: Costs = parameter(
        None,
        check_costs,
        "The cost of missing each label, where it is not 1; or 'balanced'. Costs change the "
        "predictions and the splits, and never the probabilities.",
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
    split_penalty: float = parameter(
        OnlineParameters.split_penalty,
        Number(0, 1),
        "λ: the R² that one split must earn. Raise it for a smaller tree.",
    )

    @property
    def _first_loss(self) -> int:
        return SQUARED_ERROR
