"""What requests may hold, and how long a stop may take. The docs state each limit."""

from tsdt_service._api.errors import TooLargeError
from tsdt_stream._core.limits import MAX_FEATURES
from tsdt_stream._data.checker import Limits

MAX_BODY_BYTES = 16 * 2**20
MAX_FILE_BYTES = 256 * 2**20  # of an upload
MAX_SIZE = 1024  # MiB, for one model
MAX_BATCH = 100_000
MAX_VALUES, MAX_CONTAINERS = 3_000_000, 1_000_000  # in a body of JSON
# Of an Arrow stream, once it is unpacked.
MAX_UNPACKED_BYTES, MAX_ARROW_VALUES = 64 * 2**20, 5_000_000
MAX_ARROW_FIELDS, MAX_ARROW_MESSAGES = 8192, 4096
MAX_HEAD_BYTES = 2**17  # of a request's line and headers
STALL_BYTES, STALL_SECONDS = 2**16, 20  # A client must send this much in this time.
# Of all requests together.
BUDGET_FOR_BODIES = 256 * 2**20
BUDGET_FOR_PARSED = 384 * 2**20  # enough to parse two of the largest writes
BUDGET_FOR_ANSWERS = 512 * 2**20  # enough for the largest batch of predictions
BUDGET_FOR_UPLOADS = 2**30  # on disk
MAX_LISTED_BYTES = 32 * 2**20  # of the classes, which each prediction in a batch lists
MAX_JOINED_BYTES = 128 * 2**20  # of the decisions that one write gives their labels
MAX_CLASSES = 1000
MAX_TEXT = 65_536  # characters in a feature's name, a value or a label
ROW_LIMITS = Limits(MAX_CLASSES, MAX_FEATURES, MAX_TEXT)
MAX_ID, MAX_MARK = 256, 64  # characters
MAX_NAME = 100  # characters in a model's name
NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.-]*$"
# The stages of a stop.
GRACE_SECONDS = 5  # until work is interrupted
CANCEL_SECONDS = GRACE_SECONDS + 2  # until the requests that have not noticed are cancelled
SNAPSHOT_SECONDS = 18  # for snapshots, after that
EXIT_SECONDS = 28  # until the process ends, whatever is left


def too_many_items() -> TooLargeError:
    return TooLargeError(f"a batch may hold at most {MAX_BATCH:,} items")
