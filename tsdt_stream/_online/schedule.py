"""When rounds of search may happen, and how much work each may do. Clocks play no part."""

from dataclasses import dataclass

# The constants are empirical: they trade accuracy against speed in `make bench`.
# The gap between two draws, and the longest between two rounds, as shares of the rows held.
_DRAW_GAP, _LONGEST_GAP = 0.1, 0.6
_SMALLEST_GAP = 16  # rows
_MATURITY = 8192  # Each time a concept ages by this many rows, gaps grow by their first length.
_WORK_PER_NEW_ROW, ROUND_WORK = 5000, 200_000  # in histogram cells; and the most for new rows


@dataclass
class Schedule:
    """All are counts of rows seen."""

    last_round: int = 0
    next_round: int = 2  # if a draw is in favour of it
    deadline: int = 0  # From here on a round runs whatever is drawn.

    def work(self, n_seen: int, n_cells: int) -> int:
        """What a round may spend on Thompson sampling at an effort of 1, after its greedy tree."""
        return n_cells + min(_WORK_PER_NEW_ROW * (n_seen - self.last_round), ROUND_WORK)

    def note_round(self, n_seen: int, n_held: int, age: int) -> None:
        self.last_round, self.deadline = n_seen, n_seen + _gap(_LONGEST_GAP, n_held, age)
        self.put_off(n_seen, n_held, age)

    def put_off(self, n_seen: int, n_held: int, age: int) -> None:
        self.next_round = min(n_seen + _gap(_DRAW_GAP, n_held, age), self.deadline)

    def no_later_than(self, n_seen: int) -> None:
        self.next_round, self.deadline = min(self.next_round, n_seen), min(self.deadline, n_seen)

    def hurry(self, n_seen: int, n_held: int) -> None:
        """The stream has changed, so a round follows after the shortest gap."""
        self.no_later_than(n_seen + _gap(_DRAW_GAP, n_held, 0))


def _gap(share: float, n_held: int, age: int) -> int:
    # Doubling a large sample teaches little, and searching it costs much.
    stretch = 1 + min(age, 2 * n_held) / _MATURITY
    return max(int(share * stretch * n_held), min(_SMALLEST_GAP, 1 + n_held // 2))
