"""The published learner's parameters, as users give them and as kernels take them."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple, get_args

from tsdt_stream._core.parameters import Parameters, between, parameter
from tsdt_stream._stream import parameters as common

Variant = Literal["fast", "tsdt"]
Policy = Literal["thompson", "ucb", "epsilon_greedy"]
THOMPSON, UCB, EPSILON_GREEDY = range(len(get_args(Policy)))


@dataclass(eq=False, repr=False)
class ClassicParameters(Parameters):
    split_penalty: common.Share = common.split_penalty(0.0025)
    nominal_attributes: Collection[Hashable] | None = common.nominal_attributes()
    variant: Variant = parameter(
        "fast",
        "What a state takes from its children: the posterior of the one with the best mean "
        '("fast"), or the Normal approximation of their maximum ("tsdt").',
    )
    samples_per_iteration: Annotated[int, between(1, 10**9)] = parameter(
        100, "The rows that each selected tree takes."
    )
    gamma: Annotated[float, between(0.01, 10)] = parameter(
        0.75,
        "The power to which a tree's standard deviation is raised. Lower explores more.",
    )
    seed: int | None = common.seed()
    policy: Policy = parameter(
        "thompson",
        'How selection chooses among children: "thompson", "ucb" or "epsilon_greedy".',
    )
    max_size: common.Size = common.max_size()


class Rules(NamedTuple):
    split_penalty: float
    gamma: float
    samples_per_iteration: int
    policy: int
    is_fast: bool


def make_rules(parameters: ClassicParameters) -> Rules:
    return Rules(
        float(parameters.split_penalty),
        float(parameters.gamma),
        int(parameters.samples_per_iteration),
        get_args(Policy).index(parameters.policy),
        parameters.variant == "fast",
    )
