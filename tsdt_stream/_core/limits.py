"""A model's fixed limits, and those that follow from its `max_size`."""

MAX_FEATURES = 2048
MAX_NESTING = 16  # dicts within dicts, in a row
MAX_CLASSES = 4096
MAX_CATEGORIES = 1024  # per feature
LARGEST_SIZE = 2**20  # MiB

# At this much for each feature, every model has room for a window of some hundreds of rows.
_FEATURE_BYTES = 32 * 1024
_NAMES_SHARE = 0.1  # of `max_size`, for the names of features, categories and classes


class Budget:
    """A model's memory. Each learner shares out what the names leave."""

    def __init__(self, max_size: float = LARGEST_SIZE) -> None:
        self._max_size = max_size
        self.n_bytes = self.share(1.0)
        self.names_bytes = self.share(_NAMES_SHARE)
        self.max_features = min(self.n_bytes // _FEATURE_BYTES, MAX_FEATURES)

    def share(self, fraction: float) -> int:
        """A part of the budget, in bytes."""
        return int(self._max_size * fraction * 2**20)
