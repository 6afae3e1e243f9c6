"""All that the learner asks of a tree whose leaves are counted, whatever they predict."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from tsdt_stream._core.jit import Flags, Floats, Ints, Longs
from tsdt_stream._core.tallying import tally
from tsdt_stream._data.binning import Bins
from tsdt_stream._data.bitsets import BinnedRows
from tsdt_stream._data.scalars import Scalar
from tsdt_stream._data.schema import Schema
from tsdt_stream._data.window import Rows
from tsdt_stream._diagnostics.findings import Finding
from tsdt_stream._online.monitor import Monitor
from tsdt_stream._search.polishing import polish
from tsdt_stream._search.rounding import round_moves
from tsdt_stream._tree.figures.counts import Counts, list_counted, new_counts, recount
from tsdt_stream._tree.order import ordered_leaves
from tsdt_stream._tree.predictor import Predictor, make_predictor, route
from tsdt_stream._tree.structure import Structure

STARVED_SHARE = 1 / 8  # of the rows that a leaf's past leads one to expect


@dataclass
class CountedTree(ABC):
    structure: Structure
    predictor: Predictor
    counts: Counts
    statistics: Any  # a named tuple of the arrays that its kind of leaf keeps

    # The kernel that every row goes through: predict it, watch for change, and count it. It takes
    # a `Block`, and then plain tuples of the predictor, the counts, the statistics, the monitor
    # and the window's latest rows. It stops at an alarm or where a round is due at once, and
    # returns the rows counted; the rows since the change if there was an alarm, or else 0; whether
    # a round is due; and whether any outputs have changed.
    count_block: ClassVar[Callable[..., tuple[int, int, bool, bool]]]

    @classmethod
    def uncounted(cls, structure: Structure, schema: Schema) -> Self:
        pairs = np.array(ordered_leaves(structure, schema.directions()), np.int32).reshape(-1, 2)
        counts = new_counts(structure, schema.n_counts, pairs)
        return cls(structure, make_predictor(structure, schema), counts, cls._no_statistics(counts))

    def filled(self, schema: Schema, rows: Rows, leaf_ids: Ints, length: int, least: int) -> Self:
        """A copy that counts the latest `length` rows, and at least `least` in each leaf."""
        places, n_nodes = np.arange(len(rows)), len(self.structure.nodes)
        if length < len(rows):
            overall, latest = tally(leaf_ids, n_nodes), tally(leaf_ids[-length:], n_nodes)
            # No new row contradicts a leaf that gets hardly any, so it keeps more of its own.
            is_starved = latest * len(rows) < STARVED_SHARE * overall * length
            wanted = np.minimum(np.maximum(least, length * is_starved // 4), overall)
            places = places[list_counted(leaf_ids, length, wanted.astype(np.int32), places) :]
        counts = new_counts(self.structure, schema.n_counts, self.counts.pairs)
        recount(counts, places, leaf_ids, rows.labels, rows.weights, rows.merged)
        tree = replace(self, counts=counts, statistics=self._no_statistics(counts))
        tree._fill_statistics(rows, leaf_ids, places)
        return tree

    def recount_rows(self, rows: Rows) -> None:
        """Count the leaves' rows anew, and leave their weights and outputs as they are."""
        self.counts.rows.fill(0.0)
        np.add.at(self.counts.rows, (self.route(rows), rows.labels), 1.0)

    def route(self, rows: Rows) -> Ints:
        """The result may be shared, and is not to be changed."""
        is_known = rows.routed.tree is self.structure
        return rows.routed.leaves if is_known else route(self.predictor, rows.values)

    def polished(self, rows: Rows, bins: Bins) -> Structure:
        """The structure, with each threshold moved to where it loses least on the rows."""
        rows, losses, means = self._judged(rows)
        return polish(self.structure, self.predictor, rows, bins, losses=losses, means=means)

    def round_moves(
        self, rows: Rows, bins: Bins, tolerance: float
    ) -> list[tuple[int, float, float]]:
        rows, losses, means = self._judged(rows)
        outputs = losses, means
        return [*round_moves(self.structure, self.predictor, rows, bins.cuts, outputs, tolerance)]

    @property
    def has_wild_rows(self) -> bool:
        """Whether an outcome far from all others has come since the last round."""
        return False

    @property
    def arrays(self) -> dict[str, NDArray[Any]]:
        """The arrays that change as rows are counted, by their names in a saved model."""
        counts = self.counts
        counted = {"counts": counts.weights, "row_counts": counts.rows, "patience": counts.patience}
        return counted | dict(self.statistics._asdict())

    # Counting

    @staticmethod
    @abstractmethod
    def _no_statistics(counts: Counts) -> Any: ...

    @abstractmethod
    def _fill_statistics(self, rows: Rows, leaf_ids: Ints, places: Longs) -> None: ...

    @abstractmethod
    def refresh_as_rival(self, served: Any, monitor: Monitor) -> None:
        """Work out the outputs, so that its losses compare with the served tree's."""

    @abstractmethod
    def refresh_as_served(self, monitor: Monitor, rows: Rows, leaf_ids: Ints) -> float:
        """Work out the outputs, and tell the monitor what to expect of them.

        Return the slack of its scores on these rows, which are the latest.
        """

    @abstractmethod
    def is_sound(self) -> bool:
        """Whether the statistics that were read from a file are in range."""

    # Answers

    @abstractmethod
    def prediction(self, leaf: int, classes: list[Scalar]) -> Scalar: ...

    @abstractmethod
    def flat_fields(self, slack: float) -> dict[str, Any]:
        """The fields of a `FlatTree` that depend on the kind of leaf."""

    @abstractmethod
    def findings(self, rows: Rows, schema: Schema, *, follows_change: bool) -> Iterator[Finding]:
        """What the outcomes of its rows show to be wrong."""

    # Losses, each without the row's weight

    @abstractmethod
    def losses_in(self, leaf_ids: Ints, rows: Rows) -> Floats: ...

    @abstractmethod
    def log_losses_in(self, leaf_ids: Ints, rows: Rows) -> Floats:
        """The losses by the probabilities, whichever loss chose the tree."""

    @abstractmethod
    def losses_of(self, errors: Floats) -> Floats:
        """From errors as `count_block` leaves them in the monitor."""

    @abstractmethod
    def is_miss(self, rows: Rows) -> Flags:
        """The rows that are given the wrong class."""

    # For the search, and for the tests of change

    @abstractmethod
    def surprises(self, rows: Rows) -> Longs:
        """The positions of the rows that it fits badly."""

    @abstractmethod
    def _judged(self, rows: Rows) -> tuple[Rows, Floats, Floats]:
        """The rows by which thresholds are judged; and `losses` and `means`, as `polish` has."""

    @abstractmethod
    def for_search(
        self, table: BinnedRows, rows: Rows, *, is_rival: bool
    ) -> tuple[BinnedRows, float | None]:
        """The table as a search takes it; and the noise, unless the rows' misses tell that."""

    @abstractmethod
    def needs_pooling(self) -> bool:
        """Whether the leaves' own figures are out of the order that `monotone` sets."""

    @abstractmethod
    def answer_groups(self) -> Ints:
        """By node, a number that is shared by those whose answers lead to the same action."""

    @abstractmethod
    def outcome_codes(self, rows: Rows, leaf_ids: Ints) -> Ints:
        """Each row's outcome as one of a few codes, whose shares the screen compares."""
