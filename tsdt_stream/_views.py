"""The ways to look at a tree, which every model has."""

from typing import Any

import graphviz

from tsdt_stream._encoding.scalars import Row, as_row
from tsdt_stream._exports.dot import to_graph
from tsdt_stream._exports.formats import Format, export
from tsdt_stream._exports.table import to_dataframe
from tsdt_stream._exports.text import explain
from tsdt_stream._tree.tree import Tree


class TreeViews:
    def to_dict(self) -> dict[str, Any]:
        """The tree, ready for `json.dumps`."""
        return self._tree().to_dict()

    def export(self, format: Format = "text") -> str:
        """The tree as "text", "rules", "dot", "svg", "sql" or "python"."""
        return export(self._tree(), format)

    def debug_one(self, x: Row) -> str:
        """The tests that a row passes, and what its leaf predicts."""
        return explain(self._tree(), as_row(x))

    def draw(self, max_depth: int | None = None) -> graphviz.Digraph:
        """The tree as a Graphviz graph, down to `max_depth` tests if given."""
        return to_graph(self._tree(), max_depth)

    def to_dataframe(self) -> Any:
        """The tree as a pandas frame, with a row for each node."""
        return to_dataframe(self._tree())

    def _tree(self) -> Tree:
        raise NotImplementedError
