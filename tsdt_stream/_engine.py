"""The one door for hosts: River's adapters, the service, the command line and Spark.

An `Engine` learns, serves a `Tree`, reports events, and is dumped and loaded. The functions read a
`Tree` in the ways that hosts need and its public methods do not offer.
"""

import dataclasses
import io
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple, Self, cast

import numpy as np
from scipy.special import xlogy

from tsdt_stream._core.errors import InvalidRowError, ModelFileError
from tsdt_stream._core.limits import MAX_FEATURES, MAX_NESTING
from tsdt_stream._core.parameters import Parameter, declared, values_of
from tsdt_stream._core.pauses import at_each_pause, pause
from tsdt_stream._data.frames import as_frame
from tsdt_stream._data.known import Coded, Column, Columns
from tsdt_stream._data.nesting import flatten
from tsdt_stream._data.scalars import MAX_TARGET, Name, Row, Scalar, as_row, clean_row
from tsdt_stream._data.schema import FOR_AMOUNTS, Checker
from tsdt_stream._learners import KINDS, REGRESSOR, name_of, read_learner, write_learner
from tsdt_stream._online.diagnosis import doubtful_zeros
from tsdt_stream._online.learner import OnlineLearner
from tsdt_stream._online.retuning import FIXED, retune
from tsdt_stream._online.state import check_monitor
from tsdt_stream._online.table import Frontier, conclude, fit_table
from tsdt_stream._storage import fitted
from tsdt_stream._storage.archive import replacing, reporting_damage
from tsdt_stream._storage.sizes import check_sizes
from tsdt_stream._stream.buffer import RowBuffer, Vet
from tsdt_stream._stream.contract import Memo, StreamLearner
from tsdt_stream._stream.listener import Change, Listener
from tsdt_stream._stream.scores import ErrorSums, RunningMean
from tsdt_stream._stream.warnings import Announcer, Inspector, Warnings
from tsdt_stream._tree import diff
from tsdt_stream._tree.document import CLASSIFICATION, REGRESSION
from tsdt_stream._tree.exports.formats import WRITERS, check_option
from tsdt_stream._tree.exports.outline import Node, Outline, Test, to_outline
from tsdt_stream._tree.exports.text import steps_to
from tsdt_stream._tree.exports.wording import amount, question, spell
from tsdt_stream._tree.flat import no_classes
from tsdt_stream._tree.predictor import find_leaves_by_column
from tsdt_stream._tree.tree import Tree

__all__ = [
    "CLASSIFICATION", "DEFAULT_LEARNER", "EXPORTS", "FOR_AMOUNTS", "LEARNERS", "MAX_FEATURES",
    "MAX_NESTING", "MAX_TARGET", "REGRESSION", "REGRESSOR", "Change", "Coded", "Column", "Columns",
    "Engine", "ErrorSums", "Features", "Node", "RootSplit", "RunningMean", "Test", "amount",
    "at_each_pause", "check_option", "class_position", "compare", "compile_kernels", "decide",
    "fit_to_own_rows", "flatten", "learner_for", "no_classes", "open_tree", "outline", "pause",
    "predict_rows", "spell", "tested_features",
]  # fmt: skip

LEARNERS: dict[str, list[Parameter]] = {name: declared(k.parameters) for name, k in KINDS.items()}
DEFAULT_LEARNER = next(iter(LEARNERS))
EXPORTS = tuple(WRITERS)

Notes = dict[str, Any]
Features = dict[Name, list[Scalar] | None]  # each one's categories, or None if it is numeric


class RootSplit(NamedTuple):
    """A way to begin the tree, with the Normal posterior of the best objective found under it."""

    feature: Name | None  # None for a lone leaf
    question: str
    is_served: bool
    mean: float
    std: float


