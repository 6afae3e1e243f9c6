"""Rows as floats, in a schema's columns and codes."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsdt_stream._core.jit import Floats
from tsdt_stream._data.columns import Coded, Column
from tsdt_stream._data.scalars import Name, Row, Scalar, as_category
from tsdt_stream._data.schema import MISSING, UNNAMED, Schema
from tsdt_stream._data.times import parts_of, read_time


def encode_value(schema: Schema, name: Name, value: Scalar) -> float:
    if (known := schema.lookups.get(name)) is not None:
        if (code := known.get(value)) is not None:
            return code
        absent = UNNAMED if name in schema.vocabularies else MISSING
        return absent if (category := as_category(value)) is None else known.get(category, absent)
    return MISSING if isinstance(value, str) else float(value)


def encode_row(schema: Schema, x: dict[Name, Scalar]) -> list[float]:
    """Encode a clean row. What the schema has no place for is missing or unnamed."""
    row = [MISSING] * len(schema.columns)
    for name, value in x.items():
        if name in schema.columns:
            row[schema.columns[name]] = encode_value(schema, name, value)
    return row


def encode_fast(schema: Schema, x: Row) -> list[float] | None:
    """Encode a row of known, built-in values, or else return None."""
    columns, numeric, excluded = schema.columns, schema.numeric_columns, schema.excluded
    row, zones, lookups = [MISSING] * len(columns), schema.zones, schema.lookups
    try:
        for name, value in x.items():
            kind = type(value)
            if kind is float and name in numeric:
                row[numeric[name]] = value
            elif kind is int and name in numeric:
                row[numeric[name]] = float(value)
            elif excluded and (whole := excluded.covering(name)) is not None:
                if whole not in schema.withheld:
                    return None
            elif name in zones:
                _encode_time(schema, name, value, row)
            elif value is not None and value == value:
                row[columns[name]] = lookups[name][value]
    except (KeyError, TypeError, ValueError, ArithmeticError, AttributeError):
        return None
    return row


def _encode_time(schema: Schema, name: Name, value: object, row: list[float]) -> None:
    time = read_time(name, value)
    for part, number in () if time is None else parts_of(time, schema.zones[name]).items():
        if (feature := f"{name}.{part}") not in schema.withheld:
            known = schema.lookups.get(feature)
            row[schema.columns[feature]] = float(number) if known is None else known[number]


def encode_columns(schema: Schema, columns: Mapping[Name, Column], start: int, stop: int) -> Floats:
    """Some checked rows. Only they are made dense, since the schema may be far wider."""
    values = np.empty((len(schema.columns), stop - start))
    for place, name in enumerate(schema.columns):
        values[place] = (
            encode_column(schema, name, columns[name], start, stop) if name in columns else MISSING
        )
    return values.T


def encode_column(
    schema: Schema, name: Name, column: Column, start: int, stop: int
) -> NDArray[Any]:
    """Some rows of a checked column. Numbers come as a view, in their own type."""
    if isinstance(column, Coded):
        return column.encode(partial(encode_value, schema, name), start, stop)
    return column[start:stop]
