"""A column's kind and decimal mark, from its type and a sample; or a refusal, and never a guess."""

import re
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from itertools import islice
from reprlib import repr as show
from typing import Any, Literal, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from tsdt_cli.files.casts import PLAIN
from tsdt_cli.files.faults import AmbiguityError
from tsdt_cli.files.numbers import MARKS, looks_like_number, read_number
from tsdt_stream._data.kinds import kind_for
from tsdt_stream._data.schema import Features

CellKind = Literal["number", "boolean", "text", "time"]

_NUMBER_TYPES = re.compile(r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(.*\)")
_TIME_TYPES = re.compile(r"(DATE|TIME)[A-Z_ ]*")
_NESTED_TYPES = re.compile(r"(STRUCT|MAP|UNION)\(.*|.*\]|BLOB", re.DOTALL)
_WHOLE = r"(?i)^([-+]?(\d+(e[-+]?\d+)?|inf(inity)?)|\s*)$"
_THOUSANDS = r"^[-+]?[1-9]\d{0,2}\.\d{3}$"
_WITHIN = re.compile(r"[^\d]{0,6}\d[\d ,.]*[.,]\d\d[^\d]{0,6}")
_BOOLEAN = r"(?i)^(true|false)$"
_CODE = r"^[-+]?(0\d+|\d{16,})$"
_FEW_WORDS, _MANY_NUMBERS, _MOST_READ = 3, 10, 500


class Evidence(NamedTuple):
    """What the distinct texts of one column show."""

    kind: CellKind
    mark: str | None = None  # the decimal mark, if only one fits
    ambiguous: str | None = None  # or else a value that the two marks would read differently
    is_plain: bool = True  # Every value is a bare number, with no unit and no groups of digits.
    unit: str = ""


def feature_kinds(features: Features) -> dict[Hashable, CellKind]:
    """A file must be read as a model's rows were, or "1" would be another category than 1."""
    return {
        name: "number" if known is None else "time" if known == "time" else kind_of_values(known)
        for name, known in features.items()
    }


def kind_of_values(values: Iterable[Any]) -> CellKind:
    types = set(map(type, values))
    return "text" if str in types or not types else "boolean" if types == {bool} else "number"


def kind_of_type(name: str, sql_type: str) -> CellKind:
    if _NESTED_TYPES.fullmatch(sql_type):
        raise ValueError(f"column {show(name)} holds lists or bytes; to leave it out, --ignore it")
    if is_time_type(sql_type):
        return "time"
    if _NUMBER_TYPES.fullmatch(sql_type):
        return "number"
    return "boolean" if sql_type == "BOOLEAN" else "text"


def is_time_type(sql_type: str) -> bool:
    return bool(_TIME_TYPES.fullmatch(sql_type))


def are_flags(texts: pa.Array) -> bool:
    """Whether texts are booleans as PostgreSQL writes them."""
    return 0 < len(texts) <= 2 and {"t", "f"}.issuperset(texts.to_pylist())


def are_booleans(texts: pa.Array) -> bool:
    return are_flags(texts) or (len(texts) > 0 and not len(_without(texts, _BOOLEAN)))


def weigh(texts: pa.Array) -> Evidence:
    """A few words leave a column numeric, to be refused later: categories would spoil the tree."""
    others = _without(texts, _WHOLE)
    if not len(others):
        return Evidence("number")
    if not len(_without(others, PLAIN)):
        is_settled = len(_without(others, _THOUSANDS))
        return (
            Evidence("number", ".") if is_settled else Evidence("number", None, others[0].as_py())
        )
    if not len(_without(texts, _BOOLEAN)):
        return Evidence("boolean")
    return _weigh_written(texts, others)


def _weigh_written(texts: pa.Array, others: pa.Array) -> Evidence:
    """`others` are the texts that are no whole numbers: they may have units and grouped digits."""
    # Both ends are read, since the rare values of a sorted sample may all come late.
    values = [*others[:_MOST_READ].to_pylist(), *others[_MOST_READ:][-_MOST_READ:].to_pylist()]
    values += _without(others, r"^\D{0,4}[\d.,]+\D{0,4}$")[:_MOST_READ].to_pylist()
    if len(words := _words(dict.fromkeys(values))) > _FEW_WORDS:
        return Evidence("text")
    read = {mark: [read_number(value, mark) for value in values] for mark in MARKS}
    fits = {mark: sum(number is not None for number in tried) for mark, tried in read.items()}
    best = [mark for mark in MARKS if fits[mark] == max(fits.values())]
    if fits[best[0]] < len(values) and not _are_outweighed(words, len(texts)):
        return Evidence("text")
    numbers = [number for number in read[best[0]] if number]
    units = {number.unit for number in numbers} - {""}
    if len(units) > 1 and all(unit.isalpha() for unit in units):  # as in TOP 10 and ALL 5
        return Evidence("text")
    differing = (v for v, a, b in zip(values, read[best[0]], read[best[-1]], strict=True) if a != b)
    return Evidence(
        "number",
        best[0] if len(best) == 1 else None,
        next(differing, None),
        is_plain=not len(_without(pc.replace_substring(others, ",", "."), PLAIN)),
        unit=min(units, default=""),
    )


def settle_marks(
    columns: Mapping[str, Evidence],
    delimiter: str | None,
    remembered: Mapping[str, str],
    place_of: Callable[[str, str], str],
) -> dict[str, str | None]:
    """Each numeric column's decimal mark, or None if nothing in the file shows it."""
    shown = {evidence.mark for evidence in columns.values()} - {None}
    usual = next(iter(shown)) if len(shown) == 1 else None
    marks = {}
    for name, (_, mark, ambiguous, *_) in columns.items():
        # A file that parts its cells with commas may well have points in one column alone.
        is_odd = delimiter == usual == "," and "." in (ambiguous or "")
        marks[name] = mark or (None if is_odd else usual) or remembered.get(name)
        if ambiguous and not marks[name]:
            if shown or not suggests_points(ambiguous, delimiter):
                place = place_of(name, ambiguous)
                raise AmbiguityError(f"{place}: in column {show(name)}, {ambiguity(ambiguous)}")
            marks[name] = "."
    return marks


def suggests_points(value: str, delimiter: str | None) -> bool:
    """Whether a value with three digits after its mark is safe to read in the English way."""
    if "." in value:
        return delimiter != ";" and value[-1] in "0123456789%" and "€" not in value
    return value.lstrip("-(")[0] in "$£¥₹"


def ambiguity(value: str) -> str:
    mark, other = (",", ".") if "," in value else (".", ",")
    return (
        f"{value!r} could have a decimal mark or a thousands separator; pass --decimal {mark!r} "
        f"for the first, or --decimal {other!r} for the second"
    )


def are_codes(texts: pa.Array) -> bool:
    """Whether some texts would lose digits as numbers: leading zeros, or too many for a float."""
    return len(_without(texts, _CODE)) < len(texts)


def spoiler_in(counts: Mapping[str, int]) -> str | None:
    """The commonest text that keeps nearly all numbers from being numeric.

    The result is "" for numbers that no one text spoils, and None for values that are no numbers.
    """
    words = set(_words(counts, len(counts)))
    odd = words or {value for value in counts if not re.match(PLAIN, value)}
    if odd and sum(counts[word] for word in words) < 0.2 * sum(counts.values()):
        return max(sorted(odd), key=counts.__getitem__)
    n_amounts = sum(bool(_WITHIN.fullmatch(value)) for value in counts)
    are_amounts = n_amounts > max(_MANY_NUMBERS, 0.9 * len(counts))
    are_numbers = len(words) <= _FEW_WORDS and _are_outweighed(words, len(counts))
    return "" if are_amounts or are_numbers else None


def _are_outweighed(words: Collection[str], n_distinct: int) -> bool:
    """A number that cannot be read, such as one in another unit, counts as a word."""
    return kind_for(n_distinct - len(words), max(len(words), 1)).is_numeric


def _words(values: Collection[str], enough: int = _FEW_WORDS + 1) -> list[str]:
    """Enough of the values that are no number in any spelling."""
    words = (v for v in values if not (looks_like_number(v) or re.match(PLAIN, v)))
    return list(islice(words, enough))


def _without(texts: pa.Array, pattern: str) -> pa.Array:
    return texts.filter(pc.invert(pc.match_substring_regex(texts, pattern)))
