"""A report as plain text."""

from collections.abc import Iterator
from textwrap import fill

from tsdt_stream._tree.report.figures import Figures
from tsdt_stream._tree.report.sections import Section, headline, sections

_WIDTH = 100


def to_text(figures: Figures) -> str:
    return "\n\n".join([headline(figures), *("\n".join(_lines(s)) for s in sections(figures))])


def _lines(section: Section) -> Iterator[str]:
    yield f"{section.title}\n{'─' * len(section.title)}"
    yield fill(section.note, _WIDTH)
    table = [section.header, *section.rows]
    order = list(range(len(section.header)))
    if section.key == "rules":  # Conditions are long, so they come last, and push nothing aside.
        order.append(order.pop(1))
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        cells = (
            row[at].ljust(widths[at]) if at in section.words else row[at].rjust(widths[at])
            for at in order
            if widths[at]
        )
        yield "  ".join(cells).rstrip()
