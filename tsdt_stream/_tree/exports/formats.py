"""Every form of a tree, by name."""

from collections.abc import Callable
from inspect import signature
from typing import TYPE_CHECKING, Any

from tsdt_stream._core.errors import require_extra
from tsdt_stream._tree.exports.dot import to_graph
from tsdt_stream._tree.exports.python import to_python
from tsdt_stream._tree.exports.rules import to_rules
from tsdt_stream._tree.exports.svg import to_svg
from tsdt_stream._tree.exports.text import to_text
from tsdt_stream._tree.flat import FlatTree

if TYPE_CHECKING:
    import onnx


def to_onnx(tree: FlatTree) -> "onnx.ModelProto":
    require_extra("the ONNX export", "onnx", "onnx")
    from tsdt_stream._tree.exports.onnx import to_onnx  # noqa: PLC0415 (needs the extra)

    return to_onnx(tree)


def _to_sql(tree: FlatTree, proba_of: object = None, dialect: str | None = None) -> str:
    from tsdt_stream._tree.exports.sql import to_sql  # noqa: PLC0415 (SQLGlot is slow to import)

    return to_sql(tree, proba_of, dialect)


# A writer's arguments after the tree are the options that its format takes.
WRITERS: dict[str, Callable[..., str]] = {
    "text": to_text,
    "rules": to_rules,
    "dot": lambda tree: to_graph(tree).source.rstrip(),
    "svg": to_svg,
    "sql": _to_sql,
    "python": to_python,
}
ONNX = "onnx"
FORMATS = (*WRITERS, ONNX, "json")  # that the service and the command offer


def export(tree: FlatTree, format: str, **options: object) -> str:
    require_text(format)
    if format not in WRITERS:
        raise ValueError(f"format must be one of {', '.join(WRITERS)}, not {format!r}")
    return WRITERS[format](tree, **given_options(format, **options)) + "\n"


def require_text(format: str) -> None:
    if format == ONNX:
        raise ValueError("an ONNX model is no text; take it from a tree's to_onnx()")


def export_bytes(tree: FlatTree, format: str, **options: object) -> bytes:
    if format == ONNX:
        return bytes(to_onnx(tree).SerializeToString())
    return export(tree, format, **options).encode()


def given_options(format: str, **options: Any) -> dict[str, Any]:
    """The options that are not None. One that the format does not take raises a `ValueError`."""
    given = {name: value for name, value in options.items() if value is not None}
    for name in given:
        takers = [each for each, writer in WRITERS.items() if name in signature(writer).parameters]
        if format not in takers:
            noun = "formats" if len(takers) > 1 else "format"
            raise ValueError(f"{name} is for the {noun} {' and '.join(takers)}, not {format}")
    return given
