"""The items that clients send by the thousand: msgspec parses them twice as fast as pydantic."""

from typing import Annotated, Any, NamedTuple

from msgspec import Meta, Struct

from tsdt_service._api.limits import MAX_ID
from tsdt_stream._data.batch import Batch, SingleRows

_SCALAR = ["string", "number", "boolean"]
_FEATURES = {"type": "object", "additionalProperties": {"type": [*_SCALAR, "null", "object"]}}

# The learner checks values itself, and names the feature at fault.
_Label = Annotated[Any, Meta(extra_json_schema={"type": _SCALAR})]
_Features = Annotated[dict[str, Any], Meta(extra_json_schema=_FEATURES)]
_Id = Annotated[str, Meta(max_length=MAX_ID)] | int


class Event(Struct, forbid_unknown_fields=True, gc=False):
    """A labelled row. An `id` makes a retry safe."""

    x: _Features
    y: _Label
    id: _Id | None = None
    w: float = 1.0


class Events(NamedTuple):
    """A request's events, as a learner takes them."""

    ids: list[Any]
    rows: Batch | SingleRows


class Query(Struct, forbid_unknown_fields=True, gc=False):
    """A row to predict. With an `id`, its label may follow."""

    x: _Features
    id: _Id | None = None


class LateLabel(Struct, forbid_unknown_fields=True, gc=False):
    """The label of a row that was predicted under this `id`."""

    id: _Id
    y: _Label
    w: float = 1.0
