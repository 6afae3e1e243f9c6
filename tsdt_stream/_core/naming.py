"""The public place of a class, which never moves."""

from typing import TypeVar

_Class = TypeVar("_Class", bound=type)


def public(kind: _Class) -> _Class:
    """Have pickles and tracebacks name the class as `tsdt_stream` offers it."""
    kind.__module__ = "tsdt_stream"
    return kind
