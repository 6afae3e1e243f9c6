"""A streaming learner as hosts hold it: it learns, serves a `Tree`, and is dumped and loaded."""

import dataclasses
import io
import json
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from pathlib import Path
from typing import IO, Any, NamedTuple, Self, cast

import numpy as np

from tsdt_stream._core.files import replacing
from tsdt_stream._core.jit import Ints, Longs
from tsdt_stream._core.parameters import Parameter, declared, values_of
from tsdt_stream._data.batch import Batch, SingleRows
from tsdt_stream._data.checker import NO_LIMITS, Checker, Limits
from tsdt_stream._data.frames import as_frame, read_batch
from tsdt_stream._data.scalars import Name, Row, Scalar, as_row
from tsdt_stream._data.schema import Features
from tsdt_stream._diagnostics.findings import Announcer, Warnings
from tsdt_stream._diagnostics.misspellings import of_gaps
from tsdt_stream._diagnostics.rows import on_zeros
from tsdt_stream._diagnostics.schema import Inspector
from tsdt_stream._learners import (
    DEFAULT_LEARNER,
    KINDS,
    REGRESSOR,
    name_of,
    read_learner,
    write_learner,
)
from tsdt_stream._metrics.held_out import held_out_scores
from tsdt_stream._online.choices import Alternative, alternatives, judge_of, own_tree
from tsdt_stream._online.kinship import count_shared_events
from tsdt_stream._online.learner import OnlineLearner
from tsdt_stream._online.retuning import FIXED, check_fit, retune
from tsdt_stream._online.revision import Correction, relearn
from tsdt_stream._online.state import check_monitor
from tsdt_stream._online.table import Frontier, conclude, fit_scored_table, fit_table
from tsdt_stream._scores.classes import Scores
from tsdt_stream._storage.archive import reporting_damage
from tsdt_stream._storage.sizes import check_sizes
from tsdt_stream._stream.buffer import RowBuffer
from tsdt_stream._stream.contract import StreamLearner
from tsdt_stream._stream.listener import Listener
from tsdt_stream._tree.document import CLASSIFICATION, REGRESSION, read_tests
from tsdt_stream._tree.exports.wording import question
from tsdt_stream._tree.inputs.profile import Profile, profile_of
from tsdt_stream._tree.judging import Verdict
from tsdt_stream._tree.tree import Tree

LEARNERS: dict[str, list[Parameter]] = {name: declared(k.parameters) for name, k in KINDS.items()}

Notes = dict[str, Any]


class RootSplit(NamedTuple):
    """A way to begin the tree, with the Normal posterior of the best objective found under it."""

    feature: Name | None  # None for a lone leaf
    question: str
    is_served: bool
    mean: float
    std: float


