"""Tells a batch's new rows from its retries, and from rows that bring other content under an id."""

from collections.abc import Sequence
from reprlib import repr as show
from typing import Any, Literal, NamedTuple

import numpy as np

from tsdt_service._api.errors import ConflictError
from tsdt_service._model.keys import ABSENT, NO_KEY, index_keys, new_slots
from tsdt_service._model.ledger import ERASED, UNLEARNT, Ledger
from tsdt_stream._core.jit import Words
from tsdt_stream._data.digests import OF_LABEL, OF_VALUES

# "skip" marks a log from before ids had content, when a repeated id was always a duplicate.
OnConflict = Literal["refuse", "correct", "skip"]


class Sifted(NamedTuple):
    new: Sequence[int]  # positions in the batch
    corrected: dict[int, int]  # by position, the number of the event that the row replaces


def sift(
    ids: Sequence[Any], keys: Words, digests: Words, ledger: Ledger, on_conflict: OnConflict
) -> Sifted:
    places, n_rows = ledger.find(keys), len(keys)
    if places is None and (n_rows == 1 or not index_keys(new_slots(n_rows), keys, 0, n_rows)):
        return Sifted(range(n_rows), {})
    known: dict[int, tuple[int, int]] = {}  # by key: the digest, and the event
    if places is not None:
        found = places[places != ABSENT]
        entries = zip(ledger.digests[found].tolist(), ledger.events[found].tolist(), strict=True)
        known = dict(zip(keys[places != ABSENT].tolist(), entries, strict=True))
    contents, chosen = digests.tolist(), dict[int, int]()  # by key, the position that stands
    for position, key in enumerate(keys.tolist()):
        if key == NO_KEY:
            continue
        if key not in known and key not in chosen:
            chosen[key] = position
        elif not agree(
            contents[chosen[key]] if key in chosen else known[key][0], contents[position]
        ):
            if on_conflict == "refuse":
                raise conflict(ids[position], position)
            if on_conflict == "correct":
                chosen[key] = position
    new, corrected = np.flatnonzero(keys == NO_KEY).tolist(), {}
    for key, position in chosen.items():
        if key in known and agree(known[key][0], contents[position]):
            continue
        if key in known and ERASED < known[key][1] != UNLEARNT:
            corrected[position] = known[key][1]
        else:
            new.append(position)
    return Sifted(sorted(new), corrected)


def agree(digest: int, other: int) -> bool:
    return digest == other or all(
        0 in (digest & half, other & half) or digest & half == other & half
        for half in (OF_VALUES, OF_LABEL)
    )


def conflict(event_id: Any, position: int) -> ConflictError:
    return ConflictError(
        f"the id {show(event_id)} has come before with other content. If this is another row, "
        "give it an id of its own, or none; if it replaces that one, add ?correct=true",
        position,
    )
