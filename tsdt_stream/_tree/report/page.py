"""A report as HTML that loads nothing. Users' words are only ever the text of elements."""

from importlib.resources import files
from xml.etree.ElementTree import Element, SubElement, tostring

from tsdt_stream._tree.exports.svg import draw_svg
from tsdt_stream._tree.flat import FlatTree
from tsdt_stream._tree.report.figures import Figures
from tsdt_stream._tree.report.plots import PLOTS
from tsdt_stream._tree.report.sections import Section, headline, sections

_TITLE = "A decision tree, evaluated"
_MOST_DRAWN = 100  # leaves


def to_page(tree: FlatTree, figures: Figures) -> str:
    return (
        f'<!doctype html>\n<html lang="en"><meta charset="utf-8"><title>{_TITLE}</title>'
        f'<meta name="viewport" content="width=device-width"><link rel="icon" href="data:,">'
        f"{to_fragment(tree, figures)}</html>\n"
    )


def to_fragment(tree: FlatTree, figures: Figures) -> str:
    """Its style reaches nothing outside it, so it can stand in a notebook."""
    report = Element("div", {"class": "tsdt-report tex2jax_ignore mathjax_ignore"})
    style = files(__package__).joinpath("page.css").read_text("utf-8")
    for tag, text in (("style", style), ("h1", _TITLE), ("p", headline(figures))):
        SubElement(report, tag).text = text
    for section in sections(figures):
        part = _part(report, section.key, section.title)
        SubElement(part, "p", {"class": "note"}).text = section.note
        body = SubElement(part, "div", {"class": "beside"})
        body.extend(PLOTS[section.key](figures) if section.key in PLOTS else ())
        body.append(_table(section))
    if len(tree.structure.leaves) <= _MOST_DRAWN:
        _part(report, "tree", "The tree").append(draw_svg(tree))
    return tostring(report, "unicode", "html")


def _part(report: Element, key: str, title: str) -> Element:
    part = SubElement(report, "section", {"class": key})
    SubElement(part, "h2").text = title
    return part


def _table(section: Section) -> Element:
    table = Element("table")
    head, body = SubElement(table, "thead"), SubElement(table, "tbody")
    for place, cells in enumerate([section.header, *section.rows], -1):
        is_marked = place >= 0 and section.marked and section.marked[place]
        row = SubElement(
            body if place >= 0 else head, "tr", {"class": "marked"} if is_marked else {}
        )
        for at, cell in enumerate(cells):
            kind = {"class": "words"} if at in section.words else {}
            SubElement(row, "td" if place >= 0 else "th", kind).text = cell
    return table
