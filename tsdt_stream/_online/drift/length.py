"""The one owner of which rows count: where the concept starts, and how long the memory is.

Alarms and timers only propose. What is accepted has won a backtest at the delay of the labels.
"""

from collections.abc import Set
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tsdt_stream._core.jit import Floats
from tsdt_stream._data.scalars import Name
from tsdt_stream._data.window import Window
from tsdt_stream._online.drift import backtest, ladder
from tsdt_stream._online.drift.backtest import (
    ASSUMED_DELAY,
    FEWEST_TRIED,
    MOST_COUNTED,
    Aside,
    Delay,
)
from tsdt_stream._online.drift.ladder import ALL, LENGTHS, NO_RECORD
from tsdt_stream._online.drift.screen import Look, are_bursty, have_changed
from tsdt_stream._online.grower import ALL_ROWS, Grower
from tsdt_stream._online.leaves.base import CountedTree
from tsdt_stream._online.monitor import RECENT_ROWS
from tsdt_stream._online.retention import has_moved_on, starved_rows
from tsdt_stream._online.schedule import ROUND_WORK
from tsdt_stream._stream.listener import Change
from tsdt_stream._tree.structure import Structure

NEVER = 2**62
MOST_ASIDES = 2  # the last concept, and the largest before it
# The timer screens this many rows once in twice as many, so a new pattern fills a screen in 12,288.
_LONGEST_SCREEN = 4096
_SHORTEST_LOOK, _LONGEST_AUDIT = 64, 512  # rows
_BRIEF = 2 * ASSUMED_DELAY  # To follow a change that is over sooner does harm if labels are late.


class Due(NamedTuple):
    """The row at which each step is next taken."""

    returns: int = NEVER
    merge: int = NEVER
    proposal: int = NEVER
    audit: int = RECENT_ROWS
    screen: int = 4 * _SHORTEST_LOOK


class Verdict(NamedTuple):
    """A round is due, since other rows count or the latest hold something new."""

    start_from: Structure | None = None
    change: Change | None = None


class Scene(NamedTuple):
    window: Window
    grower: Grower
    delay: Delay
    may_forget: bool


