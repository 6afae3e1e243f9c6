"""An ARFF file as CSV. It is read as Weka reads it, which no library in Python does."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from reprlib import repr as show
from typing import NamedTuple

START = re.compile(rb"(?i)(\xef\xbb\xbf)?(\s*+%.*+)*+\s*@relation\s")
WEIGHT = "{weight}"  # the last column of the CSV
# Commas and spaces alike part the tokens, and a % outside quotes begins a comment.
_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|%.*|[{}'"]|[^\x00- ,{}%'"]+""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_NUMERIC = ("numeric", "real", "integer")
# The letters of Java's date patterns, as strptime's.
_DATE_CODES = {
    "yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d",
    "d": "%d", "HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M", "ss": "%S", "SSS": "%f",
    "a": "%p", "EEE": "%a", "Z": "%z", "X": "%z", "XXX": "%z",
}  # fmt: skip


class _Attribute(NamedTuple):
    name: str
    kind: str
    values: dict[str, None]  # of a nominal one
    date_form: str = ""

    @property
    def omitted(self) -> str:
        """The value that a sparse row means by giving none."""
        return "0" if self.kind in _NUMERIC else next(iter(self.values), "")

    def read(self, token: str) -> str:
        if token == "?":
            return ""
        text = _unquoted(token)
        if self.kind in _NUMERIC:
            try:
                float(text)
            except ValueError:
                raise ValueError(f"{show(self.name)} is numeric, but has {show(text)}") from None
        elif self.kind == "{" and text not in self.values:
            raise ValueError(f"{show(text)} is not among the values of {show(self.name)}")
        elif self.date_form:
            with suppress(ValueError, re.error):  # The text may yet be a time in a usual spelling.
                time = datetime.strptime(text, self.date_form)
                return str(time if re.search("%[HI]", self.date_form) else time.date())
        return text


def convert(file: Path, target: Path) -> tuple[list[str], bool]:
    """Return the attributes that are declared nominal, and whether any row has a weight."""
    number, line, is_weighted = 0, "", False

    def tokens_by_line() -> Iterator[list[str]]:
        nonlocal number, line
        for line in lines:
            number += 1
            if tokens := [token for token in _TOKEN.findall(line) if token[0] != "%"]:
                yield tokens

    with (
        file.open(encoding="utf-8-sig") as lines,
        target.open("w", encoding="utf-8", newline="") as text,
    ):
        writer, rows = csv.writer(text, lineterminator="\n"), tokens_by_line()
        try:
            attributes = _header(rows)
            writer.writerow([*(attribute.name for attribute in attributes), WEIGHT])
            for tokens in rows:
                has_weight = len(tokens) > 3 and tokens[-3::2] == ["{", "}"]
                cells = _cells(tokens[:-3] if has_weight else tokens, attributes)
                writer.writerow([*cells, tokens[-2] if has_weight else 1])
                is_weighted |= has_weight
        except UnicodeError:
            raise
        except ValueError as error:
            comment = "; a % outside quotes begins a comment" * ("%" in line)
            raise ValueError(
                f"the file is not well-formed ARFF: line {number}, {line.strip()[:80]!r}: "
                f"{error}{comment}"
            ) from None
    return [attribute.name for attribute in attributes if attribute.kind == "{"], is_weighted


def _header(rows: Iterator[list[str]]) -> list[_Attribute]:
    attributes: list[_Attribute] = []
    for keyword, *rest in rows:
        while "{" in rest[1:2] and "}" not in rest and (more := next(rows, None)):
            rest.extend(more)
        if keyword.lower() == "@data" and attributes:
            return attributes
        if keyword.lower() == "@attribute" and len(rest) > 1:
            attributes.append(_attribute(_unquoted(rest[0]), rest[1].lower(), rest[2:]))
        elif keyword.lower() != "@relation":
            raise ValueError("@attribute with a name and a type, or then @data, should come here")
    raise ValueError("it ends before @data")


def _attribute(name: str, kind: str, rest: list[str]) -> _Attribute:
    if kind == "{" and "}" in rest:
        return _Attribute(name, kind, dict.fromkeys(map(_unquoted, rest[: rest.index("}")])))
    if kind == "date" and rest:
        form = re.sub(
            r"'([^']*)'|([A-Za-z])\2*",
            lambda found: found[1] or _DATE_CODES.get(found[0], found[0]),
            _unquoted(rest[0]),
        )
        return _Attribute(name, kind, {}, form)
    if kind not in (*_NUMERIC, "string", "date"):
        raise ValueError("the type must be numeric, string, date, or values within { and }")
    return _Attribute(name, kind, {})


def _cells(tokens: list[str], attributes: list[_Attribute]) -> list[str]:
    if "'" in tokens or '"' in tokens:
        raise ValueError("a quote is not closed")
    if tokens[0] != "{":
        if len(tokens) != len(attributes):
            raise ValueError(f"it has {len(tokens)} value(s) for {len(attributes)} attributes")
        return list(map(_Attribute.read, attributes, tokens))
    if tokens[-1] != "}" or len(tokens) % 2:
        raise ValueError("a sparse row has pairs of an index and a value, within { and }")
    cells = [attribute.omitted for attribute in attributes]
    for index, token in zip(tokens[1:-1:2], tokens[2::2], strict=True):
        if not (index.isdecimal() and int(index) < len(attributes)):
            raise ValueError(f"no attribute has the index {show(index)}")
        cells[int(index)] = attributes[int(index)].read(token)
    return cells


def _unquoted(token: str) -> str:
    if token[0] not in "'\"":
        return token
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), token[1:-1])
