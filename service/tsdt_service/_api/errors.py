"""Why the service refuses a request."""

from collections.abc import Iterator
from contextlib import contextmanager


class RefusalError(Exception):
    """A request that changed nothing. `position` counts from 0 in a batch."""

    status: int
    headers: tuple[tuple[str, str], ...] = ()

    def __init__(self, cause: str, position: int | None = None) -> None:
        super().__init__(cause if position is None else f"position {position}: {cause}")
        self.position = position


class BadInputError(RefusalError):
    status = 422


class MediaTypeError(RefusalError):
    status = 415


class EncodingError(RefusalError):
    status = 415
    headers = (("Accept-Encoding", "gzip"),)


class TooLargeError(RefusalError):
    status = 413


class NotFoundError(RefusalError):
    status = 404


class ConflictError(RefusalError):
    status = 409


class PreconditionError(RefusalError):
    status = 412


class UnauthorizedError(RefusalError):
    status = 401
    headers = (("WWW-Authenticate", "Bearer"),)


class ForbiddenError(RefusalError):
    status = 403


class BusyError(RefusalError):
    status = 429
    headers = (("Retry-After", "1"),)


class StaleError(BusyError):
    """The model was changed between a prediction and its commit, so it must be made again."""


class StalledError(RefusalError):
    status = 408
    headers = (("Connection", "close"),)


class StoppingError(RefusalError):
    status = 503
    headers = (("Retry-After", "5"), ("Connection", "close"))


class FaultError(RefusalError):
    """The service's code failed on a file that passes its checksums."""

    status = 500


class DamagedError(RefusalError):
    """A model's file cannot be read, and trying again will not help."""

    status = 500


class StorageError(RefusalError):
    """The disk failed. Unlike other refusals, a write that gets this one may have been kept."""

    status = 503
    headers = (("Retry-After", "5"),)


def not_found(name: str) -> NotFoundError:
    return NotFoundError(f"there is no model named {name!r}")


def deleted(name: str) -> ConflictError:
    return ConflictError(
        f"{name!r} was deleted, and had parameters of its own; create it again with PUT"
    )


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
    except (ValueError, ModuleNotFoundError) as error:  # The second names an extra to install.
        raise BadInputError(str(error)) from None
