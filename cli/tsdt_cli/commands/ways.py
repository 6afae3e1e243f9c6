"""The three ways to learn a file: as a table, as a stream, and as a backtest."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from reprlib import repr as show
from typing import Any, NamedTuple

import pyarrow as pa

from tsdt_cli.commands import backtest
from tsdt_cli.commands.sampling import Gathered, gather
from tsdt_cli.commands.terminal import progress_bar, warn
from tsdt_cli.files.examples import Examples, LabelledRows, Roles
from tsdt_cli.files.kinds import feature_kinds, kind_of_values
from tsdt_cli.files.layout import Layout
from tsdt_cli.files.order import SORTED, LabelOrder
from tsdt_cli.files.table import Table, open_table
from tsdt_stream import InvalidRowError, Tree
from tsdt_stream._data.columns import as_list
from tsdt_stream._data.frames import read_batch
from tsdt_stream._data.times import PARTS
from tsdt_stream._engine import DEFAULT_LEARNER, REGRESSOR, Engine
from tsdt_stream._metrics.recorder import Recorder
from tsdt_stream._metrics.scoreboard import board_for
from tsdt_stream._scores.classes import Scores
from tsdt_stream._tree.document import REGRESSION

_MADE_AS = "learnt_as"  # the key, in a model's notes, of its `Way`


class Way(NamedTuple):
    """How a file is learnt: as a table, or as a stream in its own order or that of a time."""

    is_stream: bool = False
    time: str | None = None
    known_at: str | None = None


class Learnt(NamedTuple):
    model: Engine
    frontier: dict[int, Tree]
    scores: Scores | None
    way: Way


def way_of(model: Engine) -> Way:
    """A model that the command did not make as a table has been a stream."""
    made = model.notes.get(_MADE_AS)
    return Way(*made) if made else Way(is_stream=model.n_seen > 0)


def learn_file(
    model: Engine, layout: Layout, roles: Roles, way: Way, seed: int, *, with_frontier: bool
) -> Learnt:
    is_new, is_default = not model.n_seen, model.learner in (DEFAULT_LEARNER, REGRESSOR)
    kinds = {} if is_new else feature_kinds(model.features)
    known = {name: kind for name, kind in kinds.items() if isinstance(name, str)}
    is_regression = model.task == REGRESSION
    with open_table(replace(layout, remembered=model.notes), roles.label, warn) as table:
        if table.find(roles.label) in map(table.match, known):
            raise ValueError(f"{show(roles.label)} is a feature of the saved model, not its label")
        if model.classes:
            known[roles.label] = kind_of_values(model.classes)
        model = _spelt_as_in(table, roles, model) if is_new else model
        excluded = _excluded_columns(table, model)
        roles = roles._replace(
            ignore=[*roles.ignore, *excluded],
            is_regression=is_regression,
            time=way.time,
            known_at=way.known_at,
            times=(model.parameters.get("time_attributes") or ()) if is_new else (),
            reads_times=is_default,
        )
        examples = Examples(table, roles, warn, known)
        examples.advise(is_regression=is_regression)
        model = _with_categories(model, examples.numbers_as_categories, is_new=is_new)
        model.notes = {**model.notes, **table.rules, _MADE_AS: list(way)}
        is_streamed = (way.is_stream and not way.time) or not is_default
        with progress_bar(
            "Learning" if is_streamed else "Reading", table.queries.count_rows
        ) as advance:
            order = None if way.is_stream or is_default else seed
            batches = _counted(examples.batches(order), set(excluded.values()), advance)
            if is_streamed:
                scores = _stream(model, batches)
            else:
                file = gather(batches, seed, is_regression=is_regression)
    if not (way.is_stream or is_streamed):
        return Learnt(*_as_table(model, file, with_frontier), way)
    if way.time:
        model, scores = _in_time_order(model, file, way, seed)
    frontier = model.conclude(with_frontier=with_frontier) if is_default or with_frontier else {}
    return Learnt(model, frontier, scores, way._replace(is_stream=way.is_stream or not is_default))


def _counted(
    batches: Iterator[LabelledRows], excluded: Collection[str], advance: Callable[[int], None]
) -> Iterator[LabelledRows]:
    n_read = 0
    for batch in batches:
        X = batch.X
        for name in excluded:  # The model notes only that the column came.
            X = X.append_column(name, pa.nulls(len(X)))
        yield batch._replace(X=X)
        advance(n_read := n_read + len(X))


def _as_table(
    model: Engine, file: Gathered, with_frontier: bool
) -> tuple[Engine, dict[int, Tree], Scores | None]:
    rows, (n_kept, n_rows) = file.rows, (len(file.rows), int(file.sizes.sum()))
    if n_kept < n_rows:
        warn(
            f"the file is too large to search whole, so {n_kept:,} of its {n_rows:,} rows were "
            "drawn; rare classes are kept whole, and the figures count each row for its share"
        )
    batch = read_batch(file.X, rows["y"], rows["w"], lambda _: True)._replace(y=file.y)
    days = file.days() if "at" in rows.column_names else None
    with progress_bar("Searching", lambda: 100, "%") as advance, _without_position():
        return model.with_table(
            batch,
            file.sizes,
            days,
            lambda done: advance(int(100 * done)),
            with_frontier=with_frontier,
        )


def _stream(model: Engine, batches: Iterator[LabelledRows]) -> Scores | None:
    """The scores while learning. A sorted file has none, as they would be false."""
    recorder, order = Recorder(board_for(model.task)()), LabelOrder()
    model.listen(recorder)
    for X, y, w, *_ in batches:
        with _without_position():
            model.learn_frame(X, y, w)
        if model.task != REGRESSION:  # A regressor warns of sorted targets itself.
            order.add(y)
        recorder.take_changes()
        scores = recorder.scoreboard(len(model.classes))
    if order.is_sorted:
        warn(SORTED)
    return None if order.is_sorted or "sorted" in model.warnings else scores.board.overall_scores()


def _in_time_order(
    model: Engine, file: Gathered, way: Way, seed: int
) -> tuple[Engine, Scores | None]:
    if file.sizes.max() > 1:
        raise ValueError(
            f"the file has {file.sizes.sum():,} rows, and only {len(file.rows):,} of this width "
            "can be replayed at once; part it by time, and go on with --resume"
        )
    file = backtest.in_time_order(file, seed, warn)
    if not way.known_at:
        return model, _stream(
            model, iter([LabelledRows(file.X, as_list(file.y), file.rows["w"], None)])
        )
    timeline = backtest.timeline_of(file)
    if model.parameters["label_delay"] is None or model.n_seen:
        model = model.retuned({"label_delay": timeline.delay})
    with progress_bar("Replaying", lambda: len(file.rows)) as advance, _without_position():
        return model, backtest.replay(model, timeline, advance)


@contextmanager
def _without_position() -> Iterator[None]:
    """A row's place in a batch is not its line in the file."""
    try:
        yield
    except InvalidRowError as error:
        raise ValueError(error.cause) from None


