"""What may stand as a feature's name, a value, a label or a weight."""

import datetime as dt
import difflib
import json
import math
import numbers
import reprlib
import sys
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

import numpy as np

from tsdt_stream._core.errors import InvalidRowError

Name = Hashable
Scalar = str | bool | int | float
Row = Mapping[Any, Any]

# Sums of weights and of targets, and their squares, stay far from overflow and underflow.
MIN_WEIGHT, MAX_WEIGHT = 1e-100, 1e100
MAX_TARGET = 1e90

show = reprlib.repr  # keeps a huge value from flooding a message


def clean_name(name: object) -> Name:
    if isinstance(name, tuple):
        return tuple(map(clean_name, name))
    plain = _plain(name)
    if plain is None or not _is_finite(plain):
        raise InvalidRowError(f"a feature's name must be a string or a number, not {show(name)}")
    return plain


def clean_value(name: Name, value: object) -> Scalar | None:
    """A feature's value as a built-in type, or None if it is missing."""
    if is_missing(value):
        return None
    plain = _plain(value)
    if plain is None:
        if type(value).__name__ == "Interval":  # pandas' `cut` gives these as categories.
            return str(value)
        if isinstance(value, dt.timedelta):
            return value / dt.timedelta(seconds=1)
        if isinstance(value, np.timedelta64) and np.datetime_data(value.dtype)[0] not in "YM":
            return float(value / np.timedelta64(1, "s"))
        if isinstance(value, dt.date | dt.time | np.datetime64):
            raise InvalidRowError(f"feature {show(name)} has held other values, but got a time")
        raise InvalidRowError(
            f"feature {show(name)} has a value of type {type(value).__name__}; "
            "use a number, a string, a boolean, a time or None"
        )
    if isinstance(plain, int) and abs(plain) > sys.float_info.max:
        raise InvalidRowError(f"feature {show(name)} has a number too large for a float")
    return plain


def clean_label(label: object) -> Scalar:
    if is_missing(label):
        raise InvalidRowError("the label y is missing")
    plain = _plain(label)
    if plain is None or not _is_finite(plain):
        raise InvalidRowError(
            f"the label y must be a string, a boolean or a finite number, not {show(label)}"
        )
    return plain


def clean_target(target: object) -> float:
    if is_missing(target):
        raise InvalidRowError("the target y is missing")
    plain = _plain(target)
    if plain is None or isinstance(plain, str | bool):
        raise InvalidRowError(
            f"the target y must be a number, not {show(target)}; classes need a classifier"
        )
    if not abs(plain) <= MAX_TARGET:
        raise InvalidRowError(
            f"the target y must be finite, and within ±{MAX_TARGET:g}, not {show(plain)}"
        )
    return float(plain)


def find_label(wanted: object, labels: Sequence[Scalar]) -> int | None:
    """A label's position. Text may stand for a number or a boolean, as in a flag or a JSON key."""
    if wanted not in labels and isinstance(wanted, str):
        with suppress(ValueError):
            wanted = json.loads(wanted.lower()) if len(wanted) < 64 else wanted
    return labels.index(wanted) if wanted in labels else None


def clean_weight(weight: object) -> float:
    plain = _plain(weight)
    if not isinstance(plain, int | float) or not (plain == 0 or MIN_WEIGHT <= plain <= MAX_WEIGHT):
        raise InvalidRowError(
            f"the weight w must be 0 or a number from {MIN_WEIGHT} to {MAX_WEIGHT}, "
            f"not {show(weight)}"
        )
    return float(plain)


def clean_row(x: object) -> dict[Name, Scalar]:
    """The values that are present in a row, as built-in types."""
    values = ((name, clean_value(name, value)) for name, value in as_row(x).items())
    return {clean_name(name): value for name, value in values if value is not None}


def as_row(x: object) -> Row:
    if not isinstance(x, Mapping):
        raise InvalidRowError(f"x must be a dict of features, not {type(x).__name__}")
    return x


def suggestion(name: Name, known: Iterable[Name]) -> str:
    """The end of a message about an unknown name, if it is like a known one."""
    spellings = {str(each).casefold(): each for each in known}
    like = difflib.get_close_matches(str(name).casefold()[:256], spellings, 1)
    return f"; did you mean {show(spellings[like[0]])}?" if like else ""


def not_a_number(name: Name, value: object, *, is_ordered: bool = False) -> InvalidRowError:
    if is_ordered:
        return InvalidRowError(
            f"feature {show(name)} has a direction in monotone, but got the category "
            f"{show(value)}; send its values as numbers, or in an ordered categorical column"
        )
    return InvalidRowError(
        f"feature {show(name)} is numeric, but got {show(value)}; send a number, or None for a "
        "missing one; if its values are categories, list it in nominal_attributes"
    )


def as_category(value: Scalar) -> Scalar | None:
    """The one spelling of a category (1, not 1.0), or None if JSON cannot hold it."""
    if not isinstance(value, float):
        return value
    if not math.isfinite(value):
        return None
    if value.is_integer():
        return int(value)
    # A float32's 0.1 is 0.10000000149 as a double, and must still be the category 0.1.
    return float(str(single)) if float(single := np.float32(value)) == value else value


def _is_finite(value: Scalar) -> bool:
    return not isinstance(value, float) or math.isfinite(value)


def is_missing(value: object) -> bool:
    if isinstance(value, float | np.floating):
        return math.isnan(value)
    if isinstance(value, Decimal):
        return value.is_nan()
    if isinstance(value, np.datetime64 | np.timedelta64):
        return bool(np.isnat(value))
    # Going by name recognises pandas' markers without importing pandas.
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def _plain(value: Any) -> Scalar | None:
    if type(value) in (str, float, int, bool):
        return value  # type: ignore[no-any-return]
    if isinstance(value, np.bool_):
        return bool(value)
    if isinstance(value, str):
        return str.__str__(value)  # the text itself, also of a string enum
    if isinstance(value, numbers.Integral) and not isinstance(value, np.timedelta64):
        return int(value)
    if isinstance(value, numbers.Real | Decimal) and not isinstance(value, np.timedelta64):
        return float(value)
    return None
