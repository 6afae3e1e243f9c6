"""Joins a stream's lines into records, so that no batch ends within a quoted cell.

Only the cuts are chosen here. Each batch is then read as a file, by the file's rules for quotes.
"""

import re
from collections.abc import Iterator

_DELIMITERS = b"\t", b";", b",", b"|"
_QUOTED = rb' *"(?:[^"]|"")*+'
_CLOSED_CELL = re.compile(_QUOTED + b'"')
_NUMBER = re.compile(rb"\s*[-+]?\d[\d.,]*\s*")


class Records:
    """A line that ends within quotes goes on in the next, unless they are whole rows."""

    def __init__(self, delimiter: str | None) -> None:
        self._delimiter = (delimiter or "").replace("\\t", "\t").encode()
        self._width = 0  # the cells of the first record
        self.held: list[bytes] = []
        self.n_bytes = 0  # of the held lines

    def add(self, line: bytes) -> Iterator[bytes]:
        """The records that this line completes."""
        if len(self.held) == 1 and self._are_rows(self.held[0], line):
            yield self._release()
        is_within = bool(self.held)
        self.held.append(line)
        self.n_bytes += len(line)
        if not self._ends_within_quotes(b'"' * is_within + line) or self._is_lone_row():
            yield self._release()

    def _release(self) -> bytes:
        record, self.held, self.n_bytes = b"".join(self.held), [], 0
        if not self._width:
            self._delimiter = self._delimiter or _commonest_delimiter(record)
            self._width = len(self._cells(record))
        return record

    def _ends_within_quotes(self, line: bytes) -> bool:
        if b'"' not in line or line.startswith(b"{"):
            return False
        part = re.escape(self._delimiter or _commonest_delimiter(line))
        cell = rb'(?:%b"|(?! *"))(?:(?!%b).)*+%b' % (_QUOTED, part, part)
        return bool(re.fullmatch(rb"(?:%b)*+%b" % (cell, _QUOTED), line))

    def _is_lone_row(self) -> bool:
        """Cells seldom hold tabs, so a quote that takes in the rest of a row's is only text."""
        if len(self.held) > 1 or self._delimiter != b"\t":
            return False
        cells = self._cells(self.held[0])
        return len(cells) == self._width > 1 and not cells[-1].count(b'"') % 2

    def _are_rows(self, first: bytes, second: bytes) -> bool:
        if self._width < 2:
            return False
        upper, lower = self._cells(first), self._cells(second)
        return len(upper) == len(lower) == self._width and (
            self._delimiter == b"\t"
            or any(all(map(_NUMBER.fullmatch, pair)) for pair in zip(upper, lower, strict=True))
        )

    def _cells(self, line: bytes) -> list[bytes]:
        """A quote that no other closes is taken as text."""
        part = re.escape(self._delimiter)
        return re.findall(
            rb'(?s)(%b" *|.*?)%b' % (_QUOTED, part), line.rstrip(b"\r\n") + self._delimiter
        )


def _commonest_delimiter(line: bytes) -> bytes:
    return max(_DELIMITERS, key=_CLOSED_CELL.sub(b"", line).count)
