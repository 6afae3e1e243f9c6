"""Times as people write them. A text is cut into its day, clock and offset, which DuckDB reads."""

import re
from contextlib import suppress
from typing import NamedTuple

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from tsdt_cli.files.epochs import Count

ORDERS = ("dmy", "mdy", "ymd")
_MONTH = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_MONTH_END = "tember|ember|ruary|uary|ober|ust|ch|il|e|y|t"  # The first that fits is taken.
_HINT = re.compile(
    rf"(?i)\d[-/.]\d\d?[-/.]\d|\d:\d\d|\d ?[ap]\.?m|\dT\d|\d{{8}}[ _]\d|\d[月월]|({_MONTH}).*\d"
)
_HALF = r"\s?[ap]\.?m\.?"
_PARTS = (
    r"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?(?P<day>.*?)"
    r"(?:(?:^|,? at |[T ,_:]+)"
    rf"(?P<clock>\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?:{_HALF})?|\d\d?(?:\.\d\d)?{_HALF})"
    r" ?(?P<offset>(?:UTC|GMT)?[-+]\d\d?(?::?\d\d)?|Z|UTC)?"
    r"(?: ?(?-i:[A-Z]{1,4}T|UTC|MS[KD]|WIB|WITA|Uhr)| ?\[[\w/+-]+\]| \([\w ]+\)| [a-z]+/[\w/]+)?"
    r"(?P<year> \d{4})?)?$"
)
_DAY_FIRST = r"^(\d{1,4}[-/.]\w{1,3}[-/.]\d{2,4}),?[-T _]"
# Each of these turns a rarer layout into one that `_PARTS` takes.
_USUAL_LAYOUT = (
    ("[\u00a0\u202f]", " "),
    (r"^\[(.*)\]$", r"\1"),
    (r"^(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일] ?", r"\1-\2-\3 "),
    (r"^(\d{4})(\d\d)(\d\d)[T _]?(\d\d)(\d\d)(\d\d)", r"\1-\2-\3T\4:\5:\6"),
    (r"^(\d{4})(\d\d)(\d\d)[T _]?(\d\d)(\d\d)(Z?)$", r"\1-\2-\3T\4:\5\6"),
    (r"^(\d{4})-?(\d\d)-?(\d\d)[T _]?(\d\d)$", r"\1-\2-\3T\4:00"),
    (rf"{_DAY_FIRST}(\d\d?)[-.](\d\d)[-.](\d\d)", r"\1 \2:\3:\4"),
    (rf"{_DAY_FIRST}(\d\d?)[.h](\d\d)", r"\1 \2:\3"),
    (rf"(?i)^(\d\d?:[\d:.]+(?:{_HALF})?),? (?:on )?(.*\w[-/., ]+\d\d+)$", r"\2 \1"),
    (" $", ""),
)
_YEAR = r"((1[6-9]|2[01])\d\d|0001|9999)"  # Databases write the last two for "never".
# Codes and versions, such as 1101.1.5 and 1.2.10, are not in the shape of a date.
_DATE_SHAPE = (
    rf"(?i)^({_YEAR}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.] ?\d\d?[-/.] ?{_YEAR}\.?|\d\d?[-/]\d\d?[-/]\d\d"
    rf"|\d\d\.\d\d\.\d\d|.*({_MONTH}).*)$"
)
_UNORDERED = r"^\d\d?[-/.] ?\d\d?[-/.]"
_NAMED = "'%d %b %y', '%d %b %Y', '%b %d %y', '%b %d %Y'"
_NUMBERED = {"dmy": "'%d %m %y', '%d %m %Y'", "mdy": "'%m %d %y', '%m %d %Y'", "ymd": "'%y %m %d'"}
_TIDY_DAY = (
    (rf"({_MONTH})(?:{_MONTH_END})?", r" \1 "),
    (r"(\d)(st|nd|rd|th)( of)?", r"\1"),
    (r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3"),
    (r"[-/., ]+", " "),
    (r"^ | $", ""),
)
_TIDY_CLOCK = ((r"\s?([ap])\.?m\.?", r" \1m"), (",", "."), (r"^(\d+)\.", r"\1:"))
_CLOCK_SQL = """CASE WHEN text IN ('24:00', '24:00:00') THEN 86400000000 ELSE epoch_us(try_strptime(
    regexp_replace(text, '(\\.\\d{6})\\d+', '\\1'),
    ['%H:%M:%S', '%H:%M', '%H:%M:%S.%f', '%I:%M:%S %p', '%I:%M %p', '%I %p', '%I:%M:%S.%f %p']
) - TIMESTAMP '1900-01-01') END"""
_OFFSET = re.compile(r"([-+])(\d\d?):?(\d\d)?$")
_DAY = 86_400 * 10**6  # microseconds


class Spelling(NamedTuple):
    """How one column writes its times."""

    has_date: bool = True
    has_clock: bool = True
    zone: str | None = None
    order: str | None = None  # of day, month and year, where the text does not show which is which
    unit: Count | None = None  # if they are numbers

    @property
    def type(self) -> pa.DataType:
        if self.has_date and self.has_clock:
            return pa.timestamp("us", self.zone)
        return pa.date32() if self.has_date else pa.time64("us")


class Written:
    """Some texts, cut into their parts. A part that a text lacks is null."""

    def __init__(self, db: duckdb.DuckDBPyConnection, texts: pa.Array) -> None:
        self._db, self.texts = db, texts
        texts = _replaced(texts, *_USUAL_LAYOUT)
        day, clock, offset, year = pc.extract_regex(texts, _PARTS).flatten()
        self._day, self._clock, self._offset = (
            pc.if_else(pc.equal(part, ""), None, part)
            for part in (pc.binary_join_element_wise(day, year, ""), clock, offset)
        )

    @property
    def needs_order(self) -> bool:
        return bool(pc.any(pc.match_substring_regex(self._day, _UNORDERED)).as_py())

    def spelling(self) -> Spelling:
        """That of most texts, though any clock gives the column one."""
        n_days, n_clocks, n_offsets = (
            len(part) - part.null_count for part in (self._day, self._clock, self._offset)
        )
        zone = "UTC" if 2 * n_offsets > n_clocks else None
        return Spelling(2 * n_days >= len(self.texts), n_clocks > 0, zone)

    def count_times(self, *, is_named: bool) -> int:
        """How many are times in any order. One that the user has named may be in any shape."""
        spelling, is_read = self.spelling(), self._clocks().is_valid()
        if spelling.has_date:
            is_shaped = pc.or_(pc.match_substring_regex(self._day, _DATE_SHAPE), is_read)
            is_read = pc.coalesce(*map(self.days, ORDERS)).is_valid()
            is_read = is_read if is_named else pc.and_(is_read, is_shaped)
        return int(is_read.true_count)

    def days(self, order: str | None) -> pa.Array:
        coded = self._day.dictionary_encode()
        texts = _replaced(pc.utf8_lower(coded.dictionary), *_TIDY_DAY)
        # A year has two digits or four, though strptime would take any number of them.
        sql = f"""CASE
            WHEN text ~ '\\d{{4}} .*' THEN try_strptime(text, ['%Y %m %d', '%Y %b %d'])
            WHEN text ~ '.* (\\d\\d){{1,2}}' OR {order == "ymd"}
            THEN try_strptime(text, [{_NUMBERED[order or ORDERS[0]]}, {_NAMED}])
        END::DATE"""
        return self._read(texts, sql).take(coded.indices)

    def values(self, spelling: Spelling) -> pa.Array:
        """Null for a text that is no time, or lacks what the others have, or has more."""
        has_clock, has_offset = self._clock.is_valid(), self._offset.is_valid()
        if not spelling.has_clock:
            return pc.if_else(has_clock, None, self.days(spelling.order))
        clocks = pc.subtract(self._clocks(), self._offsets())
        if not spelling.has_date:
            clocks = pc.subtract(clocks, pc.multiply(_whole_days(clocks), _DAY))
            return pc.if_else(self._day.is_valid(), None, clocks).cast(spelling.type)
        days = self.days(spelling.order).cast(pa.int32()).cast(pa.int64())
        instants = pc.add(pc.multiply(days, _DAY), pc.if_else(has_clock, clocks, 0))
        return pc.if_else(pc.equal(has_offset, bool(spelling.zone)), instants, None).cast(
            spelling.type
        )

    def _clocks(self) -> pa.Array:
        coded = self._clock.dictionary_encode()
        texts = _replaced(pc.utf8_lower(coded.dictionary), *_TIDY_CLOCK)
        return self._read(texts, _CLOCK_SQL).take(coded.indices)

    def _offsets(self) -> pa.Array:
        coded = self._offset.fill_null("").dictionary_encode()
        found = map(_OFFSET.search, coded.dictionary.to_pylist())
        minutes = [int(f"{f[1]}1") * (60 * int(f[2]) + int(f[3] or 0)) if f else 0 for f in found]
        return pc.multiply(pa.array(minutes, pa.int64()), 60 * 10**6).take(coded.indices)

    def _read(self, texts: pa.Array, sql: str) -> pa.Array:
        with self._db.cursor() as cursor:  # The connection itself may be reading the file.
            rows = cursor.from_arrow(pa.table({"text": texts})).select(sql)
            return rows.to_arrow_table()[0].combine_chunks()


def may_be_times(texts: pa.Array) -> bool:
    """A quick look at a few texts, which rules out nearly every other column."""
    return any(map(_HINT.search, texts[:10].to_pylist()))


def as_times(texts: pa.Array, db: duckdb.DuckDBPyConnection, spelling: Spelling) -> pa.Array:
    if spelling.unit:
        return spelling.unit.times(texts, spelling.type)
    if spelling.has_date and not spelling.order:
        with suppress(pa.ArrowInvalid):  # Arrow reads ISO 8601 many times faster.
            texts[:10].cast(spelling.type)
            return texts.cast(spelling.type)
    coded = texts.dictionary_encode()
    return Written(db, coded.dictionary).values(spelling).take(coded.indices)


def _whole_days(microseconds: pa.Array) -> pa.Array:
    return pc.floor(pc.divide(microseconds, float(_DAY))).cast(pa.int64())


def _replaced(texts: pa.Array, *changes: tuple[str, str]) -> pa.Array:
    for pattern, replacement in changes:
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    return texts
