"""What `Tree.evaluate` gives."""

import copy
from typing import Any

from tsdt_stream._tree.flat import FlatTree
from tsdt_stream._tree.report.figures import Figures
from tsdt_stream._tree.report.page import to_fragment, to_page
from tsdt_stream._tree.report.text import to_text


class Report:
    """How a tree fares on some labelled rows. Print it, or show it in a notebook."""

    def __init__(self, tree: FlatTree, figures: Figures) -> None:
        """Private: reports come from `Tree.evaluate`."""
        self._tree, self._figures = tree, figures

    def to_dict(self) -> dict[str, Any]:
        """All the figures, ready for `json.dumps`."""
        return copy.deepcopy(self._figures)

    def to_html(self) -> str:
        """One page with plots, which needs no other file."""
        return to_page(self._tree, self._figures)

    def __repr__(self) -> str:
        return to_text(self._figures)

    def _repr_html_(self) -> str:
        return to_fragment(self._tree, self._figures)
