"""When rounds of search happen, and how much work each may do. Clocks play no part."""

from dataclasses import dataclass

# The constants are empirical: they trade accuracy against speed in `make bench`.
_FASTEST, _SLOWEST = 0.1, 0.4  # the gap between rounds, as a share of the rows held
_SMALLEST_GAP = 16  # rows
_MATURITY = 8192  # Each time a concept ages by this many rows, gaps grow by their first length.
_UNSETTLED = 0.002  # A round that gains this much accuracy shows that there is more to find.
_WORK_PER_NEW_ROW, ROUND_WORK = 5000, 200_000  # in histogram cells; and the most for new rows


@dataclass
class Schedule:
    last_round: int = 0  # as a count of rows seen
    next_round: int = 2
    pace: float = _FASTEST  # the gap between a young concept's rounds, over the rows held

    def work(self, n_seen: int, n_cells: int) -> int:
        """What a round may spend on Thompson sampling at an effort of 1, after its greedy tree."""
        return n_cells + min(_WORK_PER_NEW_ROW * (n_seen - self.last_round), ROUND_WORK)

    def plan(self, n_seen: int, n_held: int, age: int, gain: float) -> None:
        """Set the next round, given what this one gained over the served tree, per row."""
        pace = self.pace / 2 if gain > _UNSETTLED else self.pace * 1.3
        self.pace = min(max(pace, _FASTEST), _SLOWEST)
        # Doubling a large sample teaches little, and searching it costs much.
        stretch = 1 + min(age, 2 * n_held) / _MATURITY
        self.last_round, self.next_round = n_seen, n_seen + _gap(self.pace * stretch, n_held)

    def no_later_than(self, n_seen: int) -> None:
        self.next_round = min(self.next_round, n_seen)

    def hurry(self, n_seen: int, n_held: int) -> None:
        """Return to the fastest pace, since the stream has changed."""
        self.pace = _FASTEST
        self.no_later_than(n_seen + _gap(_FASTEST, n_held))


def _gap(pace: float, n_held: int) -> int:
    return max(int(pace * n_held), min(_SMALLEST_GAP, 1 + n_held // 2))
