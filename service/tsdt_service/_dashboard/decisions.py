"""Past decisions, in the words that the page shows."""

from collections.abc import Sequence
from typing import Any

from pydantic_core import to_json

from tsdt_service._api.messages import Decision, Recorded
from tsdt_stream._data.spelling import amount, spell


def in_words(found: Sequence[Decision]) -> dict[str, Any]:
    """The records of these decisions, the latest first. Ids such as 7 and "7" are both shown."""
    records = [_record(each, record) for each in found for record in (each, *each["earlier"])]
    return {
        "records": sorted(records, key=lambda record: record["time"], reverse=True),
        "n_records": sum(1 + each["n_earlier"] for each in found),
    }


def _record(decision: Decision, record: Recorded) -> dict[str, Any]:
    pairs = zip(record.get("classes", ()), record.get("proba", ()), strict=True)
    return {
        **{
            key: record.get(key)
            for key in ("time", "version", "release", "rule", "path", "std", "warnings")
        },
        "id": to_json(decision["id"]).decode(),
        "x": [(spell(name), _spelt(value)) for name, value in record["x"].items()],
        "prediction": _answer(record),
        "proba": sorted(((spell(c), p) for c, p in pairs), key=lambda pair: -pair[1]),
        "y": _spelt(record["y"]),
    }


def _answer(record: Recorded) -> str | None:
    """A number is rounded as on its leaf's card."""
    answer, std = record["prediction"], record.get("std")
    if answer is None or std is None:
        return _spelt(answer)
    return amount(answer, std or abs(answer) / 10)


def _spelt(value: Any) -> str | None:
    return None if value is None else spell(value)
