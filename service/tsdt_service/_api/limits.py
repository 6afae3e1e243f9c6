"""What one request may hold. docs/http.md states each limit."""

from reprlib import repr as show
from typing import Any

from tsdt_service._api.errors import TooLargeError
from tsdt_stream import InvalidRowError
from tsdt_stream._engine import FOR_AMOUNTS, MAX_FEATURES

MAX_BODY_BYTES = 16 * 2**20
MAX_FILE_BYTES = 256 * 2**20  # of an upload
MAX_SIZE = 1024  # MiB, for one model
MAX_BATCH = 100_000
MAX_ITEM_VALUES, MAX_CONTAINERS = 250_000, 1_000_000  # of JSON: in one item, and in one body
# Of an Arrow stream, once it is unpacked.
MAX_UNPACKED_BYTES, MAX_ARROW_VALUES = 64 * 2**20, 5_000_000
MAX_ARROW_FIELDS, MAX_ARROW_MESSAGES = 8192, 4096
MAX_HEAD_BYTES = 2**17  # of a request's line and headers
STALL_BYTES, STALL_SECONDS = 2**16, 20  # A client must send this much in this time.
# Of all requests together.
ROOM_FOR_BODIES = 256 * 2**20
ROOM_FOR_PARSED = 384 * 2**20  # of the writes in hand, which is two of the largest
ROOM_FOR_ANSWERS = 512 * 2**20  # which is about the largest batch of predictions
ROOM_FOR_UPLOADS = 2**30  # on disk
MAX_LISTED_BYTES = 32 * 2**20  # of the classes, which each prediction in a batch lists
MAX_CLASSES = 1000
MAX_TEXT = 65_536  # characters in a feature's name, a value or a label
MAX_ID = 256  # characters
MAX_NAME = 100  # characters in a model's name
NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.-]*$"


def too_many_items() -> TooLargeError:
    return TooLargeError(f"a batch may hold at most {MAX_BATCH:,} items")


def vet_row(x: dict[Any, Any], y: Any, n_classes: int) -> None:
    if len(x) > MAX_FEATURES:
        raise InvalidRowError(f"x has {len(x):,} features; the limit is {MAX_FEATURES:,}")
    if n_classes > MAX_CLASSES:
        raise InvalidRowError(
            f"the label {show(y)} is one class too many (the limit is {MAX_CLASSES:,}); "
            f"is the label an id or an amount? {FOR_AMOUNTS}"
        )
    for text in (y, *x, *x.values()):
        if isinstance(text, str) and len(text) > MAX_TEXT:
            raise InvalidRowError(f"{show(text)} is over the limit of {MAX_TEXT:,} characters")
