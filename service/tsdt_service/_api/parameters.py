"""A model's parameters: the ones that its learner declares, and the ones that the service adds."""

import operator
from functools import reduce
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    TypeAdapter,
    ValidationError,
    WithJsonSchema,
    create_model,
    model_validator,
)
from pydantic_core import to_json

from tsdt_service._api.errors import BadInputError
from tsdt_service._api.limits import MAX_CLASSES, MAX_SIZE
from tsdt_stream._core.limits import MAX_FEATURES
from tsdt_stream._engine import DEFAULT_LEARNER, LEARNERS, REGRESSOR, Engine, learner_for
from tsdt_stream._tree.document import REGRESSION

_Names = Annotated[list[str], Field(max_length=MAX_FEATURES)]
# Where a server must be stricter than the library: in JSON's types, and in memory.
_TYPES: dict[str, Any] = {
    "nominal_attributes": _Names | None,
    "max_size": Annotated[float, Field(le=MAX_SIZE)],
    "class_costs": Annotated[dict[str, float], Field(max_length=MAX_CLASSES)] | str | None,
    "monotone": Annotated[dict[str, int], Field(max_length=MAX_FEATURES)] | None,
    "exclude": _Names | None,
    "time_attributes": _Names | None,
    "fixed_splits": dict[str, Any] | None,
}
_Task = Literal["classification", "regression"]
# An error names both tasks, but a regression must fit no classifier's schema.
_CLASSIFYING = Annotated[_Task, WithJsonSchema({"type": "string", "const": "classification"})]
_DEFAULTS = {"seed": 0}  # A replay of the log must give the same model.
# Format 2 stored this default as if it had been asked for, so its migration lifts both alike.
LIFTED_MAX_PENDING = 100_000


class Parameters(BaseModel):
    """Each learner has a subclass, which adds the learner's parameters."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)
    OF_SERVICE: ClassVar = "max_pending", "pending_seconds", "decision_seconds"

    learner: str
    task: _Task = "classification"
    max_pending: int | None = Field(default=None, ge=1, lt=2**63)
    pending_seconds: float = Field(default=30 * 24 * 3600.0, gt=0, le=1e10)
    decision_seconds: float = Field(default=400 * 24 * 3600.0, gt=0, le=1e10)

    @model_validator(mode="after")
    def _check_task(self) -> Self:
        learner_for(self.learner, self.task)
        return self

    def asks_for(self, existing: "Parameters") -> bool:
        """Whether these parameters mean the same as an existing model's."""
        wanted = self._normalised()
        if self.max_pending == LIFTED_MAX_PENDING and existing.max_pending is None:
            wanted["max_pending"] = None
        return existing._normalised() == wanted

    def _normalised(self) -> dict[str, Any]:
        """The parameters with lists as sets, since the order of features' names means nothing."""
        return {name: set(value) if isinstance(value, list) else value for name, value in self}

    def patched(self, given: dict[str, Any]) -> "Parameters":
        for name in ("learner", "task"):
            if given.get(name, getattr(self, name)) != getattr(self, name):
                raise BadInputError(f"{name} cannot change once a model exists")
        return read_parameters(to_json(self.model_dump() | given))

    @property
    def of_learner(self) -> dict[str, Any]:
        return self.model_dump(exclude=set(Parameters.model_fields))

    def new_engine(self) -> Engine:
        """Raises `ValueError` if a parameter is out of its range."""
        return Engine(learner_for(self.learner, self.task), **self.of_learner)


def _parameters_of(learner: str) -> type[Parameters]:
    fields: dict[str, Any] = {
        declared.name: (
            _TYPES.get(declared.name, declared.type),
            Field(_DEFAULTS.get(declared.name, declared.default), description=declared.text),
        )
        for declared in LEARNERS[learner]
    }
    is_default = learner == DEFAULT_LEARNER
    fields["learner"] = Literal[learner], learner if is_default else ...
    fields["task"] = _CLASSIFYING, "classification"
    if learner == REGRESSOR:
        fields["learner"] = Literal[DEFAULT_LEARNER], DEFAULT_LEARNER
        fields["task"] = Literal[REGRESSION], ...
    title = f"{'Default' if is_default else learner.title()}Parameters"
    return create_model(title, __base__=Parameters, **fields)


def _learner_in(given: Any) -> str:
    fields = given if isinstance(given, dict) else getattr(given, "__dict__", {})
    learner = str(fields.get("learner", DEFAULT_LEARNER))
    if learner == DEFAULT_LEARNER and fields.get("task") == REGRESSION:
        return REGRESSOR
    return "" if learner == REGRESSOR else learner  # Clients ask for a regressor by its task.


KINDS = {learner: _parameters_of(learner) for learner in LEARNERS}
AnyParameters: Any = Annotated[
    reduce(operator.or_, (Annotated[kind, Tag(learner)] for learner, kind in KINDS.items())),
    Discriminator(
        _learner_in,
        custom_error_type="learner",
        custom_error_message="learner must be "
        + " or ".join(repr(k) for k in KINDS if k != REGRESSOR),
    ),
]
PARAMETERS: TypeAdapter[Parameters] = TypeAdapter(AnyParameters)
DEFAULT_PARAMETERS = PARAMETERS.validate_python({})


def read_parameters(text: bytes) -> Parameters:
    try:
        return PARAMETERS.validate_json(text)
    except ValidationError as invalid:
        error = invalid.errors(include_input=False)[0]
        cause = error["msg"].removeprefix("Value error, ")
        if error["type"] == "extra_forbidden":
            cause = "a model of this learner and task has no such parameter"
        raise BadInputError(": ".join([*map(str, error["loc"][1:2]), cause])) from None
