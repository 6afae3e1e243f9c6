"""The length of the memory, which backtests choose from a ladder of lengths."""

import math
from bisect import bisect_right
from dataclasses import dataclass

from tsdt_stream._online.backtest import Evidence, n_tested

LENGTHS = (32, 128, 512, 1536, 4096, 16_384)
UNLIMITED = len(LENGTHS)
_ROUTINE = LENGTHS.index(4096)
# A new pattern fills a routine backtest's rows after 5,120 rows, and the next is at most this far.
ROUTINE_PERIOD = 8192
# From this age on, a concept's routine backtests run only if a screen asks for them, and once in so
# many turns, for a slow change that shows in no one leaf.
_STEADY_AGE, _STEADY_TURNS = 4 * ROUTINE_PERIOD, 32
_CLOSEST_TESTS = 32  # rows
_EXTRA_TESTS = 6  # They span about as many rows as the concept that raised the suspicion.
# A shorter memory must lead by this many standard deviations, and by a few rows' losses as well.
_SHORTER_Z, _LEAST_LEAD = 3.0, 4.0
_KEPT = 0.95  # of a length's earlier evidence, at each of its backtests

_NO_EVIDENCE = ((0.0, 0.0, 0.0),) * len(LENGTHS)


@dataclass
class Memory:
    """While it is unlimited, one length is tried now and then, and others only on suspicion."""

    rung: int = UNLIMITED  # a position in `LENGTHS`
    next_test: int = ROUTINE_PERIOD  # as a count of rows seen
    turn: int = 0
    n_extra: int = 0  # backtests to run before the next routine one
    suspected: int = 0  # the longer of the two rungs that they try
    evidence: tuple[Evidence, ...] = _NO_EVIDENCE  # by rung

    @property
    def length(self) -> float:
        return math.inf if self.rung == UNLIMITED else LENGTHS[self.rung]

    @property
    def is_short(self) -> bool:
        """Whether it forgets about as fast as an alarm could, and so needs none."""
        return self.rung <= 1

    def may_skip_turn(self, age: int) -> bool:
        """Whether the coming test is a routine one, in a concept of this age that seems steady."""
        is_routine = self.rung == UNLIMITED and not self.n_extra
        return is_routine and age > _STEADY_AGE and self.turn % _STEADY_TURNS > 0

    def suspect(self, n_seen: int, longest: int) -> None:
        """Try the lengths just under this one, since the stream may be moving."""
        self.n_extra = _EXTRA_TESTS
        self.suspected = min(max(bisect_right(LENGTHS, longest) - 1, 0), _ROUTINE)
        self.next_test = min(self.next_test, n_seen + _CLOSEST_TESTS)

    def forget_evidence(self, next_test: int) -> None:
        self.evidence, self.next_test = _NO_EVIDENCE, max(self.next_test, next_test)

    def take_turn(self, n_seen: int) -> int:
        """The rung to test now. This also sets the time of the next test."""
        self.turn += 1
        if self.rung != UNLIMITED:
            rung = self.rung + 1 if self.turn % 2 or self.rung == 0 else self.rung - 1
        elif self.n_extra:
            rung, self.n_extra = max(self.suspected - self.turn % 2, 0), self.n_extra - 1
        else:
            self.next_test = n_seen + ROUTINE_PERIOD
            return _ROUTINE
        rung = min(rung, UNLIMITED - 1)
        self.next_test = n_seen + max(2 * n_tested(LENGTHS[rung]), _CLOSEST_TESTS)
        return rung

    def weigh(self, rung: int, new: Evidence, n_seen: int) -> bool:
        """Take in a backtest, and return whether the memory has moved to its length."""
        lead, variance, n_rows = (
            _KEPT * a + b for a, b in zip(self.evidence[rung], new, strict=True)
        )
        is_shorter = rung < self.rung and lead > _SHORTER_Z * math.sqrt(variance) + _LEAST_LEAD
        # A longer one need only do as well, since nothing then contradicts its rows.
        is_longer = rung > self.rung and lead >= 0 and n_rows >= 2 * max(new[2], 32)
        if is_shorter or is_longer:
            self.rung = UNLIMITED if is_longer and rung == UNLIMITED - 1 else rung
            self.evidence = _NO_EVIDENCE
            return True
        self.evidence = (
            *self.evidence[:rung],
            (lead, variance, n_rows),
            *self.evidence[rung + 1 :],
        )
        if self.rung == UNLIMITED and new[0] > math.sqrt(new[1]):
            self.suspect(n_seen + int(new[2]), LENGTHS[rung])
        return False
