"""Quotes that break CSV's rules: those with a backslash before them, and those that are text."""

import mmap
import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from tsdt_cli.files.header import Form

_CHUNK_BYTES = 2**20
_BOM = b"\xef\xbb\xbf"
_NUMBER, _WORD = re.compile(rb"\s*[-+]?\d[\d.,]*\s*"), re.compile(rb"\s*[A-Za-z]{3}")
# What may stand between a cell's quotes.
_ON_ONE_LINE = rb'(?:[^"\\\n]|\\+[^"\\\n]|"")*'
_DOUBLED, _BACKSLASHED = rb'(?:[^"]++|"")*+', rb'(?:[^"\\]++|\\.)*+'


class _Records:
    """The ways to read a record."""

    def __init__(self, form: Form) -> None:
        self._form, self._delimiter = form, form.delimiter.encode()
        self._part = rb"\x%02x" % ord(form.delimiter)
        regular = self._cell(_ON_ONE_LINE)
        self._line = rb"%b(?:%b%b)*" % (regular, self._part, regular)
        self.regular_lines = re.compile(rb"(?:%b\n)*+" % self._line)
        self._doubled, self._backslashed = (
            re.compile(rb"(%b)(%b|\n|\Z)" % (self._cell(within), self._part), re.DOTALL)
            for within in (_DOUBLED, _BACKSLASHED)
        )
        self._loose = re.compile(rb'( *"%b" *|[^%b]*)(%b|\Z)' % (_DOUBLED, self._part, self._part))
        self.first_stray: int | None = None  # where the first record of each sort begins
        self.first_doubt: int | None = None

    def are_regular(self, lines: bytes) -> bool:
        """Arrow's matcher is far quicker than Python's on a file that quotes every cell."""
        pattern = rb"^(?:%b\n)*%b$" % (self._line, self._line)
        return b'"' not in lines or pc.match_substring_regex(pa.scalar(lines), pattern).as_py()

    def mend(self, data: mmap.mmap, start: int) -> tuple[bytes, int]:
        """The record that begins here, by CSV's rules, and where it ends."""
        cells, end = _cells(self._doubled, data, start)
        lines, fits = data[start:end].splitlines(), len(cells) == self._form.width
        if fits and len(lines) == 1:
            return data[start:end], end
        escaped, escaped_end = _cells(self._backslashed, data, start)
        if len(escaped) == self._form.width and b'\\"' in data[start:escaped_end]:
            return self._joined([_unescaped(cell) for cell in escaped]), escaped_end
        if fits and not self._are_rows(lines, start):
            return data[start:end], end
        end = data.find(b"\n", start) + 1 or len(data)
        cells, _ = _cells(self._loose, data[start:end].removesuffix(b"\n"), 0)
        if self.first_stray is None and any(cell.count(b'"') % 2 for cell in cells):
            self.first_stray = start
        return self._joined([self._as_written(cell) for cell in cells]), end

    def _cell(self, within: bytes) -> bytes:
        return rb'(?: *"%b" *| *(?:[^ "\n%b][^\n%b]*)?)' % (within, self._part, self._part)

    def _are_rows(self, lines: list[bytes], start: int) -> bool:
        """Whether the lines between two quotes are whole rows, and not the lines of one cell."""
        rows = [_cells(self._loose, line, 0)[0] for line in lines if line]
        if any(len(row) != self._form.width for row in rows) or self._form.width == 1:
            return False
        others = [cells for cells in zip(*rows, strict=True) if b'"' not in cells[0]]
        if self._delimiter == b"\t" or any(all(map(_NUMBER.fullmatch, cs)) for cs in others):
            return True
        is_mixed = any(_NUMBER.fullmatch(cs[0]) and any(map(_WORD.match, cs)) for cs in others)
        if self.first_doubt is None and not is_mixed:
            self.first_doubt = start
        return False

    def _as_written(self, cell: bytes) -> bytes:
        is_quoted = re.fullmatch(rb' *"%b" *' % _DOUBLED, cell)
        return cell if is_quoted or b'"' not in cell else _quoted(cell)

    def _joined(self, cells: list[bytes]) -> bytes:
        return self._delimiter.join(cells) + b"\n"


def with_regular_quotes(file: Path, form: Form) -> tuple[Path, list[str]]:
    """The file or, if it needs one, a copy with the same lines; and any notes for the user."""
    if len(form.delimiter.encode()) > 1:
        return file, []
    records, target = _Records(form), file.with_name("rows.quoted")
    with file.open("rb") as opened:
        if all(map(records.are_regular, iter(lambda: _chunk(opened), b""))):
            return file, []
        with (
            mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as data,
            target.open("wb") as copy,
        ):
            copy.writelines(_mended(data, records, form.n_skipped))
            findings = {
                "has an unpaired quote, which is read as part of its text": records.first_stray,
                "and the next are read as one row, since a quote joins them; if they are two, "
                "remove that quote": records.first_doubt,
            }
            return target, [
                f"line {_line_of(data, start):,} {finding}"
                for finding, start in findings.items()
                if start is not None
            ]


def _mended(data: mmap.mmap, records: _Records, n_skipped: int) -> Iterator[bytes]:
    data.seek(len(_BOM) * (data[: len(_BOM)] == _BOM))
    for _ in range(n_skipped):
        yield b"\n" * bool(data.readline())
    at = data.tell()
    while at < len(data):
        regular = records.regular_lines.match(data, at, at + _CHUNK_BYTES)
        piece, at = (
            (regular[0], regular.end()) if regular and regular[0] else records.mend(data, at)
        )
        yield piece


def _chunk(file: BinaryIO) -> bytes:
    return (file.read(_CHUNK_BYTES) + file.readline()).removeprefix(_BOM)


def _cells(cell: re.Pattern[bytes], data: bytes | mmap.mmap, start: int) -> tuple[list[bytes], int]:
    """A record's cells and its end; or no cells, if it cannot be read in this way."""
    cells, at = [], start
    while found := cell.match(data, at):
        cells.append(found[1])
        at = found.end()
        if found[2] in (b"\n", b""):
            return cells, at
    return [], start


def _unescaped(cell: bytes) -> bytes:
    text = cell.strip()
    return _quoted(re.sub(rb'\\(["\\])', rb"\1", text[1:-1])) if text[:1] == b'"' else cell


def _quoted(text: bytes) -> bytes:
    return b'"%b"' % text.replace(b'"', b'""')


def _line_of(data: mmap.mmap, place: int) -> int:
    starts = range(0, place, _CHUNK_BYTES)
    return 1 + sum(data[at : min(at + _CHUNK_BYTES, place)].count(b"\n") for at in starts)
