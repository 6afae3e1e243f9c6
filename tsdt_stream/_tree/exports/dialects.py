"""Where databases differ in meaning, and not only in spelling: NaN, equal text, exact floats."""

import math
import sys
from decimal import Decimal

from sqlglot import exp

from tsdt_stream._data.scalars import Scalar, show
from tsdt_stream._tree.exports import sql_times


class Dialect:
    """What most databases share. Each subclass adapts the SQL to agree with the model."""

    name: str  # as users and SQLGlot spell it
    times: sql_times.TimeReader

    def write(self, expression: exp.Expr) -> str:
        text = expression.sql(self.name)
        if "\0" in text:
            raise ValueError(f"SQL cannot hold {show(text)}, which has a NUL character")
        return text

    def fold(self, name: str) -> str:
        """What the database makes of a column's name."""
        return name.lower()

    def column(self, name: str) -> exp.Expr:
        return exp.column(exp.to_identifier(name, quoted=True))

    def number(self, column: exp.Expr) -> exp.Expr:
        return exp.cast(column, "double")

    def compared(self, column: exp.Expr, threshold: float) -> exp.Expr:
        """A column in a form that `number` takes, though it may hold booleans."""
        return column

    def known_number(self, column: exp.Expr) -> exp.Expr:
        """A column's number, or NULL for NaN, which would otherwise be the largest number."""
        return exp.Nullif(this=self.number(column), expression=exp.Literal.string("NaN"))

    def text(self, column: exp.Expr) -> exp.Expr:
        """A column as text that equals only the very same letters, whatever its collation."""
        return column

    def as_dumped(self, column: exp.Expr) -> exp.Expr:
        """A column that was learnt as the texts `t` and `f`, though it may hold booleans."""
        return column

    def literal(self, value: Scalar | None) -> exp.Expr:
        if isinstance(value, float):  # As a decimal, it could round to another float.
            digits = repr(value) if "e" in repr(value) else f"{value!r}e0"
            return exp.Literal(this=digits, is_string=False)
        return exp.convert(value)

    def result(self, value: Scalar | None) -> exp.Expr:
        return self.literal(value)


class _Postgres(Dialect):
    name, times = "postgres", sql_times.PostgresTimes()

    def compared(self, column: exp.Expr, threshold: float) -> exp.Expr:
        """A boolean has no cast to a double, and a cast to an integer would round other types."""
        if abs(threshold) not in (0, 0.5, 1, sys.float_info.max):
            return column  # No other threshold is learnt from booleans.
        text = exp.cast(column, "text")
        as_digit = exp.case(text.copy()).when("'true'", "'1'").when("'false'", "'0'")
        return as_digit.else_(text)

    def as_dumped(self, column: exp.Expr) -> exp.Expr:
        text, kind = exp.cast(column, "text"), exp.Anonymous(this="PG_TYPEOF", expressions=[column])
        letter = exp.func("LEFT", text.copy(), 1)
        return exp.case(exp.cast(kind, "text")).when("'boolean'", letter).else_(text)

    def fold(self, name: str) -> str:
        return name.encode()[:63].decode(errors="ignore")

    def text(self, column: exp.Expr) -> exp.Expr:
        return exp.Collate(this=exp.cast(column, "text"), expression=exp.to_identifier("C", True))

    def result(self, value: Scalar | None) -> exp.Expr:
        literal = self.literal(value)
        return self.number(literal) if isinstance(value, float) else literal


class _DuckDB(Dialect):
    name, text, times = "duckdb", _Postgres.text, sql_times.DuckDBTimes()
    as_dumped = _Postgres.as_dumped


class _MySQL(Dialect):
    name, times = "mysql", sql_times.MySQLTimes()

    def known_number(self, column: exp.Expr) -> exp.Expr:
        return self.number(column)  # MySQL has no NaN.

    def text(self, column: exp.Expr) -> exp.Expr:
        encoded = exp.cast(
            column, exp.DataType(this=exp.DType.CHARACTER_SET, kind=exp.var("utf8mb4"))
        )
        return exp.Collate(this=encoded, expression=exp.var("utf8mb4_0900_bin"))

    def literal(self, value: Scalar | None) -> exp.Expr:
        if not isinstance(value, str) or (
            value.isascii() and value.isprintable() and "\\" not in value
        ):
            return super().literal(value)
        # Any other text would depend on the connection's mode and character set.
        return exp.Introducer(this="_utf8mb4", expression=exp.HexString(this=value.encode().hex()))


class _SQLite(Dialect):
    name, known_number, times = "sqlite", _MySQL.known_number, sql_times.SQLiteTimes()

    def column(self, name: str) -> exp.Expr:
        """In double quotes, a name that is no column would be taken for a string."""
        return exp.var(super().column(name).sql("mysql"))

    def text(self, column: exp.Expr) -> exp.Expr:
        return exp.Collate(this=column, expression=exp.var("BINARY"))

    def literal(self, value: Scalar | None) -> exp.Expr:
        """SQLite may read a decimal as the float next to it, but its arithmetic is exact."""
        if not isinstance(value, float):
            return super().literal(value)
        decimal = Decimal(repr(value))
        n_places = -int(decimal.as_tuple().exponent)
        digits = int(decimal.scaleb(n_places))
        if abs(digits) < 2**53 and 0 <= n_places <= 18:
            is_exact = decimal == Decimal(value)
            quotient = exp.var(f"(CAST({digits} AS REAL) / {10**n_places})")
            return super().literal(value) if is_exact else quotient
        fraction, exponent = math.frexp(value)
        n_whole, rest = divmod(abs(exponent - 53), 62)
        factors = [f"CAST({int(fraction * 2**53)} AS REAL)", 2**rest, *[2**62] * n_whole]
        return exp.var(f"({(' * ' if exponent > 53 else ' / ').join(map(str, factors))})")


class _Spark(Dialect):
    name, times = "spark", sql_times.SparkTimes()

    def write(self, expression: exp.Expr) -> str:
        """Spark puts its variables in place of `${...}`, even within quotes."""
        if any("${" in identifier.name for identifier in expression.find_all(exp.Identifier)):
            raise ValueError("Spark SQL cannot name a column that has ${ in its name; rename it")
        return super().write(expression).replace("${", "$\\{")

    def known_number(self, column: exp.Expr) -> exp.Expr:
        return exp.Nullif(
            this=self.number(column), expression=self.number(exp.Literal.string("NaN"))
        )


_DIALECTS = {kind.name: kind() for kind in (_Postgres, _MySQL, _SQLite, _DuckDB, _Spark)}
_ALIASES = {"postgresql": "postgres", "sparksql": "spark"}


def find_dialect(name: str | None) -> Dialect:
    key = "".join(filter(str.isalnum, str(name).lower()))
    if found := _DIALECTS.get(_ALIASES.get(key, key)):
        return found
    wanted = f"one of {', '.join(_DIALECTS)}"
    if name is None:
        raise ValueError(f"SQL needs a dialect, since databases read it differently: {wanted}")
    raise ValueError(f"dialect must be {wanted}, not {show(name)}")
