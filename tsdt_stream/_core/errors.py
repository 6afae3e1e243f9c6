"""The errors that the library raises."""

from importlib.util import find_spec

from tsdt_stream._core.naming import public


@public
class InvalidRowError(ValueError):
    """A row cannot be learnt or predicted. The model is as it was before the call."""

    def __init__(self, cause: str, position: int | None = None) -> None:
        super().__init__(cause if position is None else f"row {position}: {cause}")
        self.cause = cause
        self.position = position


@public
class ModelFileError(ValueError):
    """A file is not a model that this release can open."""


def require(condition: object, fault: str) -> None:
    """For the readers of stored data, which turn a `ValueError` into a message of their own."""
    if not condition:
        raise ValueError(fault)


def require_extra(user: str, extra: str, *modules: str) -> None:
    if missing := [module for module in modules if find_spec(module) is None]:
        raise ModuleNotFoundError(
            f"{user} needs {missing[0]}: install tsdt-stream[{extra}], "
            f"with `pip install '.[{extra}]'` in the project's folder",
            name=missing[0],
        )
