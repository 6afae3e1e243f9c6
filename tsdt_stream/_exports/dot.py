"""The tree as a Graphviz graph."""

import graphviz

from tsdt_stream._exports.wording import edge_label, spell, verdict
from tsdt_stream._tree.tree import Tree


def to_graph(tree: Tree, max_depth: int | None = None) -> graphviz.Digraph:
    shape = tree.shape
    font = {"fontname": "sans-serif", "fontsize": "11"}
    graph = graphviz.Digraph(node_attr={"shape": "box", "style": "rounded", **font}, edge_attr=font)
    for node, split in enumerate(shape.nodes):
        if max_depth is not None and len(shape.path_to(node)) > max_depth + 1:
            break
        label = verdict(tree, node) if split is None else spell(split.feature)
        graph.node(str(node), graphviz.escape(label))
        if node in shape.parents:
            above = shape.splits[shape.parents[node]]
            label = edge_label(above, node - above.first_child)
            graph.edge(str(shape.parents[node]), str(node), graphviz.escape(label))
    return graph
