"""A model's parameters: those of its learner, seeded so that models repeat, and two more."""

import inspect
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Discriminator, Field, Tag, TypeAdapter

from tsdt_stream import ClassicTSDTClassifier, TSDTClassifier
from tsdt_stream._base import TreeClassifier
from tsdt_stream._classic.settings import Policy, Variant
from tsdt_stream._settings import MAX_FEATURES

CLASSIFIERS: dict[str, type[TreeClassifier[Any]]] = {
    "tsdt": TSDTClassifier,
    "classic": ClassicTSDTClassifier,
}
_TSDT, _CLASSIC = (
    {name: parameter.default for name, parameter in inspect.signature(kind).parameters.items()}
    for kind in CLASSIFIERS.values()
)


class _Common(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    nominal_attributes: Annotated[list[str], Field(max_length=MAX_FEATURES)] | None = None
    max_size: float = Field(default=_TSDT["max_size"], le=1024)
    seed: int | None = 0
    max_pending: int = Field(default=100_000, ge=1, le=10_000_000)
    pending_seconds: float = Field(default=30 * 24 * 3600.0, gt=0, le=1e10)


class DefaultParameters(_Common):
    """Those of `TSDTClassifier`, and two for late labels."""

    learner: Literal["tsdt"] = "tsdt"
    split_penalty: float = _TSDT["split_penalty"]
    caution: float = _TSDT["caution"]
    effort: float = _TSDT["effort"]
    window_size: int = _TSDT["window_size"]
    max_depth: int = _TSDT["max_depth"]
    detect_drift: bool = _TSDT["detect_drift"]


class ClassicParameters(_Common):
    """Those of `ClassicTSDTClassifier`, and two for late labels."""

    learner: Literal["classic"]
    split_penalty: float = _CLASSIC["split_penalty"]
    variant: Variant = _CLASSIC["variant"]
    samples_per_iteration: int = _CLASSIC["samples_per_iteration"]
    gamma: float = _CLASSIC["gamma"]
    policy: Policy = _CLASSIC["policy"]


Parameters = DefaultParameters | ClassicParameters

PARAMETERS: TypeAdapter[Parameters] = TypeAdapter(
    Annotated[
        Annotated[DefaultParameters, Tag("tsdt")] | Annotated[ClassicParameters, Tag("classic")],
        Discriminator(
            lambda given: str(given.get("learner", "tsdt")) if isinstance(given, dict) else "tsdt",
            custom_error_type="learner",
            custom_error_message="learner must be 'tsdt' or 'classic'",
        ),
    ]
)


def new_classifier(parameters: Parameters) -> TreeClassifier[Any]:
    own = parameters.model_dump(exclude={"learner", "max_pending", "pending_seconds"})
    return CLASSIFIERS[parameters.learner](**own)