class Engine:
    """A streaming learner. A bad row or an interrupt leaves it whole. It is not thread-safe."""

    # Each is kept with the buffer's stamp of its time.
    _warnings: tuple[object, Warnings] | None
    _tree: tuple[object, Tree] | None

    def __init__(self, learner: str = DEFAULT_LEARNER, /, **parameters: Any) -> None:
        kind = KINDS[learner]
        self._host(kind.learner(kind.parameters(**parameters)))

    @classmethod
    def load(cls, file: IO[bytes]) -> Self:
        """Open what `dump` wrote, in this release or an earlier one, or raise `ModelFileError`."""
        engine = cls.__new__(cls)
        engine._host(read_learner(file))
        return engine

    @classmethod
    def load_untrusted(cls, file: IO[bytes], max_size: int) -> Self:
        """As `load`, for the default learner alone, and within limits. `max_size` is in MiB."""
        check_sizes(file, (DEFAULT_LEARNER, REGRESSOR), max_size)
        engine = cls.load(file)
        with reporting_damage():
            check_monitor(cast(OnlineLearner, engine._learner))
            Tree.from_dict(json.dumps(engine.tree.to_dict(), allow_nan=False))
            json.dumps([engine.summary, engine.notes], allow_nan=False)
        return engine

    @classmethod
    def of_table(
        cls, X: Any, y: Any, classes: Sequence[Any] | None, weights: Any, **parameters: Any
    ) -> tuple[Self, Frontier]:
        """The default learner, fitted to a whole frame; and the best tree found of each size.

        `y` has each row's position in `classes` or, if that is None, its target.
        """
        engine = cls.__new__(cls)
        learner, frontier = fit_table(as_frame(X), y, classes, weights, parameters)
        engine._host(learner)
        return engine, frontier

    def with_table(
        self,
        batch: Batch,
        sizes: Ints,
        days: Longs | None,
        on_progress: Callable[[float], None],
        *,
        with_frontier: bool,
    ) -> tuple[Self, Frontier, Scores | None]:
        """A copy fitted to its rows and these as one table; and its scores on unseen rows."""
        earlier, engine = self._searcher("a table's search"), type(self).__new__(type(self))
        learner, frontier, held = fit_scored_table(
            earlier, batch, sizes, days, on_progress, with_frontier=with_frontier
        )
        engine._host(learner)
        return engine, frontier, held and held_out_scores(held)

    def dump(self, file: IO[bytes]) -> None:
        write_learner(self._flushed(), file)

    def save(self, path: Path) -> None:
        """Dump to a file, which is replaced only once the write is complete."""
        with replacing(path) as file:
            self.dump(file)

    def __getstate__(self) -> bytes:
        """A pickle holds the versioned format, so that it outlives changes to the internals."""
        self.dump(file := io.BytesIO())
        return file.getvalue()

    def __setstate__(self, state: bytes) -> None:
        self._host(read_learner(io.BytesIO(state)))

    def learn_many(self, rows: Batch | SingleRows, limits: Limits = NO_LIMITS) -> None:
        """Learn all the rows or, if one is bad, none."""
        if isinstance(rows, Batch):
            self._buffer.learn_batch(rows, limits)
        else:
            self._buffer.learn_rows(rows, limits)

    def is_routine(self, xs: Sequence[Row], ys: Sequence[Any]) -> bool:
        """Whether these rows would only be counted: none has a new value, or brings on a search."""
        return self._buffer.is_routine(xs, ys)

    def learn_frame(self, X: Any, y: Any, w: Any = 1.0) -> None:
        self.learn_many(read_batch(X, y, w, self._learner.schema.is_wanted))

    def expect_delays(self, figures: Sequence[tuple[int, int]]) -> None:
        """Say how late labels will be, each figure after the row to come from which it holds."""
        if isinstance(learner := self._flushed(), OnlineLearner):
            figures = [(0, learner.measured_delay), *((n - self._n_skipped, d) for n, d in figures)]
            self._buffer.atomically(setattr, learner, "measured_delays", figures)

    def refine(self, seconds: float) -> None:
        self._buffer.atomically(self._searcher("refine").refine, seconds)

    def conclude(self, *, with_frontier: bool = False) -> Frontier:
        """Search the rows held as a table. Return the best tree, and those of other sizes."""
        return self._buffer.atomically(conclude, self._searcher("a table's search"), with_frontier)

    def alternatives(self, n_trees: int) -> list[Alternative]:
        self.flush()
        return alternatives(self._searcher("alternatives"), n_trees)

    def own_tree(self, document: Any) -> Tree:
        """The tests of a tree's JSON, with the figures of the rows held."""
        self.flush()
        return own_tree(self._searcher("a tree of one's own"), read_tests(document))

    def verdict(self, old: Tree, new: Tree) -> Verdict | None:
        """How two trees fare on the rows held, if there are any and both have answers."""
        learner = self._flushed()
        if not (
            isinstance(learner, OnlineLearner) and learner.n_seen and old.n_seen and new.n_seen
        ):
            return None
        judge = judge_of(learner)
        return judge.verdict(judge.route(old._flat), judge.route(new._flat))

    def profile(self, tree: Tree) -> Profile | None:
        """How a tree's features are spread over the rows held. Only the default learner tells."""
        if isinstance(learner := self._flushed(), OnlineLearner):
            return profile_of(tree._flat.structure, learner.schema, learner.rows())
        return None

    def retuned(self, changes: Mapping[str, Any]) -> Self:
        """A copy with the same rows and other parameters, whose tree already obeys them."""
        current = self._searcher("a change of parameters").parameters
        if fixed := [name for name in FIXED if name in changes]:
            raise ValueError(f"{fixed[0]} cannot change once a model exists")
        parameters = dataclasses.replace(current, **changes)
        check_fit(cast(OnlineLearner, self._flushed()), parameters)
        learner = read_learner(io.BytesIO(self.__getstate__()), parameters)
        retune(cast(OnlineLearner, learner), changes)
        engine = type(self).__new__(type(self))
        engine._host(learner)
        return engine

    def revised(
        self, erased: Longs, corrections: Mapping[int, Correction], *, is_forced: bool = False
    ) -> Self:
        """A copy that never had the erased events, and had the corrected ones right at once.

        Events are given by number, and the corrections must have been checked. If none of their
        rows is held, this is the engine itself, unless a new one `is_forced`.
        """
        learner = self._searcher("corrections or erasures")
        if not (is_forced or np.isin(self.held_events(), [*erased, *corrections]).any()):
            return self
        self.flush()
        engine = type(self).__new__(type(self))
        engine._host(relearn(learner, erased, corrections))
        return engine

    def number_tree(self, version: int) -> None:
        self._buffer.atomically(self._searcher("a new version").grower.number_tree, version)

    def held_events(self) -> Longs:
        """The numbers of the events whose rows are held. Only the default learner has any."""
        learner = self._flushed()
        return learner.window.events() if isinstance(learner, OnlineLearner) else np.empty(0, int)

    def count_shared_events(self, other: "Engine") -> int:
        """How many first events both have had, as when one is a saved copy of the other."""
        ours, theirs = self._flushed(), other._flushed()
        if isinstance(ours, OnlineLearner) and isinstance(theirs, OnlineLearner):
            return count_shared_events(ours, theirs)
        return 0

    def let_markers_decide(self, *, is_on: bool) -> None:
        """For rows that an earlier release accepted, where a feature began with a marker."""
        self._buffer.atomically(setattr, self._learner.schema, "markers_decide", is_on)

    def checker(self, limits: Limits = NO_LIMITS) -> Checker:
        """Tells whether rows and labels could be learnt one after another, and changes nothing."""
        return Checker(self._learner.schema, limits)

    def listen(self, listener: Listener) -> None:
        """Report each block of rows and each change. Rows still buffered come with `flush`."""
        self._buffer.atomically(setattr, self._learner, "listener", listener)

    def flush(self) -> None:
        self._buffer.flush()

    def predict_one(self, x: Row) -> Any:
        """What `tree` would predict, for far less work."""
        learner = self._learner
        leaf = learner.structure.leaf_of(x if type(x) is dict else as_row(x))
        if self._buffer.pending_weight > learner.patience[leaf]:
            self._buffer.flush()
        return learner.answers[leaf]

    def predict_proba_one(self, x: Row) -> dict[Any, float]:
        learner = self._learner
        leaf = learner.structure.leaf_of(x if type(x) is dict else as_row(x))
        if self._buffer.pending_weight > learner.patience[leaf]:
            self._buffer.flush()
        return learner.probabilities[leaf].copy()  # type: ignore[no-any-return]

    @property
    def tree(self) -> Tree:
        learner, stamp = self._flushed(), self._buffer.stamp
        if self._tree is None or self._tree[0] != stamp:
            self._tree = stamp, learner.tree()
        return self._tree[1]

    @property
    def learner(self) -> str:
        return name_of(self._learner)

    @property
    def task(self) -> str:
        return REGRESSION if self._learner.schema.is_regression else CLASSIFICATION

    @property
    def parameters(self) -> dict[str, Any]:
        return values_of(self._learner.parameters)

    @property
    def notes(self) -> Notes:
        """A host's own JSON on how its values were read. It is saved with the model."""
        return self._learner.schema.notes

    @notes.setter
    def notes(self, notes: Notes) -> None:
        self._buffer.atomically(setattr, self._learner.schema, "notes", notes)

    @property
    def features(self) -> Features:
        return self._learner.schema.as_given()

    @property
    def times(self) -> Set[Name]:
        """The features whose text is read as a time."""
        schema = self._learner.schema
        return schema.zones.keys() | (schema.named_times or ())

    @property
    def classes(self) -> Sequence[Scalar]:
        """In the order of their codes."""
        return self._learner.schema.labels

    @property
    def n_seen(self) -> int:
        return self._buffer.n_seen + self._n_skipped

    @property
    def n_set_aside(self) -> int:
        """The rows that are kept, but that the tree's figures leave out."""
        if not isinstance(learner := self._flushed(), OnlineLearner):
            return 0
        return learner.window.stop - learner.window.start - learner.n_counted

    @property
    def n_bytes(self) -> int:
        return self._learner.n_bytes

    @property
    def size(self) -> dict[str, int]:
        """The served tree's, in River's words."""
        return self._learner.structure.size(is_empty=not self._buffer.n_seen)

    @property
    def summary(self) -> dict[str, Any]:
        facts = (learner := self._flushed()).facts()
        return {
            **self.size,
            "n_seen": self.n_seen,
            "n_features": len(learner.schema.columns),
            **({} if self.task == REGRESSION else {"n_classes": len(learner.schema.classes)}),
            **facts,
            "warnings": list(self._warnings_given(facts).values()),
        }

    @property
    def warnings(self) -> Warnings:
        """A host asks after every row, but most rows only wait in the buffer."""
        return self._warnings_given(None)

    def announce_warnings(self, n_new: int) -> None:
        """Hand new warnings to Python's, for a host's caller that has just given so many rows."""
        n_seen, is_table = self.n_seen, n_new > 1 and 2 * n_new >= self.n_seen
        if is_table or n_seen >= self._announcer.next_look:
            self._announcer.look(self.warnings, n_seen, at_once=is_table, stacklevel=3)

    def doubt_frame(self, frame: Any, empty: list[Name]) -> Iterator[str]:
        """Where a frame to be predicted has gaps, or has 0 for them, unlike the rows held."""
        if isinstance(learner := self._flushed(), OnlineLearner):
            yield from on_zeros(frame, learner.left_out())
            yield from self.doubt_gaps(frame, empty)

    def doubt_gaps(self, _frame: Any, empty: list[Name]) -> Iterator[str]:
        if empty and isinstance(learner := self._flushed(), OnlineLearner):
            yield from of_gaps(empty, learner.rows(), learner.schema)

    def root_splits(self) -> list[RootSplit]:
        """The search's rivals at the root.

        The default learner has those of its last round, if it had a listener, and saves none.
        """
        rivals, served = self._flushed().rivals(), question(self._learner.structure.nodes[0])
        return [
            RootSplit(split and split.feature, question(split), question(split) == served, *value)
            for split, *value in rivals
        ]

    def _warnings_given(self, facts: dict[str, Any] | None) -> Warnings:
        learner, stamp = self._learner, self._buffer.stamp
        if self._warnings is None or self._warnings[0] != stamp:
            limits = (facts or learner.facts())["limits_met"]
            found = self._inspector.warnings(learner.schema, learner.findings(), limits)
            self._warnings = stamp, found
        return self._warnings[1]

    def _host(self, learner: StreamLearner) -> None:
        self._learner, self._buffer, self._inspector = learner, RowBuffer(learner), Inspector()
        self._n_skipped = learner.window.n_skipped if isinstance(learner, OnlineLearner) else 0
        self._announcer = Announcer(self.n_seen)
        self._warnings = self._tree = None
        # Bound here, since one more call would show in the time per row.
        self.learn_one = self._buffer.learn_one

    def _searcher(self, wanted: str) -> OnlineLearner:
        if not isinstance(self._learner, OnlineLearner):
            raise ValueError(f"the {self.learner} learner does not offer {wanted}")
        return self._learner

    def _flushed(self) -> StreamLearner:
        self._buffer.flush()
        return self._learner
