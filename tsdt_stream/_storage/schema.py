"""An encoder's part of a saved model's header."""

from typing import Any

from tsdt_stream._encoding.encoder import Encoder
from tsdt_stream._storage.shapes import as_tuples


def describe_schema(encoder: Encoder) -> dict[str, Any]:
    return {"features": encoder.features(), "classes": encoder.labels, "full": sorted(encoder.full)}


def restore_schema(encoder: Encoder, header: dict[str, Any]) -> None:
    encoder.set_features(as_tuples(header["features"]))
    encoder.full = set(header["full"])
    for label in header["classes"]:
        encoder.admit_class(label)