@dataclass
class WindowLength:
    start: int = 0  # of the concept, as a row's number in the window
    since: int = 0  # the rows learnt when the rows that count last began anew
    asides: tuple[Aside, ...] = ()
    n_drifts: int = 0
    changed_at: int = 0  # the rows learnt when `start` last moved
    is_settled: bool = True  # The concept before this one was not brief.
    proposed: tuple[int, int] = (0, 0)  # a start, and the row at which it lapses
    rung: int = ALL
    record: Floats = field(default_factory=lambda: NO_RECORD)
    record_delay: int = 0
    searched_at: int = 0  # the rows learnt at the last round
    is_awake: bool = False  # While asleep, an audit waits for a burst of losses.
    due: Due = field(default_factory=Due)

    @property
    def n_counted(self) -> int:
        """The most rows from which the leaves take their figures."""
        return ALL_ROWS if self.rung == ALL else LENGTHS[self.rung]

    @property
    def is_regrown(self) -> bool:
        return ladder.is_regrown(self.rung)

    def first_searched(self, n_seen: int) -> int:
        return max(self.start, n_seen - self.n_counted) if self.is_regrown else self.start

    def tree_of_all(
        self, window: Window, grower: Grower, n_left_out: int = 0, *, is_blind: bool = False
    ) -> CountedTree:
        """The served tree, unless it comes from a few rows, or has seen any that it must not."""
        stop = window.stop - n_left_out
        if self.is_regrown or (is_blind and self.searched_at > stop):
            return grower.grow(window.rows(max(self.start, stop - MOST_COUNTED), stop))
        return grower.served

    def forget_trees(self, names: Set[Name]) -> None:
        """The earlier concepts' trees that test these features are of no further use."""
        self.asides = tuple(
            other._replace(structure=Structure())
            if names & other.structure.features.keys()
            else other
            for other in self.asides
        )

    def judge_anew(self, n_seen: int) -> None:
        """The terms of the backtests have changed, so no short memory has yet earned its place."""
        self.rung, self.record, self.is_awake = ALL, NO_RECORD, True
        self.due = Due(n_seen + 1, n_seen + 1, NEVER, n_seen + _SHORTEST_LOOK, self.due.screen)

    def start_watching(self, n_seen: int) -> None:
        """The rows so far came as a table, so no step is due until a stream has followed."""
        self.due = Due(audit=n_seen + RECENT_ROWS, screen=n_seen + RECENT_ROWS)

    def note_round(self, n_seen: int) -> None:
        self.searched_at = n_seen

    def on_alarm(self, n_changed: int, n_seen: int) -> None:
        """An open proposal yields to a much later start. A regrown tree is as quick as any."""
        is_later = self.due.proposal == NEVER or 2 * n_changed < n_seen - self.proposed[0]
        if is_later and not self.is_regrown:
            self._propose(n_seen, n_changed, 2 * max(n_changed, _BRIEF))
            self.due, self.is_awake = self.due._replace(returns=n_seen), True

    def review(self, scene: Scene) -> Verdict | None:
        """Take the steps that are due, until one has a verdict. The rest then wait for its tree."""
        steps = self._try_returns, self._try_merge, self._try_proposal, self._audit, self._screen
        verdict, n_seen = None, scene.window.stop
        for name, step in zip(Due._fields, steps, strict=True):
            if getattr(self.due, name) <= n_seen:
                self.due = self.due._replace(**{name: n_seen + 1 if verdict else NEVER})
                if not verdict and (scene.may_forget or name == "screen"):
                    verdict = step(scene)
        return verdict

    def _propose(self, n_seen: int, n_rows: int, lifetime: int) -> None:
        self.proposed = n_seen - n_rows, n_seen + lifetime
        self.due = self.due._replace(proposal=n_seen + max(2 * FEWEST_TRIED - n_rows, 0))

    def _screen(self, scene: Scene) -> Verdict | None:
        """Find a change that raises no alarm, as a new pattern among noise does."""
        rows, n_seen = scene.window.rows(self.start).unthinned(), scene.window.stop
        n_latest = min(len(rows) // 4, _LONGEST_SCREEN)
        gap = min(max(len(rows) // 4, 2 * _SHORTEST_LOOK), 2 * _LONGEST_SCREEN)
        self.due = self.due._replace(screen=n_seen + gap)
        if n_latest < _SHORTEST_LOOK:
            return None
        if not (self.is_regrown or have_changed(rows, Look(n_seen, n_latest, gap), scene.grower)):
            return None
        if self.due.proposal == NEVER:
            self._propose(n_seen + 1, n_latest + 1, n_latest)
            self.is_awake = True
        return Verdict() if n_latest == _LONGEST_SCREEN and not self.is_regrown else None

    def _wait(self, n_seen: int, delay: Delay) -> int:
        """The rows that a change must last. To follow it pays from twice the delay on."""
        if self.is_settled and not 0 < self.changed_at > n_seen - _BRIEF:
            return 2 * delay.least
        return max(2 * delay.rows, _BRIEF) * (4 if ladder.has_brief_episodes(self.record) else 1)

    def _is_for_one_fault(self) -> bool:
        """Whether the figures are short, though nothing says that the stream keeps changing."""
        return self.rung != ALL and self.is_settled and not self.is_regrown

    def _is_in_a_loop(self, scene: Scene) -> bool:
        """Whether no more labels come for the tree's usual answer, as in a feedback loop."""
        rows, served = scene.window.rows(self.start), scene.grower.served
        return not self.is_regrown and has_moved_on(rows, served, served.answer_groups())

    def _earlier(self, scene: Scene) -> list[Aside]:
        """The concepts that may come back."""
        earlier = [*self.asides]
        if self._is_for_one_fault():
            earlier.append(Aside(self.start, self.since, scene.grower.served.structure))
        return [aside for aside in earlier if aside.size_in(scene.window) and not self.is_regrown]

    def _try_proposal(self, scene: Scene) -> Verdict | None:
        (window, grower, delay, _), (start, lapse) = scene, self.proposed
        rows, new, n_seen = window.rows(self.start), window.rows(start), window.stop
        n_earlier, wait = len(rows) - len(new), self._wait(n_seen, delay)
        is_lasting = self.rung == ALL or ladder.has_kept_paying(self.record, self.rung)
        if n_seen > lapse + 2 * delay.rows or n_earlier <= 0 or not is_lasting:
            grower.monitor.reset_charts()
            return None
        # One try falls where the wait for late labels ends, as the proposal may lapse soon after.
        n_lacking = 2 * delay.least - len(new)
        retry = n_seen + (n_lacking if 0 < n_lacking < len(new) // 4 else len(new) // 4)
        self.due = self.due._replace(proposal=retry, returns=min(retry, self.due.returns))
        rival = self.tree_of_all(window, grower, len(new) // 3)
        if not backtest.new_rows_win(rows, len(new), 0, rival, grower, n_seen):
            return None
        tree = grower.grow(new, rival.structure, work=ROUND_WORK)
        trees = rival.structure, tree.structure
        if found := backtest.tree_for_both(rows, n_earlier, trees, grower):
            self.due = self.due._replace(proposal=NEVER)
            return Verdict(found)
        if delay.may_have_sorted(new) or (
            wait
            and not (
                len(new) >= max(wait, delay.rows + 2 * FEWEST_TRIED)
                and backtest.new_rows_win(rows, len(new), delay.rows, rival, grower, n_seen)
            )
        ):
            return None
        start += backtest.rows_before_change(new, rival, tree)
        # No new row contradicts a leaf that gets none, so its rows go with the new concept.
        is_kept, self.since = starved_rows(rows, rival)[: start - n_seen], start
        if is_kept.any():
            window.reorder(n_seen - len(rows), np.argsort(is_kept, kind="stable"))
            start -= int(is_kept.sum())
        self._move_start(window, start, [*self.asides, Aside(self.start, start, trees[0])])
        self.n_drifts += 1
        return Verdict(trees[1], "drift")

    def _try_returns(self, scene: Scene) -> Verdict | None:
        """Bring back an earlier concept. The rows that it does not fit are set aside in turn."""
        window, grower, delay, _ = scene
        n_seen, served = window.stop, grower.served.structure
        candidates = self._earlier(scene)
        gap = min(max((n_seen - self.since) // 32, _SHORTEST_LOOK), RECENT_ROWS)
        self.due = self.due._replace(returns=n_seen + gap if candidates else NEVER)
        for aside in candidates:
            size, n_latest = aside.size_in(window), n_seen - max(self.changed_at, aside.stop)
            between = max(self.start, aside.stop)
            # To give up more rows than come back is a change, which must be likely to last.
            wait, is_loss = self._wait(n_seen, delay), size < n_seen - between
            is_early = wait > size or wait > 2 * delay.least
            if not n_latest or (is_loss and (is_early or self._is_in_a_loop(scene))):
                continue
            # After a later concept, the served tree may have learnt this one all over again.
            may_tie = aside.stop < self.start and n_latest >= RECENT_ROWS
            n_agreeing = backtest.rows_that_agree(aside, window, n_latest, grower, may_tie=may_tie)
            if n_agreeing:
                first, self.since = aside.stop - size, n_seen - n_agreeing
                window.reorder(first, np.roll(np.arange(self.since - first), -size))
                others = [other for other in self.asides if other is not aside]
                others.append(Aside(between, self.since, served))
                moved = [other.moved(-size * (other.stop > first)) for other in others]
                change: Change | None = "false_alarm" if aside in self.asides else None
                self._move_start(window, self.since - size, moved)
                return Verdict(aside.structure, change)
        return None

    def _try_merge(self, scene: Scene) -> Verdict | None:
        """Take the last drift back, if one tree fits the rows on both sides of it."""
        window, grower, delay, _ = scene
        for aside in self._earlier(scene)[-1:]:
            new, size = window.rows(aside.stop), aside.size_in(window)
            if aside.stop < self.start or len(new) > size:
                return None
            self.due = self.due._replace(merge=2 * window.stop - max(self.since, aside.stop))
            tree = grower.grow(new, grower.served.structure, work=ROUND_WORK)
            trees = aside.structure, tree.structure
            found = backtest.tree_for_both(window.rows(aside.start), size, trees, grower)
            if found or delay.may_have_sorted(new):
                change: Change | None = "false_alarm" if aside in self.asides else None
                self._move_start(
                    window, aside.start, [other for other in self.asides if other != aside]
                )
                self.is_settled = True  # A change that was none is no brief concept.
                return Verdict(found or aside.structure, change)
        return None

    def _move_start(self, window: Window, start: int, asides: list[Aside]) -> None:
        n_seen = window.stop
        largest = sorted(asides[:-1], key=lambda aside: -aside.size_in(window))
        self.start, self.asides = start, (*largest[: MOST_ASIDES - 1], *asides[-1:])
        self.is_settled, self.changed_at = not 0 < self.changed_at > n_seen - _BRIEF, n_seen
        # What a short memory saved, in service or while late labels came, was due to this change.
        if self.rung != ALL or self.record_delay:
            self.rung, self.record = ALL, NO_RECORD
        soon = n_seen + _SHORTEST_LOOK
        merge = max(2 * n_seen - self.since, soon)
        self.due = Due(soon, merge, NEVER, soon, min(self.due.screen, soon + _SHORTEST_LOOK))

    def _audit(self, scene: Scene) -> Verdict | None:
        """Add the latest rows to each rung's record, and serve the rung that it favours."""
        window, grower, delay, _ = scene
        rows, n_seen, served = window.rows(self.start), window.stop, self.rung
        if not (self.is_awake or are_bursty(grower.monitor.recent_errors, n_seen % RECENT_ROWS)):
            gap = min(max((n_seen - self.start) // 64, RECENT_ROWS), 2 * _LONGEST_SCREEN)
            self.due = self.due._replace(audit=n_seen + gap)
            return None
        n_tried = min(max((len(rows) - delay.rows) // 4, _SHORTEST_LOOK), _LONGEST_AUDIT)
        n_tried = max(n_tried, delay.least)  # Episodes shorter than the delay cannot be followed.
        self.due, self.is_awake = self.due._replace(audit=n_seen + n_tried), True
        if not self.record_delay / 2 <= delay.least <= 2 * self.record_delay:
            self.rung, self.record, self.record_delay = ALL, NO_RECORD, delay.least
        if len(rows) >= delay.rows + n_tried + LENGTHS[0] and n_seen - self.changed_at >= n_tried:
            self.record = self._replayed(scene, n_tried)
            self.is_settled &= not ladder.has_brief_episodes(self.record)
            if self._is_for_one_fault() and ladder.has_stopped_paying(self.record, self.rung):
                self.record = NO_RECORD  # The fault is over.
            self.rung = ladder.choose(self.record, self.rung, delay)
            if self.rung > served:  # What came before must not at once take it back.
                self.record = self.record[-ladder.TURNING_AUDITS :]
            promising = (ladder.shows_promise(self.record, rung) for rung in range(ALL))
            # Under a long delay, a look for bursts would see only the end of the next audit's rows.
            is_in_doubt = n_tried > RECENT_ROWS and self.due.proposal != NEVER
            self.is_awake = self.rung != ALL or is_in_doubt or any(promising)
        if served == ALL != self.rung:
            self.since = n_seen - min(3 * n_tried, len(rows) // 2)  # A rung takes three audits.
            if delay.is_known:  # One fault is a change that breaks a long calm.
                is_long = self.since - self.start >= 2 * LENGTHS[-1]
                self.is_settled &= is_long and not ladder.has_had_episodes(self.record[:-4])
        if self.rung != served:
            self.due = self.due._replace(returns=n_seen + 1, merge=n_seen + 1)
        return None if self.rung == served else Verdict(grower.served.structure)

    def _replayed(self, scene: Scene, n_tried: int) -> Floats:
        """The record with one more audit, or none at all where these rows would mislead it."""
        window, grower, delay, _ = scene
        rows, tried = window.rows(self.start), window.rows(window.stop - n_tried)
        if delay.may_have_sorted(tried) or self._is_in_a_loop(scene):
            return NO_RECORD
        rungs, saved = ladder.worth_trying(self.record, self.rung, len(rows), delay), {}
        # No backtest shows what it costs to forget the parts of the space that get no more labels.
        if not (self.is_regrown or delay.is_known) and has_moved_on(rows, grower.served):
            rungs = [rung for rung in rungs if not ladder.is_regrown(rung)]
        for n_late in {delay.least, delay.rows}:
            rival = self.tree_of_all(
                window, grower, n_tried + n_late, is_blind=n_late > delay.least
            )
            saved[n_late] = ladder.savings(rows, n_tried, n_late, rungs, rival, grower)
        return ladder.extended(self.record, saved[delay.least], saved[delay.rows])
