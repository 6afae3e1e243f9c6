"""The ways to look at a tree, for the models that serve one."""

from typing import Any

import graphviz

from tsdt_stream._data.scalars import Row
from tsdt_stream._tree.tree import Tree


class TreeViews:
    def to_dict(self) -> dict[str, Any]:
        """The tree, ready for `json.dumps`."""
        return self._viewed().to_dict()

    def export(
        self, format: str = "text", *, dialect: str | None = None, proba_of: Any = None
    ) -> str:
        """The tree as text, rules, a picture or code: see `Tree.export`."""
        return self._viewed().export(format, dialect=dialect, proba_of=proba_of)

    def debug_one(self, x: Row) -> str:
        """The tests that a row passes, and what its leaf predicts."""
        return self._viewed().debug_one(x)

    def draw(self, max_depth: int | None = None) -> graphviz.Digraph:
        """The tree as a Graphviz graph, down to `max_depth` tests if given."""
        return self._viewed().draw(max_depth)

    def to_dataframe(self) -> Any:
        """The tree as a pandas frame, with a row for each node."""
        return self._viewed().to_dataframe()

    def _viewed(self) -> Tree:
        raise NotImplementedError
