"""Every text form of a tree, by name."""

from collections.abc import Callable

from tsdt_stream._tree.exports.dot import to_graph
from tsdt_stream._tree.exports.python import to_python
from tsdt_stream._tree.exports.rules import to_rules
from tsdt_stream._tree.exports.sql import to_sql
from tsdt_stream._tree.exports.svg import to_svg
from tsdt_stream._tree.exports.text import to_text
from tsdt_stream._tree.flat import FlatTree

# The service and the command offer whatever is listed here.
WRITERS: dict[str, Callable[[FlatTree], str]] = {
    "text": to_text,
    "rules": to_rules,
    "dot": lambda tree: to_graph(tree).source.rstrip(),
    "svg": to_svg,
    "sql": to_sql,
    "python": to_python,
}


def export(tree: FlatTree, format: str) -> str:
    if format not in WRITERS:
        raise ValueError(f"format must be one of {', '.join(WRITERS)}, not {format!r}")
    return WRITERS[format](tree) + "\n"
