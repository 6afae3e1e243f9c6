"""Names and text as DuckDB reads them, so that a file's contents are never taken for SQL."""

import glob
from pathlib import Path
from reprlib import repr as show


def identifier(name: str) -> str:
    return _quoted(name, '"')


def literal(text: str) -> str:
    return _quoted(text, "'")


def _quoted(text: str, quote: str) -> str:
    if "\0" in text:
        raise ValueError(f"SQL cannot hold {show(text)}, which has a NUL character")
    return quote + text.replace(quote, 2 * quote) + quote


def column_at(place: int) -> str:
    """The view's columns are numbered, since DuckDB ignores the case of names."""
    return f"c{place}"


def pattern_for(file: Path) -> str:
    """DuckDB takes a path for a pattern."""
    return glob.escape(str(file))
