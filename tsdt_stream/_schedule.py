"""When rounds of search happen, and how much work each may do. Clocks play no part."""

from dataclasses import dataclass

_FASTEST, _SLOWEST_AT_FIRST, _SLOWEST = 1 / 32, 0.25, 2.0
_MATURITY = 200_000  # rows, after each of which a settled tree may wait longer
_SMALLEST_GAP = 8  # rows
_UNSETTLED = 0.002  # a round that gains this much accuracy shows that there is more to find
_BASE_WORK, _WORK_PER_CELL = 300_000, 2


@dataclass
class Schedule:
    next_round: int = 2  # as a count of rows seen
    pace: float = 0.0  # the gap between rounds, as a share of the rows held

    def plan(self, n_seen: int, n_held: int, gain: float) -> None:
        """Set the next round, given what this one gained over the served tree, per row."""
        slowest = min(_SLOWEST_AT_FIRST * (1 + n_seen / _MATURITY), _SLOWEST)
        pace = self.pace / 2 if gain > _UNSETTLED else self.pace * 1.3
        self.pace = min(max(pace, _FASTEST), slowest)
        self.next_round = n_seen + max(int(self.pace * n_held), min(_SMALLEST_GAP, 1 + n_held // 4))

    def hurry(self) -> None:
        self.pace = 0.0


def round_work(effort: float, n_rows: int, n_features: int) -> int:
    """The work that a round may spend on Thompson sampling, after its greedy tree."""
    return int(effort * (_BASE_WORK + _WORK_PER_CELL * n_rows * n_features))
