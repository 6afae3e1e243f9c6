"""The ways to look at a tree, shared by `Tree` and the models that serve one."""

from typing import TYPE_CHECKING, Any, Protocol

import graphviz

from tsdt_stream._data.scalars import Row, as_row
from tsdt_stream._tree.document import write_document
from tsdt_stream._tree.exports.dot import to_graph
from tsdt_stream._tree.exports.formats import export, to_onnx
from tsdt_stream._tree.exports.table import to_dataframe
from tsdt_stream._tree.exports.text import explain
from tsdt_stream._tree.flat import FlatTree

if TYPE_CHECKING:
    import onnx


class _HoldsTree(Protocol):
    _flat: FlatTree


class TreeViews:
    __slots__ = ()

    def to_dict(self) -> dict[str, Any]:
        """The tree, ready for `json.dumps`."""
        return write_document(self._viewed()._flat)

    def debug_one(self, x: Row) -> str:
        """The tests that a row passes, and what its leaf predicts."""
        return explain(self._viewed()._flat, as_row(x))

    def export(
        self, format: str = "text", *, dialect: str | None = None, proba_of: Any = None
    ) -> str:
        """The tree as "text", "rules", "dot", "svg", "sql" or "python".

        `dialect` is the SQL's database: "postgres", "mysql", "sqlite", "duckdb" or "spark".
        With a class as `proba_of`, the SQL or the Python gives that class's probability.
        """
        return export(self._viewed()._flat, format, dialect=dialect, proba_of=proba_of)

    def to_onnx(self) -> "onnx.ModelProto":
        """The tree as an ONNX model, with an input for each tested feature. It needs the extra."""
        return to_onnx(self._viewed()._flat)

    def draw(self, max_depth: int | None = None) -> graphviz.Digraph:
        """The tree as a Graphviz graph, down to `max_depth` tests if given."""
        return to_graph(self._viewed()._flat, max_depth)

    def to_dataframe(self) -> Any:
        """The tree as a pandas frame, with a row for each node."""
        return to_dataframe(self._viewed()._flat)

    def _repr_html_(self) -> str:
        return self.export("svg")

    def _viewed(self) -> _HoldsTree:
        raise NotImplementedError
