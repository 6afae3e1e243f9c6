"""The published learner's checked parameters."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

from tsdt_stream._settings import CommonSettings, check_number

Variant = Literal["fast", "tsdt"]
Policy = Literal["thompson", "ucb", "epsilon_greedy"]
THOMPSON, UCB, EPSILON_GREEDY = range(len(get_args(Policy)))

# Shares of `max_size`. Late features and classes may widen the nodes to twice their share.
_NODES_SHARE, _STATES_SHARE = 0.2, 0.15


class Rules(NamedTuple):
    """The settings as kernels take them."""

    split_penalty: float
    gamma: float
    samples_per_iteration: int
    policy: int
    is_fast: bool


@dataclass(frozen=True)
class ClassicSettings(CommonSettings):
    variant: Variant
    samples_per_iteration: int
    gamma: float
    policy: Policy

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("samples_per_iteration", self.samples_per_iteration, 1, 10**9, whole=True)
        check_number("gamma", self.gamma, 0.01, 10)
        _check_choice("variant", self.variant, get_args(Variant))
        _check_choice("policy", self.policy, get_args(Policy))

    @property
    def nodes_bytes(self) -> int:
        return self._share(_NODES_SHARE)

    @property
    def states_bytes(self) -> int:
        return self._share(_STATES_SHARE)

    def rules(self) -> Rules:
        return Rules(
            float(self.split_penalty),
            float(self.gamma),
            int(self.samples_per_iteration),
            get_args(Policy).index(self.policy),
            self.variant == "fast",
        )


def _check_choice(name: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}")
