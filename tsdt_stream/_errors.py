"""The errors that the library raises. Both are kinds of `ValueError`."""


class InvalidRowError(ValueError):
    """A row cannot be learnt or predicted. The model is as it was before the call."""

    def __init__(self, cause: str, position: int | None = None) -> None:
        super().__init__(cause if position is None else f"row {position}: {cause}")
        self.cause = cause
        self.position = position


class ModelFileError(ValueError):
    """A file is not a model that this release can open."""
