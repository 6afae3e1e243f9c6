"""A report's figures as tables of words, which its text and its page share."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from tsdt_stream._data.spelling import amount, spell
from tsdt_stream._tree.exports.wording import percent
from tsdt_stream._tree.report.figures import Figures

_MOST_CLASSES, _MOST_CITED = 10, 8
_FEWEST_EXPECTED = 10  # rows. By chance, a rule all but never gets none of so many.
_NONE = "-"
_SCORES = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "macro_f1": "macro F1",
    "roc_auc": "ROC AUC",
    "average_precision": "average precision",
    "log_loss": "log loss",
    "mae": "MAE",
    "rmse": "RMSE",
    "r2": "R²",
}
_BY_CLASS = {
    "answered": "share answered {}",
    "precision": "precision of {}",
    "recall": "recall of {}",
}

Form = Callable[[float], str]


class Section(NamedTuple):
    key: str
    title: str
    note: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    marked: Sequence[bool] = ()  # the rows that need a reader's eye
    words: Sequence[int] = (0,)  # the columns that hold no figures


def headline(figures: Figures) -> str:
    rules, n_rows = figures["rules"], figures["n_rows"]
    failed = [rule["rule"] for rule in rules if rule["holds"] is False]
    words = f"{_count(len(rules), 'rule')} on {_count(n_rows, 'row')}"
    words += ", with their weights. " if figures["is_weighted"] else ". "
    if not any(rule["then"] for rule in rules):
        return words + "The tree was edited, so it has no earlier figures."
    if failed:
        words += f"No longer {'hold' if len(failed) > 1 else 'holds'}: {_cited(failed)}."
    else:
        words += "No rule's outcome has clearly changed."
    expected = [
        rule
        for rule in rules
        if rule["then"] and rule["then"]["share"] * n_rows >= _FEWEST_EXPECTED
    ]
    unmet = [rule["rule"] for rule in expected if not rule["n_rows"]]
    return words + f" No row came to {_cited(unmet)}." * bool(unmet)


def sections(figures: Figures) -> Iterator[Section]:
    form = outcome_form(figures)
    yield _scores(figures)
    yield _rules(figures, form)
    yield _calibration(figures, form)
    if "review" in figures:
        yield _review(figures["review"])
    if figures["groups"]:
        yield _groups(figures)


def outcome_form(figures: Figures) -> Form:
    return percent if "classes" in figures else partial(amount, spread=figures["rmse_baseline"])


def _score_form(figures: Figures, name: str) -> Form:
    return partial(amount, spread=figures[name]) if name in ("mae", "rmse") else "{:z.3f}".format


def _scores(figures: Figures) -> Section:
    rows = []
    for title, name, pick in _named(figures):
        form = _score_form(figures, name)
        baseline = figures.get("majority_baseline" if name == "accuracy" else f"{name}_baseline")
        cells = _cell(pick(figures), form), _span(pick(figures["intervals"]), form)
        rows.append([title, *cells, _cell(baseline and pick({name: baseline}), form)])
    note = "A baseline is the score of answers that ignore the features."
    return Section("scores", "Scores", note, ["", "tree", "95% interval", "baseline"], rows)


def _named(figures: Figures) -> Iterator[tuple[str, str, Callable[[Figures], Any]]]:
    """Each score's title and name, and what picks it from some figures, intervals or gaps."""
    for name, title in _SCORES.items():
        if name in figures:
            yield title, name, partial(_pick, name, None)
    if shares := figures.get("precision_baseline"):
        rarest_first = sorted(range(len(shares)), key=shares.__getitem__)[-_MOST_CLASSES:]
        for code in rarest_first:
            for name, title in _BY_CLASS.items():
                yield (
                    title.format(spell(figures["classes"][code])),
                    name,
                    partial(_pick, name, code),
                )


def _pick(name: str, code: int | None, figures: Figures) -> Any:
    return figures.get(name) if code is None or name not in figures else figures[name][code]


