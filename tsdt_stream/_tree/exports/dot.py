"""The tree as a Graphviz graph."""

from collections.abc import Callable
from functools import partial
from typing import Any

import graphviz

from tsdt_stream._data.spelling import spell
from tsdt_stream._tree.exports.svg import to_svg
from tsdt_stream._tree.exports.wording import edge_label, verdict
from tsdt_stream._tree.flat import FlatTree


class _Drawing(graphviz.Digraph):  # type: ignore[misc]
    """A graph that a notebook can show even where Graphviz's programs are not installed."""

    fallback_svg: Callable[[], str] = str

    def _repr_image_svg_xml(self) -> Any:
        try:
            return super()._repr_image_svg_xml()
        except graphviz.ExecutableNotFound:
            return self.fallback_svg()


def to_graph(tree: FlatTree, max_depth: int | None = None) -> graphviz.Digraph:
    structure = tree.structure
    font = {"fontname": "sans-serif", "fontsize": "11"}
    graph = _Drawing(node_attr={"shape": "box", "style": "rounded", **font}, edge_attr=font)
    graph.fallback_svg = partial(to_svg, tree, max_depth)
    for node, split in enumerate(structure.nodes):
        if max_depth is not None and len(structure.path_to(node)) > max_depth + 1:
            break
        label = verdict(tree, node) if split is None else spell(split.feature)
        graph.node(str(node), _escape(label))
        if node in structure.parents:
            label = edge_label(*structure.edge_into(node))
            graph.edge(str(structure.parents[node]), str(node), _escape(label))
    return graph


def _escape(label: str) -> Any:
    return graphviz.escape(label.replace("&", "&amp;"))  # Graphviz reads entities in any label
