"""A report's plots, as SVG. They take their colours from the page."""

from collections.abc import Callable, Iterator, Sequence
from xml.etree.ElementTree import Element

from tsdt_stream._data.spelling import spell
from tsdt_stream._tree.exports.svg import add, attributes
from tsdt_stream._tree.report.figures import Figures
from tsdt_stream._tree.report.sections import Form, outcome_form

_SIZE, _LEFT, _BELOW, _EDGE = 250, 76, 44, 14  # in pixels


class _Plot:
    """A square with one range on both axes, and its diagonal."""

    def __init__(
        self, title: str, axes: tuple[str, str], span: Sequence[float], form: Form
    ) -> None:
        self._low, self._high = min(span), max(*span, min(span) + 1e-9 * (1 + abs(min(span))))
        width, height = _LEFT + _SIZE + 2 * _EDGE, _EDGE + _SIZE + _BELOW
        self.svg = svg = Element("svg", attributes(role="img", viewBox=f"0 0 {width} {height}"))
        svg.attrib |= attributes(width=width, height=height)
        add(svg, "title").text = title
        for tick in (self._low + (self._high - self._low) * step / 4 for step in range(5)):
            self.line("grid", (tick, self._low), (tick, self._high))
            self.line("grid", (self._low, tick), (self._high, tick))
            x, y = self._place(tick, tick)
            add(svg, "text", x=_LEFT - 6, y=y + 4, text_anchor="end").text = form(tick)
            add(svg, "text", x=x, y=_EDGE + _SIZE + 16, text_anchor="middle").text = form(tick)
        self.line("diagonal", (self._low, self._low), (self._high, self._high))
        add(svg, "text", x=_LEFT + _SIZE / 2, y=height - 6, text_anchor="middle").text = axes[0]
        turned = f"translate(12 {_EDGE + _SIZE / 2}) rotate(-90)"
        add(svg, "text", transform=turned, text_anchor="middle").text = axes[1]

    def line(self, kind: str, *points: Sequence[float]) -> None:
        places = " ".join("{:.1f},{:.1f}".format(*self._place(*point)) for point in points)
        add(self.svg, "polyline", points=places).set("class", kind)

    def dot(
        self, kind: str, x: float, y: float, interval: Sequence[float] | None, tip: str
    ) -> None:
        if interval:
            self.line(f"whisker {kind}", *((x, end) for end in interval))
        left, top = self._place(x, y)
        dot = add(self.svg, "circle", cx=left, cy=top, r=3.5)
        dot.set("class", kind)
        add(dot, "title").text = tip
        if kind == "marked":
            add(self.svg, "text", x=left + 6, y=top + 4).text = tip.rpartition(" ")[2]

    def _place(self, x: float, y: float) -> tuple[float, float]:
        right, up = (min(max((v - self._low) / (self._high - self._low), 0), 1) for v in (x, y))
        return _LEFT + _SIZE * right, _EDGE + _SIZE * (1 - up)


def _against(
    title: str, axes: tuple[str, str], points: list[tuple[float, Figures, str]], figures: Figures
) -> Iterator[Element]:
    """Each point's outcome, with its interval, above what was expected of it."""
    if not points:
        return
    span = [value for x, own, _ in points for value in (x, own["outcome"])]
    margin = (max(span) - min(span)) / 10
    span, form = [min(span) - margin, max(span) + margin], outcome_form(figures)
    if "classes" in figures:
        top = next(top for top in (0.004, 0.02, 0.04, 0.1, 0.2, 0.4, 1) if min(span[1], 1) <= top)
        span, form = [0, top], _percent
    plot = _Plot(title, axes, span, form)
    for x, own, tip in points:
        kind = "marked" if own.get("holds") is False else "dot"
        plot.dot(kind, x, own["outcome"], own["interval"], tip)
    yield plot.svg


def _percent(share: float) -> str:
    return f"{100 * share:g}%"


def _rules(figures: Figures) -> Iterator[Element]:
    rules = (rule for rule in figures["rules"] if rule["then"] and rule["n_rows"])
    points = [(rule["then"]["outcome"], rule, f"rule {rule['rule']}") for rule in rules]
    return _against("Each rule's outcome", ("outcome then", "outcome now"), points, figures)


def _calibration(figures: Figures) -> Iterator[Element]:
    points = [(b["predicted"], b, f"{b['n_rows']:,} rows") for b in figures["calibration"]]
    return _against("Calibration", ("predicted", "seen"), points, figures)


def _review(figures: Figures) -> Iterator[Element]:
    review = figures["review"]
    axes = "rows reviewed, the riskiest first", f"{spell(review['class'])[:30]} caught"
    plot = _Plot("What a review catches", axes, (0, 1), _percent)
    plot.line("curve", (0, 0), *review["curve"])
    for own in review["budgets"]:
        plot.dot("dot", own["share"], own["recall"] or 0, None, f"{own['share']:.0%} reviewed")
    yield plot.svg


PLOTS: dict[str, Callable[[Figures], Iterator[Element]]] = {
    "rules": _rules,
    "calibration": _calibration,
    "review": _review,
}