def _rules(figures: Figures, form: Form) -> Section:
    rows, classes = [], {rule.get("class") for rule in figures["rules"]}
    for rule in figures["rules"]:
        then, answer = rule["then"], rule["prediction"]
        rows.append(
            [
                str(rule["rule"]),
                " and ".join(rule["conditions"]) or "any row",
                spell(answer) if "class" in rule else form(answer),
                *([f"{then['n_rows']:,}", form(then["outcome"])] if then else [_NONE] * 2),
                f"{rule['n_rows']:,}",
                _cell(rule["outcome"], form),
                _span(rule["interval"], form),
                {True: "", False: "no longer holds", None: "" if rule["n_rows"] else "no rows"}[
                    rule["holds"]
                ],
            ]
        )
    outcome = "the mean target"
    if "classes" in figures:
        outcome = f"the rate of {spell(*classes) if len(classes) == 1 else 'its own answer'}"
    note = (
        f"A rule's outcome is {outcome}: then, on the rows that the tree was fitted to, and now, "
        "on these. A rule no longer holds if the two differ by more than chance. * also takes "
        "missing values, and † unlisted categories."
    )
    header = "rule", "if", "answer", "rows then", "outcome then", "rows now", "outcome now"
    marked = [rule["holds"] is False for rule in figures["rules"]]
    return Section("rules", "Rules", note, [*header, "95% interval", ""], rows, marked, (1, 2, 8))


def _calibration(figures: Figures, form: Form) -> Section:
    rows = [
        [
            _cited(band["rules"]),
            f"{band['n_rows']:,}",
            *map(form, (band["predicted"], band["outcome"])),
            _span(band["interval"], form),
        ]
        for band in figures["calibration"]
    ]
    note = "The outcome that the tree predicts, beside that which was seen."
    header = "", "rows", "predicted", "seen", "95% interval"
    return Section("calibration", "Calibration", note, header, rows)


def _review(review: Figures) -> Section:
    rows = []
    for budget in review["budgets"]:
        cited = [
            f"{each['rule']}" + f" ({percent(each['taken'])} of it)" * (each["taken"] < 1)
            for each in budget["rules"]
        ]
        caught = _cell(budget["recall"], percent), _span(budget["interval"], percent)
        sizes = f"{budget['share']:.0%}", f"{budget['n_rows']:,}"
        rows.append([*sizes, *caught, percent(min(budget["precision"], 1)), _cited(cited)])
    label = spell(review["class"])
    note = f"The share of all {label} rows that a review of the riskiest would catch."
    header = "reviewed", "rows", "caught", "95% interval", "precision", "filled by"
    return Section("review", f"Reviewing for {label}", note, header, rows, words=(5,))


def _groups(figures: Figures) -> Section:
    rows, marked = [], []
    for title, name, pick in _named(figures):
        form = _score_form(figures, name)
        for at, (value, own) in enumerate(figures["groups"].items()):
            low, high = interval = gap["interval"] if (gap := pick(own["gaps"])) else (0, 0)
            score = _cell(pick(own), form), _span(pick(own["intervals"]), form)
            gaps = (form(gap["gap"]), _span(interval, form)) if gap else (_NONE, _NONE)
            marked.append(low > 0 or high < 0)
            sizes = group_name(value), f"{own['n_rows']:,}"
            rows.append([title * (not at), *sizes, *score, *gaps, "differs" * marked[-1]])
    note = (
        "A gap is a group's score less that of all the other rows. By chance, one interval in "
        "twenty leaves out 0."
    )
    header = "", spell(figures["by"]), "rows", "score", "95% interval", "gap", "95% interval", ""
    return Section("groups", f"By {spell(figures['by'])}", note, header, rows, marked, (0, 1, 7))


def group_name(value: Any) -> str:
    return "(missing)" if value is None else spell(value)


def _cited(rules: Sequence[object]) -> str:
    more = f" and {len(rules) - _MOST_CITED:,} more" * (len(rules) > _MOST_CITED)
    return f"rule{'s' * (len(rules) > 1)} {', '.join(map(str, rules[:_MOST_CITED]))}{more}"


def _cell(figure: float | None, form: Form) -> str:
    return _NONE if figure is None else form(figure)


def _span(interval: Sequence[float] | None, form: Form) -> str:
    return " to ".join(map(form, interval)) if interval else _NONE


def _count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"
