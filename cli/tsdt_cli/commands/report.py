"""What `tsdt learn` says of a model: its size, its scores beside their baselines, its warnings."""

from typing import Any

from tsdt_cli.commands.terminal import warn
from tsdt_stream import Tree
from tsdt_stream._data.spelling import amount, spell
from tsdt_stream._engine import Engine
from tsdt_stream._metrics.in_sample import fit_to_own_rows
from tsdt_stream._metrics.scoreboard import Scores
from tsdt_stream._tree.document import REGRESSION

_MOST_CLASSES = 10
_TITLES = {"roc_auc": "ROC AUC", "average_precision": "average precision", "log_loss": "log loss"}


def describe_size(tree: Tree) -> str:
    leaves = f"{tree.n_leaves:,} {'leaf' if tree.n_leaves == 1 else 'leaves'}"
    return f"{leaves} from {tree.n_seen:,} rows."


def verdict(model: Engine, scores: Scores | None) -> str:
    if scores is None:
        return describe_size(model.tree)
    if model.task == REGRESSION:
        return describe_size(model.tree) + (f"\n\n{_error_table(scores)}" if scores["n"] else "")
    accuracy = model.tree.to_dict()["accuracy"]
    headline = (
        f"{describe_size(model.tree)} Accuracy on new rows: {accuracy['mean']:.1%} "
        f"± {200 * accuracy['std']:.1f}."
    )
    return f"{headline}\n\n{_score_table(model, scores)}" if scores["n"] else headline


def _error_table(scores: Any) -> str:
    cells = [("While learning, on unseen rows", "tree", "running mean")]
    for title, name in (("MAE", "mae"), ("RMSE", "rmse")):
        own, baseline = scores[name], scores[f"{name}_baseline"]
        cells.append((title, amount(own, own), amount(baseline, baseline)))
    if scores["r2"] is not None:
        cells.append(("R²", f"{scores['r2']:z.3f}", f"{scores['r2_baseline']:z.3f}"))
    return _aligned(cells)


def _score_table(model: Engine, scores: Any) -> str:
    rows = [("accuracy", scores["accuracy"], scores["majority_baseline"])]
    rows += [(title, scores[name], scores[f"{name}_baseline"]) for name, title in _TITLES.items()]
    shares = scores["precision_baseline"]
    for code in sorted(range(len(shares)), key=shares.__getitem__)[-_MOST_CLASSES:]:
        for name in ("precision", "recall"):
            title = f"{name} of {spell(model.classes[code])[:40]}"
            rows.append((title, scores[name][code], scores[f"{name}_baseline"][code]))
    cells = [("While learning, on unseen rows", "tree", "baseline")]
    cells += [(t, *("-" if n is None else f"{n:.3f}" for n in numbers)) for t, *numbers in rows]  # type: ignore[misc]
    return _aligned(cells)


def _aligned(cells: list[tuple[str, str, str]]) -> str:
    first, second, third = (max(6, *map(len, column)) for column in zip(*cells, strict=True))
    return "\n".join(f"{a:{first}}  {b:>{second}}  {c:>{third}}" for a, b, c in cells)


def frontier_table(trees: dict[int, Tree]) -> str:
    is_regression = trees[max(trees)].task == REGRESSION
    titles = f"{'R²':>8}  {'RMSE':>8}" if is_regression else "accuracy  log loss"
    lines = ["On the rows that chose them", f"leaves  {titles}  features"]
    for n_leaves, tree in trees.items():
        (fit, loss), names = fit_to_own_rows(tree._flat), tree._flat.structure.features
        lost = amount(loss, loss) if is_regression else f"{loss:.3f}"
        features = ", ".join(map(spell, names))
        lines.append(f"{n_leaves:6}  {fit:z8.3f}  {lost:>8}  {features}".rstrip())
    return "\n".join(lines)


def print_warnings(model: Engine) -> None:
    summary = model.summary
    n_held, n_wanted = summary["n_rows_held"], model.parameters.get("window_size", 0)
    if summary["n_drifts"] and n_held < min(summary["n_seen"], n_wanted):
        warn(
            f"the rows changed on the way, so the tree is for the last {n_held:,}; "
            "if their order means nothing, pass --shuffle"
        )
    for warning in summary["warnings"]:
        warn(warning)
