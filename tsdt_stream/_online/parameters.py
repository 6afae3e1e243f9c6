"""The default learner's parameters. The estimator, the service, the command and Spark read them."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass

from tsdt_stream._core.parameters import Number, Parameters, one_of, parameter
from tsdt_stream._stream import parameters as common


@dataclass(eq=False, repr=False)
class OnlineParameters(Parameters):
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
        "Whether to set aside the rows from before a significant rise in errors.",
    )
    seed: int | None = common.seed()
