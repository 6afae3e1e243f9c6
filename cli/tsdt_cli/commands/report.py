"""What `tsdt learn` says of a model: its size, its scores beside their baselines, its warnings."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any

from rich.table import Column, Table
from rich.text import Text

from tsdt_cli.commands.terminal import output, warn
from tsdt_cli.commands.ways import Learnt
from tsdt_stream import Tree
from tsdt_stream._data.spelling import amount, spell
from tsdt_stream._engine import Engine
from tsdt_stream._metrics.in_sample import in_sample_scores
from tsdt_stream._tree.document import REGRESSION

_MOST_CLASSES = 10
_TITLES = {"roc_auc": "ROC AUC", "average_precision": "average precision", "log_loss": "log loss"}


def describe_size(tree: Tree) -> str:
    leaves = f"{tree.n_leaves:,} {'leaf' if tree.n_leaves == 1 else 'leaves'}"
    return f"{leaves} from {tree.n_seen:,} row{'s' * (tree.n_seen != 1)}."


def verdict(learnt: Learnt) -> str:
    model, _, scores, way = learnt
    size = describe_size(model.tree)
    if not (scores and scores["n"]):
        return size
    if way.known_at:
        size += f" Its label_delay is {model.parameters['label_delay']:,} rows."
        heading = "The answers given at the time"
    elif way.is_stream:
        heading = "While learning, on unseen rows"
    else:
        heading = f"The same search, on {scores['n']:,} unseen rows"
    if model.task == REGRESSION:
        if "r2_std" in scores:
            size += f" R² on new rows: {scores['r2']:z.3f} ± {2 * scores['r2_std']:.3f}."
        baseline = "running mean" if way.is_stream else "mean"
        return f"{size}\n\n{_error_table(heading, scores, baseline)}"
    accuracy = model.tree.to_dict()["accuracy"]
    if not way.known_at:
        size += f" Accuracy on new rows: {accuracy['mean']:.1%} ± {200 * accuracy['std']:.1f}."
    scores = scores if way.is_stream else scores | {"accuracy": accuracy["mean"]}
    return f"{size}\n\n{_score_table(heading, scores, scores.get('classes', model.classes))}"


def _error_table(heading: str, scores: Any, baseline_name: str) -> str:
    rows = []
    for title, name in (("MAE", "mae"), ("RMSE", "rmse")):
        error, baseline = scores[name], scores[f"{name}_baseline"]
        rows.append((title, amount(error, error), amount(baseline, baseline)))
    if scores["r2"] is not None:
        rows.append(("R²", f"{scores['r2']:z.3f}", f"{scores['r2_baseline']:z.3f}"))
    return _drawn([Column(heading), *_figures("tree", baseline_name)], rows)


def _score_table(heading: str, scores: Any, classes: Sequence[Any]) -> str:
    rows = [("accuracy", scores["accuracy"], scores["majority_baseline"])]
    rows += [(title, scores[name], scores[f"{name}_baseline"]) for name, title in _TITLES.items()]
    shares = scores["precision_baseline"]
    for code in sorted(range(len(shares)), key=shares.__getitem__)[-_MOST_CLASSES:]:
        for name in ("precision", "recall"):
            title = f"{name} of {spell(classes[code])[:40]}"
            rows.append((title, scores[name][code], scores[f"{name}_baseline"][code]))
    cells = [(t, *("-" if n is None else f"{n:.3f}" for n in numbers)) for t, *numbers in rows]
    return _drawn([Column(heading), *_figures("tree", "baseline")], cells)


def frontier_table(trees: dict[int, Tree]) -> str:
    is_regression, rows = trees[max(trees)].task == REGRESSION, []
    for n_leaves, tree in trees.items():
        (fit, loss), names = in_sample_scores(tree._flat), tree._flat.structure.features
        lost = amount(loss, loss) if is_regression else f"{loss:.3f}"
        rows.append((str(n_leaves), f"{fit:z.3f}", lost, ", ".join(map(spell, names))))
    titles = ("R²", "RMSE") if is_regression else ("accuracy", "log loss")
    columns = [*_figures("leaves"), *_figures(*titles, width=8), Column("features")]
    return f"On the rows that chose them\n{_drawn(columns, rows)}"


def _figures(*titles: str, width: int = 6) -> list[Column]:
    return [Column(title, justify="right", min_width=width) for title in titles]


def _drawn(columns: Iterable[Column], rows: Iterable[Sequence[str]]) -> str:
    """A table as wide as its cells, whatever the terminal's width. No cell is read as markup."""
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(Text, row))
    lines = output.render_lines(table, output.options.update_width(sys.maxsize), pad=False)
    return "\n".join("".join(part.text for part in line).rstrip() for line in lines)


def print_warnings(model: Engine) -> None:
    summary = model.summary
    n_held, n_wanted = summary["n_rows_held"], model.parameters.get("window_size", 0)
    if summary["n_drifts"] and n_held < min(summary["n_seen"], n_wanted):
        warn(
            f"the rows changed on the way, so the tree is for the last {n_held:,}; "
            "if their order means nothing, learn them as a table, with --shuffle"
        )
    for warning in summary["warnings"]:
        warn(warning)
