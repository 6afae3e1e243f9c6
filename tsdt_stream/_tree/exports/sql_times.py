"""How each database reads the parts of a time from its raw column, whatever the session's zone.

A tree does not know its columns' types, so the SQL asks. As in the model, an instant is converted
to the tree's zone, and any other time is read as written.
"""

from itertools import pairwise

from sqlglot import exp

from tsdt_stream._data.kinds import MISSING_MARKERS
from tsdt_stream._data.times import HOUR, MONTH, UTC, WEEKDAY, Zone
from tsdt_stream._tree.exports.offsets import new_year, offsets


def _quoted(text: str) -> str:
    return exp.Literal.string(text).sql()


_MARKERS = ", ".join(map(_quoted, MISSING_MARKERS))


class TimeReader:
    """Its methods take and give SQL."""

    # By part: the time of day, the weekday from 1 for Monday, and the month.
    parts: tuple[tuple[str, str], ...]
    clock = "'{}'"  # a time of day, to compare with that part

    def part(self, column: str, part: str, zone: Zone) -> str:
        return dict(self.parts)[part].format(column)

    def around(self, case: str, zones: dict[str, Zone]) -> str:
        """The whole expression, with whatever it needs to read these columns."""
        return case


class PostgresTimes(TimeReader):
    parts = (
        (HOUR, "CAST({} AS TIME)"),
        (WEEKDAY, "EXTRACT(ISODOW FROM {})"),
        (MONTH, "EXTRACT(MONTH FROM {})"),
    )
    clock = "TIME '{}'"

    def part(self, column: str, part: str, zone: Zone) -> str:
        zone = zone or UTC
        # Without the colon, a name such as CET is an abbreviation, which has no summer time.
        name = _quoted(zone if "/" in zone or zone == UTC else f":{zone}")
        converted = super().part(f"{column} AT TIME ZONE {name}", part, zone)
        return (
            f"CASE WHEN PG_TYPEOF({column}) = CAST('timestamptz' AS REGTYPE) THEN {converted} "
            f"ELSE {super().part(column, part, zone)} END"
        )


class DuckDBTimes(TimeReader):
    parts = (
        (HOUR, "MAKE_TIME(HOUR({0}), MINUTE({0}), SECOND({0}))"),
        (WEEKDAY, "ISODOW({})"),
        (MONTH, "MONTH({})"),
    )
    clock = "TIME '{}'"

    def part(self, column: str, part: str, zone: Zone) -> str:
        converted = f"TIMEZONE({_quoted(zone or UTC)}, CAST({column} AS TIMESTAMPTZ))"
        # Nanoseconds would be rounded up to the next day.
        whole = f"CAST(LEFT(CAST({column} AS TEXT), 19) AS TIMESTAMP)"
        of = dict(self.parts)[part].format
        no_clock = "WHEN 'DATE' THEN NULL " * (part == HOUR)
        return (
            f"CASE TYPEOF({column}) WHEN 'TIMESTAMP WITH TIME ZONE' THEN {of(converted)} "
            f"WHEN 'TIMESTAMP_NS' THEN {of(whole)} {no_clock}ELSE {of(column)} END"
        )


class MySQLTimes(TimeReader):
    """CONVERT_TZ gives NULL unless the server has zone tables, so the offsets are written out."""

    parts = ((HOUR, "TIME({})"), (WEEKDAY, "WEEKDAY({}) + 1"), (MONTH, "MONTH({})"))
    clock = "TIME '{}'"

    def part(self, column: str, part: str, zone: Zone) -> str:
        second = f"FLOOR(UNIX_TIMESTAMP({column}))"
        by_start = offsets(zone or UTC, 0, 2**31)  # all that a TIMESTAMP can hold
        starts, shifts = (", ".join(map(str, each)) for each in (by_start, by_start.values()))
        shift = f"ELT(INTERVAL({second}, {starts}), {shifts})" if len(by_start) > 1 else shifts
        converted = f"TIMESTAMPADD(SECOND, {second} + {shift}, TIMESTAMP '1970-01-01 00:00:00')"
        # MySQL has no RAISE in an expression, but this function quotes its argument in an error.
        error = f"UUID_TO_BIN(CONCAT('a time needs a column of a time type, but got ', {column}))"
        of = dict(self.parts)[part].format
        having, lacking = ("TIME", "DATE") if part == HOUR else ("DATE", "TIME")
        return (
            f"CASE JSON_TYPE(JSON_EXTRACT(JSON_ARRAY({column}), '$[0]')) "
            f"WHEN 'TIMESTAMP' THEN {of(converted)} WHEN 'DATETIME' THEN {of(column)} "
            f"WHEN '{having}' THEN {of(column)} WHEN '{lacking}' THEN NULL ELSE {of(error)} END"
        )


