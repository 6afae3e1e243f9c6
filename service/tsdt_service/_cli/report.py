"""What `tsdt learn` says of a model: its size, its scores beside their baselines, its warnings."""

from typing import Any

from tsdt_service._cli.terminal import warn
from tsdt_service._messages import Scores
from tsdt_stream import Tree
from tsdt_stream._engine import Engine, fit_to_own_rows, spell

_MOST_CLASSES = 10
_TITLES = {"roc_auc": "ROC AUC", "average_precision": "average precision", "log_loss": "log loss"}


def describe_size(tree: Tree) -> str:
    leaves = f"{tree.n_leaves:,} {'leaf' if tree.n_leaves == 1 else 'leaves'}"
    return f"{leaves} from {tree.n_seen:,} rows."


def verdict(model: Engine, scores: Scores | None) -> str:
    if scores is None:
        return describe_size(model.tree)
    accuracy = model.tree.to_dict()["accuracy"]
    headline = (
        f"{describe_size(model.tree)} Accuracy on new rows: {accuracy['mean']:.1%} "
        f"± {200 * accuracy['std']:.1f}."
    )
    return f"{headline}\n\n{_score_table(model, scores)}" if scores["n"] else headline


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
    width = max(len(title) for title, _, _ in cells)
    return "\n".join(f"{title:{width}}  {own:>6}  {baseline:>8}" for title, own, baseline in cells)


def frontier_table(trees: dict[int, Tree]) -> str:
    lines = ["On the rows that chose them", "leaves  accuracy  log loss  features"]
    for n_leaves, tree in trees.items():
        accuracy, log_loss, names = fit_to_own_rows(tree)
        features = ", ".join(map(spell, names))
        lines.append(f"{n_leaves:6}  {accuracy:8.3f}  {log_loss:8.3f}  {features}".rstrip())
    return "\n".join(lines)


def print_warnings(model: Engine) -> None:
    summary, window = model.summary, model.parameters.get("window_size", 0)
    n_held = summary["n_rows_held"]
    if n_held < min(summary["n_seen"], window) and "max_size" not in summary["limits_met"]:
        warn(
            f"the rows changed on the way, so the tree is for the last {n_held:,}; "
            "if their order means nothing, pass --shuffle"
        )
    for warning in summary["warnings"]:
        warn(warning)
