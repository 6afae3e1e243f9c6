"""Every text form of a tree, by name."""

from collections.abc import Callable
from typing import Literal

from tsdt_stream._exports.dot import to_graph
from tsdt_stream._exports.python import to_python
from tsdt_stream._exports.rules import to_rules
from tsdt_stream._exports.sql import to_sql
from tsdt_stream._exports.svg import to_svg
from tsdt_stream._exports.text import to_text
from tsdt_stream._tree.tree import Tree

Format = Literal["text", "rules", "dot", "svg", "sql", "python"]

_WRITERS: dict[Format, Callable[[Tree], str]] = {
    "text": to_text,
    "rules": to_rules,
    "dot": lambda tree: to_graph(tree).source.rstrip(),
    "svg": to_svg,
    "sql": to_sql,
    "python": to_python,
}


def export(tree: Tree, format: Format) -> str:
    if format not in _WRITERS:
        raise ValueError(f"format must be one of {', '.join(_WRITERS)}, not {format!r}")
    return _WRITERS[format](tree) + "\n"
