"""The readers' errors, cut down to their cause and to what a user of `tsdt` can do about it."""

import lzma
import re
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import duckdb

from tsdt_stream._core.limits import MAX_NESTING

_ADVICE = re.compile(r"\n\s*(Possible|Try |LINE \d|The search space|file = ).*", re.DOTALL)
_NOT_UTF8 = "the file is not UTF-8 text; name its --encoding, such as cp1252 or utf-16"
_PREFIX = re.compile(r"^(\w+( \w+)? Error: )+")
_TEMPORARY_FILE = re.compile(r"""( in file)? ["'][^"']*tsdt-[^"']*/rows(\.\w+)?["']""")


class RowsError(ValueError):
    """A fault of some rows, without which the others might be read."""

    def __init__(self, message: str, causes: Mapping[int, str]) -> None:
        super().__init__(message)
        self.causes = causes  # by place, from 1. Those of a long file are only the first.


class AmbiguityError(ValueError):
    """No row is at fault, but only the user can say how they are to be read."""


@contextmanager
def explaining() -> Iterator[None]:
    try:
        yield
    except (EOFError, lzma.LZMAError, zlib.error) as error:
        raise ValueError(f"the compressed file is damaged or cut short: {error}") from None
    except UnicodeDecodeError as error:
        raise ValueError(_NOT_UTF8 if error.encoding.startswith("utf-8") else str(error)) from None
    except duckdb.Error as error:
        raise ValueError(explain(error)) from None
    except RuntimeError as error:
        if "Query interrupted" in str(error):  # DuckDB's answer to Ctrl+C
            raise KeyboardInterrupt from None
        raise


def explain(error: Exception) -> str:
    message = str(error)
    if "Invalid unicode" in message or "UTF-8 encoding in string" in message:
        return _NOT_UTF8
    if "automatically detect the CSV" in message:
        return (
            "the file is not well-formed CSV: look for an unclosed quote or rows of "
            "different lengths, or pass --delimiter and --skip"
        )
    if "maximum recursion depth" in message:
        return f"a value is nested over {MAX_NESTING} deep"
    if "non-record JSON" in message:
        return "the JSON must be an array of objects, or have an object on each line"
    cause = _TEMPORARY_FILE.sub("", _ADVICE.sub("", _PREFIX.sub("", message)))
    return "; ".join(line[:300] for line in cause.splitlines() if line.strip())