class Engine:
    """A streaming learner. A bad row or an interrupt leaves it whole. It is not thread-safe."""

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
        cls, X: Any, labels: Any, classes: Sequence[Any] | None, weights: Any, **parameters: Any
    ) -> tuple[Self, Frontier]:
        """The default learner, fitted to a whole frame; and the best tree found of each size.

        `labels` has each row's position in `classes` or, if that is None, its target.
        """
        engine = cls.__new__(cls)
        learner, frontier = fit_table(as_frame(X), labels, classes, weights, parameters)
        engine._host(learner)
        return engine, frontier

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

    def learn_rows(
        self, xs: Sequence[Row], ys: Sequence[Any], ws: Sequence[float], vet: Vet
    ) -> None:
        """Learn all the rows or none. `vet` may refuse those with an unseen or unusual value."""
        self._buffer.learn_rows(xs, ys, ws, vet)

    def is_routine(self, xs: Sequence[Row], ys: Sequence[Any]) -> bool:
        """Whether these rows would only be counted: none has a new value, or brings on a search."""
        return self._buffer.is_routine(xs, ys)

    def learn_known(self, columns: Columns) -> int:
        """A quick way for rows that hold nothing new. It returns how many it has learnt."""
        return self._buffer.learn_known(columns)

    def learn_rest(self, xs: Sequence[Row], ys: Sequence[Any], ws: Sequence[float]) -> None:
        """Those that `learn_known` accepted but left, as the schema was pruned on the way."""
        self._buffer.learn_checked(xs, ys, ws)

    def learn_frame(self, X: Any, y: Any, w: Any = 1.0) -> None:
        self._buffer.learn_frame(X, y, w)

    def refine(self, seconds: float) -> None:
        self._buffer.atomically(self._searcher("refine").refine, seconds)

    def conclude(self, *, with_frontier: bool = False) -> Frontier:
        """Search the rows held as a table. Return the best tree, and those of other sizes."""
        return self._buffer.atomically(conclude, self._searcher("a table's search"), with_frontier)

    def retuned(self, changes: Mapping[str, Any]) -> Self:
        """A copy with the same rows and other parameters, whose tree already obeys them."""
        current = self._searcher("a change of parameters").parameters
        if fixed := [name for name in FIXED if name in changes]:
            raise ValueError(f"{fixed[0]} cannot change once a model exists")
        parameters = dataclasses.replace(current, **changes)
        learner = read_learner(io.BytesIO(self.__getstate__()), parameters)
        retune(cast(OnlineLearner, learner), changes)
        engine = type(self).__new__(type(self))
        engine._host(learner)
        return engine

    def checker(self) -> Checker:
        """Tells whether rows and labels could be learnt one after another, and changes nothing."""
        return Checker(self._learner.schema)

    def listen(self, listener: Listener) -> None:
        """Report each block of rows and each change. Rows still buffered come with `flush`."""
        self._buffer.atomically(setattr, self._learner, "listener", listener)

    def flush(self) -> None:
        self._buffer.flush()

    def predict_one(self, x: Row) -> Any:
        """What `tree` would predict, for far less work."""
        learner = self._learner
        if self._buffer.pending_weight > learner.patience:
            self._buffer.flush()
        return learner.answers[learner.structure.leaf_of(x if type(x) is dict else as_row(x))]

    def predict_proba_one(self, x: Row) -> dict[Any, float]:
        learner = self._learner
        if self._buffer.pending_weight > learner.patience:
            self._buffer.flush()
        leaf = learner.structure.leaf_of(x if type(x) is dict else as_row(x))
        return learner.probabilities[leaf].copy()  # type: ignore[no-any-return]

    @property
    def tree(self) -> Tree:
        return self._flushed().tree()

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
        return dict(self._learner.schema.features())

    @property
    def classes(self) -> Sequence[Scalar]:
        """In the order of their codes."""
        return self._learner.schema.labels

    @property
    def n_seen(self) -> int:
        return self._buffer.n_seen

    @property
    def n_bytes(self) -> int:
        return self._learner.n_bytes

    @property
    def size(self) -> dict[str, int]:
        """The served tree's, in River's words."""
        return self._learner.structure.size(is_empty=not self.n_seen)

    @property
    def summary(self) -> dict[str, Any]:
        learner = self._flushed()
        return {
            **self.size,
            "n_seen": learner.n_seen,
            "n_features": len(learner.schema.columns),
            **({} if self.task == REGRESSION else {"n_classes": len(learner.schema.classes)}),
            **learner.facts(),
            "warnings": list(self.warnings.values()),
        }

    @property
    def warnings(self) -> Warnings:
        return self._inspector.warnings(self._learner)

    def announce_warnings(self, n_new: int) -> None:
        """Hand new warnings to Python's, for a host's caller that has just given so many rows."""
        n_seen, is_table = self.n_seen, n_new > 1 and 2 * n_new >= self.n_seen
        if is_table or n_seen >= self._announcer.next_look:
            self._announcer.look(self.warnings, n_seen, at_once=is_table, stacklevel=3)

    def doubt_zeros(self, X: Any) -> Iterator[str]:
        """Where a frame to be predicted has 0 for what the rows that were learnt left out."""
        if isinstance(learner := self._flushed(), OnlineLearner):
            yield from doubtful_zeros(
                as_frame(X), learner.rows(), learner.structure, learner.schema
            )

    def root_splits(self) -> list[RootSplit]:
        """The search's rivals at the root.

        The default learner has those of its last round, if it had a listener, and saves none.
        """
        rivals, served = self._flushed().rivals(), question(self._learner.structure.nodes[0])
        return [
            RootSplit(split and split.feature, question(split), question(split) == served, *value)
            for split, *value in rivals
        ]

    def _host(self, learner: StreamLearner) -> None:
        self._learner, self._buffer, self._inspector = learner, RowBuffer(learner), Inspector()
        self._announcer = Announcer(learner.n_seen)
        # Bound here, since one more call would show in the time per row.
        self.learn_one = self._buffer.learn_one

    def _searcher(self, wanted: str) -> OnlineLearner:
        if not isinstance(self._learner, OnlineLearner):
            raise ValueError(f"the {self.learner} learner does not offer {wanted}")
        self._inspector = Inspector()  # The tree may change though no row is learnt.
        return self._learner

    def _flushed(self) -> StreamLearner:
        self._buffer.flush()
        return self._learner


