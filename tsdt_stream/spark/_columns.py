"""A stream's columns, under plain names and in types that reach pandas unchanged."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from reprlib import repr as show
from typing import Any, NamedTuple

from pyspark.sql import Column, DataFrame, functions, types

from tsdt_stream import TSDTClassifier, TSDTRegressor
from tsdt_stream._core.limits import MAX_NESTING
from tsdt_stream._data.scalars import MAX_TARGET
from tsdt_stream._data.times import find_part
from tsdt_stream.spark._times import ARROW_TYPES, as_seconds, microseconds

LABEL, ORDER, FAULT = "label", "order", "fault"
# By the code in the FAULT column, where 0 is a good row.
FAULTS = (
    "",
    "the key is missing",
    "the label is missing or infinite",
    "the order is missing or infinite",
    "a string is not UTF-8",
    f"the target is beyond ±{MAX_TARGET:g}",
)

_FRACTIONS = (types.FloatType, types.DoubleType, types.DecimalType)
_SCALARS = (types.NumericType, types.StringType, types.BooleanType)
_TIMES = tuple(map(type, ARROW_TYPES))
_TEMPORAL = (*_TIMES, types.DayTimeIntervalType)


class Roles(NamedTuple):
    keys: Sequence[str]
    label: str
    order: str
    features: Sequence[str]
    ids: Sequence[str]  # 64-bit categories, which go as text: as floats, they would merge
    is_regression: bool = False
    times: Mapping[str, Any] = {}  # the Arrow type of each typed time


def column(name: str) -> Column:
    """The column with exactly this name, in which a dot means nothing."""
    return functions.col(f"`{name.replace('`', '``')}`")


def key_names(n_keys: int) -> list[str]:
    return [f"key{at}" for at in range(n_keys)]


def feature_names(n_features: int) -> list[str]:
    return [f"x{at}" for at in range(n_features)]


def flattened(events: DataFrame, excluded: Collection[Any]) -> DataFrame:
    """The events with a column for each part of a struct, named as for a nested dict."""

    def parts(name: str, values: Column, kind: types.DataType, depth: int) -> Iterator[Column]:
        if isinstance(kind, types.StructType) and name not in excluded and depth < MAX_NESTING:
            for part in kind.fields:
                yield from parts(f"{name}.{part.name}", values[part.name], part.dataType, depth + 1)
        else:
            yield values.alias(name)

    fields = events.schema.fields
    return events.select(*(p for f in fields for p in parts(f.name, column(f.name), f.dataType, 0)))


def assign_roles(
    events: DataFrame,
    keys: Sequence[str],
    label: str,
    order: str,
    model: TSDTClassifier | TSDTRegressor,
) -> Roles:
    named = [*keys, label, order]
    if unknown := [name for name in named if name not in events.columns]:
        raise ValueError(
            f"there is no column {show(unknown[0])} among: {', '.join(events.columns)}"
        )
    if not keys or len(set(named)) < len(named):
        raise ValueError("the key, the label and the order must be different columns")
    features = [name for name in events.columns if name not in named]
    kinds = {field.name: field.dataType for field in events.schema}
    times = [name for name in features if isinstance(kinds[name], _TIMES)]
    zones = dict.fromkeys([*times, *(model.time_attributes or ())])
    lists = ("time_attributes", "nominal_attributes", "monotone", "exclude")
    given = {each: getattr(model, each) for each in lists} | {"fixed_splits": model._fixed.features}
    for parameter, names in given.items():
        for name in names or ():
            if name not in features and not find_part(name, zones):
                raise ValueError(f"{parameter} has {show(name)}, which is not a feature")
    for name in zones:
        if not isinstance(kind := kinds[str(name)], (types.StringType, *_TIMES)):
            raise ValueError(
                f"time_attributes has {show(name)}, which is of type {kind.simpleString()}; "
                "cast it to a timestamp"
            )
    for name, sign in (model.monotone or {}).items():
        if sign and isinstance(kinds.get(name), types.StringType):
            raise ValueError(f"monotone has a direction for {show(name)}, which holds categories")
    # An excluded column never leaves the source, so it is in no shuffle file either.
    features = [name for name in features if name not in (model.exclude or ())]
    nominal = [name for name in features if name in (model.nominal_attributes or ())]
    for name in (*keys, label, *features):
        allowed = (*_SCALARS, *_TEMPORAL) if name in features else _SCALARS
        if not isinstance(kind := kinds[name], allowed):
            raise ValueError(
                f"column {show(name)} is of type {kind.simpleString()}; "
                "cast it to a number, a string or a boolean, or drop it if you do not need it"
            )
    is_regression = isinstance(model, TSDTRegressor)
    if is_regression and not isinstance(kind := events.schema[label].dataType, types.NumericType):
        raise ValueError(f"the target {show(label)} must be a number, not {kind.simpleString()}")
    ids = [name for name in nominal if isinstance(events.schema[name].dataType, types.LongType)]
    typed = {name: ARROW_TYPES[kinds[name]] for name in times if name in features}
    return Roles(keys, label, order, features, ids, is_regression, typed)


def prepare(events: DataFrame, roles: Roles) -> DataFrame:
    """Bad rows are marked, and their gaps filled: one null would make a chunk's integers floats."""
    kinds = {field.name: field.dataType for field in events.schema}
    label, order = _plain(roles.label, kinds), _as_number(roles.order, kinds[roles.order])
    used = (*roles.keys, roles.label, *roles.features)
    texts = [column(name) for name in used if isinstance(kinds[name], types.StringType)]
    faults = [
        [column(name).isNull() for name in roles.keys],
        [_is_unusable(label, kinds[roles.label])],
        [_is_unusable(order, kinds[roles.order])],
        [~functions.is_valid_utf8(text) for text in texts],
        [functions.abs(label.cast("double")) > MAX_TARGET] if roles.is_regression else [],
    ]
    fault = [functions.when(test, code) for code, tests in enumerate(faults, 1) for test in tests]
    names = [*key_names(len(roles.keys)), *feature_names(len(roles.features))]
    values = [
        column(name).cast("string") if name in roles.ids else _plain(name, kinds)
        for name in (*roles.keys, *roles.features)
    ]
    return events.select(
        *(value.alias(name) for value, name in zip(values, names, strict=True)),
        functions.coalesce(label, functions.lit(0).cast(kinds[roles.label])).alias(LABEL),
        functions.coalesce(order, functions.lit(0)).alias(ORDER),
        functions.coalesce(*fault, functions.lit(0)).cast("byte").alias(FAULT),
    )


def _plain(name: str, kinds: dict[str, types.DataType]) -> Column:
    if isinstance(kinds[name], types.StringType):
        return functions.make_valid_utf8(column(name))
    if isinstance(kinds[name], _TEMPORAL):
        return as_seconds(column(name), kinds[name])
    return column(name)


def _as_number(name: str, kind: types.DataType) -> Column:
    if isinstance(kind, _TIMES):
        return microseconds(column(name), kind)
    if not isinstance(kind, types.NumericType):
        raise ValueError(
            f"the order {show(name)} must be a number or a time, not {kind.simpleString()}"
        )
    return column(name).cast("double" if isinstance(kind, _FRACTIONS) else "long")


def _is_unusable(values: Column, kind: types.DataType) -> Column:
    # To Spark, NaN is larger than infinity.
    is_huge = isinstance(kind, _FRACTIONS) and functions.abs(values) >= float("inf")
    return values.isNull() | is_huge
