"""Names and text as DuckDB reads them, so that a file's contents are never taken for SQL."""

from reprlib import repr as show


def identifier(name: str) -> str:
    return _quoted(name, '"')


def literal(text: str) -> str:
    return _quoted(text, "'")


def _quoted(text: str, quote: str) -> str:
    if "\0" in text:
        raise ValueError(f"SQL cannot hold {show(text)}, which has a NUL character")
    return quote + text.replace(quote, 2 * quote) + quote