def learner_for(learner: str, task: object) -> str:
    """The name in `LEARNERS` of a learner as users name it, given its task."""
    if task not in (CLASSIFICATION, REGRESSION):
        raise ValueError(f"task must be {CLASSIFICATION!r} or {REGRESSION!r}, not {task!r}")
    if task == REGRESSION and learner != DEFAULT_LEARNER:
        raise ValueError(f"the {learner} learner does not offer regression")
    return REGRESSOR if task == REGRESSION else learner


def open_tree(path: Path) -> tuple[Tree, Features, Notes]:
    """The tree in any saved model or in a tree's JSON; the features that it tests; its notes."""
    with path.open("rb") as file:
        if file.read(2) != b"PK":  # A saved model is a zip file.
            try:
                tree = Tree.from_dict(path.read_bytes())
            except ValueError as error:
                raise ModelFileError(f"the file is not a saved model, and {error}") from None
            return tree, tree._flat.structure.features, {}
        if fitted.holds_tree(file):
            tree, schema = fitted.read_tree(file)
        else:
            learner = read_learner(file)
            tree, schema = learner.tree(), learner.schema
    known = dict(schema.features())
    return tree, {name: known[name] for name in tree._flat.structure.features}, schema.notes


def decide(tree: Tree, x: Row) -> dict[str, Any]:
    """A row's `prediction` and `path`, with `classes` and `proba`, or `std` and `n_rows`."""
    flat, x = tree._flat, clean_row(flatten(as_row(x)))
    leaf, doubts = flat.structure.leaf_of(x, False), flat.structure.doubts
    path = steps_to(flat.structure, leaf, x)
    found = (doubts.about(step.feature, x.get(step.feature), x) for step in path)
    warnings = list(dict.fromkeys(filter(None, found)))
    doubt: dict[str, Any]
    if flat.estimates:
        doubt = {"std": flat.estimates.stds.item(leaf), "n_rows": int(flat.row_counts.item(leaf))}
    else:
        doubt = {"classes": list(flat.classes), "proba": flat.proba(leaf)}
    return {
        "prediction": flat.prediction(leaf),
        **doubt,
        "path": [step._asdict() for step in path],
        **({"warnings": warnings} if warnings else {}),
    }