def _spelt_as_in(table: Table, roles: Roles, model: Engine) -> Engine:
    """A new model whose constraints name columns as the file does. An unknown one is refused."""
    parameters = model.parameters
    targets = {table.find(name) for name in (roles.label, roles.weight) if name}

    def find(name: str, unused: Collection[str]) -> str:
        outer, _, part = str(name).rpartition(".")
        if part in PARTS and table.match(outer) and not table.match(str(name)):
            return f"{find(outer, unused)}.{part}"
        if (spelled := table.find(str(name))) in unused:
            raise ValueError(f"a constraint names {show(name)}, which is not used as a feature")
        return spelled

    if monotone := parameters.get("monotone"):
        unused = targets.union(*map(table.find_all, roles.ignore))
        parameters["monotone"] = {find(name, unused): sign for name, sign in monotone.items()}
    if excluded := parameters.get("exclude"):
        parts = [name for name in excluded if str(name).rpartition(".")[2] in PARTS]
        whole = (
            each for name in excluded if name not in parts for each in table.find_all(str(name))
        )
        parameters["exclude"] = [find(name, targets) for name in (*whole, *parts)]
    if times := parameters.get("time_attributes"):
        parameters["time_attributes"] = [find(name, targets) for name in times]
    if fixed := parameters.get("fixed_splits"):
        unused = targets.union(*map(table.find_all, roles.ignore))
        parameters["fixed_splits"] = _renamed(fixed, lambda name: find(name, unused))
    return Engine(model.learner, **parameters)


def _renamed(tests: Any, rename: Callable[[str], str]) -> Any:
    """Part of a tree's JSON, with other names for its features."""
    if isinstance(tests, dict):
        return {k: rename(v) if k == "feature" else _renamed(v, rename) for k, v in tests.items()}
    return [_renamed(part, rename) for part in tests] if isinstance(tests, list) else tests


def _excluded_columns(table: Table, model: Engine) -> dict[str, str]:
    """The model's name for each excluded column, by the file's name."""
    excluded = model.parameters.get("exclude") or ()
    names = (name for name in excluded if isinstance(name, str))
    return {column: name for name in names if (column := table.match(name))}


def _with_categories(model: Engine, names: set[str], *, is_new: bool) -> Engine:
    if is_new:
        return Engine(model.learner, **model.parameters | {"nominal_attributes": names or None})
    categorical = [name for name, known in model.features.items() if known is not None]
    if late := names.difference(model.parameters["nominal_attributes"] or (), categorical):
        raise ValueError(f"{show(min(late))} cannot become categorical in a saved model")
    return model
