"""Why the service refuses a request. The HTTP layer gives each its status."""

from collections.abc import Iterator
from contextlib import contextmanager


class RefusalError(Exception):
    """A request that changed nothing. `position` counts from 0 in a batch."""

    def __init__(self, cause: str, position: int | None = None) -> None:
        super().__init__(cause if position is None else f"position {position}: {cause}")
        self.position = position


class BadInputError(RefusalError):
    pass


class MediaTypeError(RefusalError):
    pass


class EncodingError(RefusalError):
    pass


class TooLargeError(RefusalError):
    pass


class NotFoundError(RefusalError):
    pass


class ConflictError(RefusalError):
    pass


class UnauthorizedError(RefusalError):
    pass


class ForbiddenError(RefusalError):
    pass


class BusyError(RefusalError):
    pass


class StalledError(RefusalError):
    pass


class StoppingError(RefusalError):
    pass


class FaultError(RefusalError):
    """Our own code failed on a file that passes its checksums."""


class DamagedError(RefusalError):
    """A model's file cannot be read, and trying again will not help."""


class StorageError(RefusalError):
    """The disk failed. Unlike other refusals, a write that gets this one may have been kept."""


def not_found(name: str) -> NotFoundError:
    return NotFoundError(f"there is no model named {name!r}")


def stopping() -> StoppingError:
    return StoppingError("the server is stopping; send the request again once it is back")


def no_version(name: str, version: int) -> NotFoundError:
    return NotFoundError(f"version {version} is not in the history of {name!r}")


def no_release(name: str, number: int) -> NotFoundError:
    return NotFoundError(f"{name!r} has no release {number}")


@contextmanager
def as_bad_input() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise BadInputError(str(error)) from None
