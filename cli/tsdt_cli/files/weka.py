"""An ARFF file as CSV."""

import csv
import re
from itertools import count
from pathlib import Path

import arff

START = re.compile(rb"(?i)(\xef\xbb\xbf)?(\s*+%.*+)*+\s*@relation\s")
_ATTRIBUTE = r"""(?i)^(\s*@attribute\s+(?:'[^']*'|"[^"]*"|\S+)\s+)"""
# The library knows no dates, and would cut the fractions off what is declared an integer.
_DATE, _INTEGER = re.compile(_ATTRIBUTE + r"date\b.*"), re.compile(_ATTRIBUTE + r"integer\b.*")


def _spaced(line: str) -> str:
    return line.replace("\t", " ") if line.lstrip().startswith("@") else line


def convert(file: Path, target: Path) -> list[str]:
    """Return the attributes that are declared nominal."""
    with (
        file.open(encoding="utf-8-sig") as lines,
        target.open("w", encoding="utf-8", newline="") as text,
    ):
        numbers = count(1)
        try:
            plain = (
                _INTEGER.sub(r"\1real", _DATE.sub(r"\1string", _spaced(line)))
                for _, line in zip(numbers, lines, strict=False)
            )
            table = arff.load(plain, return_type=arff.DENSE_GEN)
            writer = csv.writer(text, lineterminator="\n")
            writer.writerow(name for name, _ in table["attributes"])
            writer.writerows(table["data"])
        except arff.ArffException as error:
            error.line = next(numbers) - 1  # The library gives no line number for a data row.
            raise ValueError(f"the file is not well-formed ARFF: {error}") from None
    return [name for name, kind in table["attributes"] if isinstance(kind, list)]
