"""What it would take to replay a model's log, and so when a snapshot should replace it."""

from tsdt_service._disk.snapshot import Snapshot

# A snapshot is due once the log is this many times its size, which keeps its cost per event flat.
_LOG_PER_SNAPSHOT, _SHORTEST_LOG = 8, 2**20
_LOG_SECONDS = 1.5  # A snapshot is also due after this much work.
_LOG_PER_LOAD = 0.5  # what a replay may add to the loading of a model that comes and goes


class LogCost:
    def __init__(self, after: Snapshot | None = None) -> None:
        self.n_bytes, self.seconds = 0, 0.0  # The seconds are the processor's.
        self.postpone(after)

    def postpone(self, snapshot: Snapshot | None) -> None:
        """Put off the next snapshot until the log has grown in proportion to this one."""
        allowed = _SHORTEST_LOG + _LOG_PER_SNAPSHOT * (snapshot.n_bytes if snapshot else 0)
        self._due_bytes, self._due_seconds = self.n_bytes + allowed, self.seconds + _LOG_SECONDS

    @property
    def is_snapshot_due(self) -> bool:
        return self.n_bytes >= self._due_bytes or self.seconds >= self._due_seconds

    @property
    def is_light(self) -> bool:
        return self.seconds < _LOG_SECONDS

    @property
    def is_too_heavy(self) -> bool:
        """Whether a replay would take so long that a write must be committed as a snapshot."""
        return self.seconds > 2 * _LOG_SECONDS

    def adds_little_to(self, load_seconds: float) -> bool:
        return self.seconds < _LOG_PER_LOAD * load_seconds
