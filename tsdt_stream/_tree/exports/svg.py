"""The tree as a picture that needs no other program: left to right, with a line for each leaf."""

from unicodedata import east_asian_width
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from tsdt_stream._data.spelling import spell
from tsdt_stream._tree.estimates import Estimates
from tsdt_stream._tree.exports.wording import legend, marked_condition, verdict
from tsdt_stream._tree.flat import FlatTree

COLOURS = ("#3b82c4", "#e8833a", "#3fa56b", "#c8508c", "#8a6bd1", "#c9a227", "#2aa7ad", "#a56a4a")
_LINE, _BOX, _GAP, _PADDING, _BAR = 40, 30, 32, 8, 4  # in pixels
_LETTER = 7.3  # the width of a monospaced letter, at 12 pixels
_LONGEST = 100  # letters shown of a label; its tooltip has them all

_Box = tuple[float, float, float]  # left, middle height, and width


def to_svg(tree: FlatTree, max_depth: int | None = None) -> str:
    return tostring(draw_svg(tree, max_depth), "unicode")


def draw_svg(tree: FlatTree, max_depth: int | None = None) -> Element:
    structure, total = tree.structure, tree.counts[0].sum() or 1.0
    labels, boxes = _lay_out(tree, len(structure.nodes) if max_depth is None else max_depth)
    notes = legend(tree)
    right = max(*(left + width for left, _, width in boxes.values()), _width("".join(notes)))
    lowest = max(middle for _, middle, _ in boxes.values())
    width, height = right + _PADDING, lowest + _BOX / 2 + _PADDING + _LINE / 2 * len(notes)
    svg = Element("svg", xmlns="http://www.w3.org/2000/svg", role="img")
    svg.attrib |= attributes(width=width, height=height, viewBox=f"0 0 {width:g} {height:g}")
    svg.attrib |= attributes(font_family="monospace", font_size=12, fill="#1c2430")
    add(svg, "title").text = "A decision tree"
    add(svg, "rect", width="100%", height="100%", fill="white")
    for node, (left, middle, _) in boxes.items():
        if node in structure.parents:
            rise = boxes[structure.parents[node]][1] - middle
            path = f"M{left:g},{middle:g}c{-_GAP / 2},0 {-_GAP / 2},{rise:g} {-_GAP},{rise:g}"
            thickness = 1 + 9 * tree.counts[node].sum() / total
            add(svg, "path", d=path, fill="none", stroke="#c3cad4", stroke_width=thickness)
    for node, box in boxes.items():
        _draw_node(svg, tree, node, labels[node], box)
    for note in notes:
        add(svg, "text", x=_PADDING, y=height - _PADDING, fill="#5b6675").text = note
    return svg


def _lay_out(tree: FlatTree, max_depth: int) -> tuple[dict[int, str], dict[int, _Box]]:
    structure, labels, boxes = tree.structure, {}, {}
    n_lines = 0

    def place(node: int, label: str, left: float, depth: int) -> float:
        nonlocal n_lines
        children = structure.children(node) if depth < max_depth else range(0)
        if not children:
            label += f" → {'…' if node in structure.splits else verdict(tree, node)}"
            n_lines += 1
        width, middles = _width(label), []
        for position, child in enumerate(children):
            words = _shortened(marked_condition(structure.splits[node], position))
            middles.append(place(child, words, left + width + _GAP, depth + 1))
        middle = (middles[0] + middles[-1]) / 2 if middles else _LINE * (n_lines - 0.5) + _BAR
        labels[node], boxes[node] = label, (left, middle, width)
        return middle

    place(0, "all rows", _PADDING, 0)
    return labels, boxes


def _draw_node(svg: Element, tree: FlatTree, node: int, words: str, box: _Box) -> None:
    """A box with its label, above a bar of its classes or of its prediction's height."""
    left, middle, width = box
    group = add(svg, "g")
    tip = [marked_condition(*tree.structure.edge_into(node))] if node else []
    if tree.estimates:
        shares = [height_of(tree.estimates, node)]
        tip.append(verdict(tree, node))
    else:
        mix = zip(tree.classes, shares := tree.proba(node), strict=True)
        tip += (f"{spell(label)}: {share:.0%}" for label, share in mix if share)
    add(group, "title").text = "\n".join(tip)
    top = middle - _BOX / 2
    add(group, "rect", x=left, y=top, width=width, height=_BOX, rx=4, fill="#f1f4f8")
    add(group, "text", x=left + _PADDING, y=middle + 2).text = words
    for code, share in enumerate(shares):
        if share:
            bar = {"y": top + _BOX - _BAR, "width": share * width, "height": _BAR}
            add(group, "rect", x=left, **bar, fill=COLOURS[code % len(COLOURS)])
            left += share * width


def height_of(estimates: Estimates, node: int) -> float:
    """Where a regression's node lies between the lowest prediction, at 0, and the highest, at 1."""
    predictions = estimates.predictions
    lowest, span = predictions.min(), np.ptp(predictions)
    return float((predictions[node] - lowest) / span) if span else 1.0


def _shortened(text: str) -> str:
    half = _LONGEST // 2  # both ends matter: the feature, and the threshold or the marks
    return text if len(text) <= _LONGEST else f"{text[:half]}…{text[1 - half :]}"


def _width(text: str) -> float:
    return _LETTER * sum(2 if east_asian_width(c) in "WF" else 1 for c in text) + 2 * _PADDING


def add(parent: Element, tag: str, **values: float | str) -> Element:
    return SubElement(parent, tag, attributes(**values))


def attributes(**values: float | str) -> dict[str, str]:
    return {
        name.replace("_", "-"): value if isinstance(value, str) else f"{round(value, 1):g}"
        for name, value in values.items()
    }
