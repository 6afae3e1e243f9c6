"""A model's line in the page's list, with what about it needs attention."""

from collections.abc import Mapping
from typing import Any

from tsdt_service._model.view import STATUS


def summary(listing: Mapping[str, Any]) -> dict[str, Any]:
    status = listing.get(STATUS, {})
    standing = status.get("standing") or {}
    signs = {  # the gravest first
        "damaged": "damaged" in listing,
        "failed": "failed" in listing,
        "fallen": standing.get("has_fallen"),
        "shifted": listing.get("input_shift"),
        "behind": status.get("is_behind"),
        "weak": standing.get("is_weak"),
        "warned": listing.get("warnings"),
    }
    return {
        **{
            key: listing.get(key)
            for key in ("name", "n_seen", "n_pending", "recovering", "release")
        },
        **status,
        "attention": next((sign for sign, holds in signs.items() if holds), None),
    }