class SQLiteTimes(TimeReader):
    """SQLite holds times as text. It knows no zones, rounds fractions, and misses some offsets."""

    parts = (
        (HOUR, "CASE WHEN INSTR({0}, ':') THEN TIME({0}) END"),
        (WEEKDAY, "CASE WHEN INSTR({0}, '-') THEN (STRFTIME('%w', {0}) + 6) % 7 + 1 END"),
        (MONTH, "CASE WHEN INSTR({0}, '-') THEN STRFTIME('%m', {0}) + 0 END"),
    )
    _FIRST_YEAR, _LAST_YEAR = 1900, 2099
    _ONCE = "LIMIT 1 OFFSET 0"  # SQLite would copy a subquery without it into each of its uses.

    def around(self, case: str, zones: dict[str, Zone]) -> str:
        """Each time is read once, and its local form takes the column's name."""
        local = (f"{self._local(column, zone)} AS {column}" for column, zone in zones.items())
        return f"(SELECT {case}\nFROM (SELECT {', '.join(local)} {self._ONCE}))" if zones else case

    def _local(self, column: str, zone: Zone) -> str:
        return f"""(
  SELECT CASE
    WHEN raw IS NULL OR raw IN ({_MARKERS}) THEN NULL
    WHEN NOT is_iso THEN {self._error("a time must be text in ISO 8601")}
    WHEN tail = '' OR n_date = 0 THEN written
    ELSE DATETIME(instant + {self._offset(zone or UTC)}, 'unixepoch') END
  FROM (SELECT *,
    (n_date OR raw GLOB '??:*') AND JULIANDAY(written) IS NOT NULL AND (tail IN ('', 'Z')
      OR tail GLOB '[+-][0-9][0-9]' OR tail GLOB '[+-][0-9][0-9][0-9][0-9]') AS is_iso,
    STRFTIME('%s', written) - (SUBSTR(tail, 1, 1) || '1')
      * (3600 * SUBSTR(tail, 2, 2) + 60 * SUBSTR(tail, 4, 2)) AS instant
  FROM (SELECT raw, n_date, REPLACE(TRIM(rest), ':', '') AS tail,
    SUBSTR(raw, 1, MIN(n_date + 8, LENGTH(raw) - LENGTH(rest))) AS written
  FROM (SELECT *, LTRIM(SUBSTR(raw, n_date + 1), '0123456789:.,') AS rest
  FROM (SELECT raw, 11 * (raw GLOB '????-??-??*') AS n_date
  FROM (SELECT TRIM({column}) AS raw))) {self._ONCE}) {self._ONCE}))"""

    def _offset(self, zone: str) -> str:
        start, stop = new_year(self._FIRST_YEAR), new_year(self._LAST_YEAR + 1)
        by_start = offsets(zone, start, stop)
        if len(by_start) == 1:
            return str(by_start[start])
        unknown = self._error(f"offsets are known from {self._FIRST_YEAR} to {self._LAST_YEAR}")
        whens = (
            f"WHEN instant < {end} THEN {by_start[s]}" for s, end in pairwise([*by_start, stop])
        )
        return f"CASE WHEN instant < {start} THEN {unknown} {' '.join(whens)} ELSE {unknown} END"

    @staticmethod
    def _error(cause: str) -> str:
        """SQLite has no RAISE outside triggers, but it quotes a bad JSON path in its error."""
        return f"JSON_EXTRACT('0', '{cause}, but got ' || raw)"


class SparkTimes(TimeReader):
    # DATE_FORMAT would pass through the session's zone, which skips an hour in spring.
    parts = (
        (HOUR, "SUBSTRING_INDEX(CAST({} AS STRING), ' ', -1)"),
        (WEEKDAY, "WEEKDAY({}) + 1"),
        (MONTH, "MONTH({})"),
    )

    def part(self, column: str, part: str, zone: Zone) -> str:
        text = f"TRIM(CAST({column} AS STRING))"
        bare = f"SUBSTRING_INDEX({text}, '[', 1)"
        # Spark takes a zone's name after a space, where RFC 9557 has it in brackets.
        zoned = f"IF({bare} RLIKE ':.*[Z+-]', {bare}, TRANSLATE({text}, '[]', ' '))"
        # It also takes no zone straight after the minutes.
        zoned = f"REGEXP_REPLACE({zoned}, '([T ][0-9]+:[0-9]+)([Z+ -])', '$1:00$2')"
        has_zone = f"{text} RLIKE '{':.*[Z+/-]' if zone else ':.*[Z+-][0-9:]*$'}'"
        has_date, has_clock = f"{text} RLIKE '^[0-9]{{4}}-[0-9]{{2}}-'", f"{text} LIKE '%:%'"
        written = f"CAST(CONCAT(IF({has_date}, '', '1970-01-01 '), {bare}) AS TIMESTAMP_NTZ)"
        # The optimizer drops the branches of other types.
        local = (
            f"CASE WHEN TYPEOF({column}) = 'timestamp' THEN {self._converted(column, zone)} "
            f"WHEN TYPEOF({column}) = 'timestamp_ntz' THEN CAST({column} AS TIMESTAMP_NTZ) "
            f"WHEN {text} IS NULL OR {text} IN ({_MARKERS}) THEN NULL "
            f"WHEN NOT ({has_date} OR {text} LIKE '__:%') "
            f"THEN RAISE_ERROR(CONCAT('a time must be in ISO 8601, but got ', {text})) "
            f"WHEN NOT {has_clock if part == HOUR else has_date} THEN NULL "
            f"WHEN {has_date} AND {has_zone} THEN {self._converted(zoned, zone)} "
            f"ELSE {written} END"
        )
        return super().part(local, part, zone)

    @staticmethod
    def _converted(instant: str, zone: Zone) -> str:
        since = f"MAKE_DT_INTERVAL(0, 0, 0, UNIX_SECONDS(CAST({instant} AS TIMESTAMP)))"
        in_utc = f"TIMESTAMP_NTZ '1970-01-01 00:00:00' + {since}"
        return f"CONVERT_TIMEZONE('UTC', {_quoted(zone or UTC)}, {in_utc})"
