"""A column's kind, from DuckDB's type and a sample; and a refusal where that would be a guess."""

import re
from collections.abc import Collection, Mapping
from itertools import islice
from reprlib import repr as show
from typing import Literal

Kind = Literal["number", "boolean", "text", "date"]

_NUMBER_TYPES = re.compile(r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(.*\)")
_DATE_TYPES = re.compile(r"(DATE|TIME|INTERVAL)[A-Z_ ]*")
_NESTED_TYPES = re.compile(r"(STRUCT|MAP|UNION)\(.*|.*\]|BLOB", re.DOTALL)
_PLAIN = {
    m: re.compile(rf"[-+]?((\d+[{m}]?\d*|[{m}]\d+)(e[-+]?\d+)?|inf(inity)?)", re.I) for m in ".,"
}
_THOUSANDS = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}[{mark}]\d{{3}}") for mark in ".,"}
_UNIT = r"\s?([-%$€£)]|[kcm]?[gms]|min|h|°[CF]?)|\s[^\W\d]{1,5}"
_DRESSED = re.compile(rf"[-+(\u2212]?[$€£¥]?\s?-?\d+([\s,.'\u2019]\d{{2,3}})*([.,]\d+)?({_UNIT})?")
_CODE = re.compile(r"[-+]?(0\d+|\d{16,})")
_FEW_WORDS, _MANY_NUMBERS = 3, 10


def kind_of_type(name: str, sql_type: str) -> Kind:
    if _NESTED_TYPES.fullmatch(sql_type):
        raise ValueError(f"column {show(name)} holds lists or objects; flatten it, or --ignore it")
    if _DATE_TYPES.fullmatch(sql_type):
        return "date"
    if _NUMBER_TYPES.fullmatch(sql_type):
        return "number"
    return "boolean" if sql_type == "BOOLEAN" else "text"


def kind_of_text(name: str, values: Collection[str], decimal: str, *, may_refuse: bool) -> Kind:
    """From the distinct values. Numbers taken for categories would quietly spoil the tree."""
    odd = next((value for value in values if not _PLAIN[decimal].fullmatch(value)), None)
    if odd is None:
        return "number"
    if all(value.lower() in ("true", "false") for value in values):
        return "boolean"
    words, is_mostly_numbers = _words(values), are_mostly_numbers(values)
    if may_refuse and is_mostly_numbers and words:
        raise ValueError(
            f"column {show(name)} holds numbers, but also {show(words[0])}; if that means missing, "
            "pass it as --missing, or else pass the column as --categorical"
        )
    if may_refuse and is_mostly_numbers:
        raise ValueError(
            f"column {show(name)} holds numbers such as {show(odd)}; save them with no unit or "
            f"thousands separator and with {decimal!r} as the --decimal mark, or pass the column "
            "as --categorical"
        )
    return "text"


def are_codes(values: Collection[str]) -> bool:
    """Whether some would lose digits as numbers: leading zeros, or those past a float's."""
    return any(map(_CODE.fullmatch, values))


def odd_one_out(counts: Mapping[str, int]) -> str | None:
    """The commonest value that keeps a column of nearly all numbers from being numeric."""
    words = set(_words(counts, len(counts)))
    odd = words or {value for value in counts if not _PLAIN["."].fullmatch(value)}
    is_rare = sum(counts[word] for word in words) < 0.2 * sum(counts.values())
    return max(sorted(odd), key=counts.__getitem__) if odd and is_rare else None


def are_mostly_numbers(values: Collection[str]) -> bool:
    n_words = len(_words(values))
    return n_words <= _FEW_WORDS and len(values) - n_words > _MANY_NUMBERS


def _words(values: Collection[str], enough: int = _FEW_WORDS + 1) -> list[str]:
    """Enough of the values that are no number in any spelling."""
    patterns = (_DRESSED, *_PLAIN.values())
    words = (value for value in values if not any(p.fullmatch(value) for p in patterns))
    return list(islice(words, enough))


def decimal_mark(columns: Mapping[str, Collection[str]], delimiter: str | None) -> str:
    """A comma if some column needs it. In a file of semicolons, a point too may part thousands."""
    for mark in ",." if delimiter == ";" else ",":
        marked = [
            (name, value)
            for name, values in columns.items()
            if any(mark in value for value in values) and all(map(_PLAIN[mark].fullmatch, values))
            for value in values
            if mark in value
        ]
        if marked and all(_THOUSANDS[mark].fullmatch(value) for _, value in marked):
            name, value = map(show, marked[0])
            raise ValueError(
                f"in column {name}, {value} could have a decimal mark or a thousands separator; "
                f"pass --decimal {mark!r} for the first, or save the numbers without separators"
            )
        if marked:
            return mark
    return "."