def predict_rows(tree: Tree, xs: Sequence[Row]) -> list[tuple[Any, list[float]]]:
    """Each row's prediction and any probabilities, with no warnings. A refused row has neither."""
    flat = tree._flat
    answers = Memo(lambda leaf: (flat.prediction(leaf), [] if flat.estimates else flat.proba(leaf)))

    def answer(x: Row) -> tuple[Any, list[float]]:
        try:
            return answers[flat.structure.leaf_of(x, False)]  # type: ignore[no-any-return]
        except InvalidRowError:
            return None, []

    return list(map(answer, xs))


def tested_features(tree: Tree) -> list[Name]:
    return list(tree._flat.structure.features)


def compare(old: Tree, new: Tree) -> dict[str, Any]:
    return diff.compare(old._flat, new._flat)


def class_position(tree: Tree, label: object) -> int:
    """A label's place in `classes`, or a `ValueError` that lists them."""
    return tree._flat.code_of(label)


def fit_to_own_rows(tree: Tree) -> tuple[float, float, list[Name]]:
    """Its accuracy and log loss, or its R² and RMSE, on the rows it counts; and what it tests."""
    flat = tree._flat
    shares = flat.leaf_counts / flat.leaf_counts.sum()
    if flat.estimates:
        predictions, means, stds = flat.estimates
        rmse = float(np.sqrt(shares[:, 0] @ (stds**2 + (predictions - means) ** 2)))
        return 1 - (rmse / stds.item(0)) ** 2 if stds[0] else 0.0, rmse, [*flat.structure.features]
    accuracy = np.take_along_axis(shares, flat.codes[:, None], axis=1).sum()
    log_loss = 0.0 - xlogy(shares, flat.probabilities).sum()
    return float(accuracy), float(log_loss), list(flat.structure.features)


def outline(tree: Tree, previous: Tree | None) -> tuple[Outline, dict[int, str]]:
    """A tree in the words of the exports and, by node, how it differs from the version before."""
    old = previous._flat if previous else None
    return to_outline(tree._flat), dict(diff.differences(old, tree._flat))


def compile_kernels() -> None:
    """Learn short streams that call every kernel, so that no later call waits for the compiler."""
    for learner in LEARNERS:
        engine = Engine(learner, seed=0)
        for row in range(512):
            value = row * 0.618 % 1
            x = {"value": value, "kind": row % 3 == 0}
            engine.learn_one(x, int((value > 0.5) == (row < 256)), 1.0)
        engine.__setstate__(engine.__getstate__())
        engine.learn_one({"value": 0.5}, 1, 1.0)
        engine.tree.to_dict()
        engine.root_splits()
    # A narrow band of a rare class is a hot spot, and so many shops must be grouped.
    engine = Engine(objective="log_loss", max_leaves=2, seed=0)
    for row in range(512):
        value = row * 0.618 % 1
        engine.learn_one({"value": value, "shop": str(row % 64)}, 0.5 < value < 0.54, 1.0)
    engine.root_splits()
    if isinstance(default := engine._flushed(), OnlineLearner):
        default.grower.may_have_changed(default.rows(), 8)
        predictor = default.grower.served.predictor
        find_leaves_by_column(predictor, np.zeros((2, 1)), np.zeros(1, np.int32))
