"""Ids as 64-bit keys, and a hash table of them. Keys are stored, so their hash must not change.

An id is hashed as JSON, so that 7 and "7" differ.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic_core import to_json

from tsdt_stream._core.bits import scramble
from tsdt_stream._core.jit import Bytes, Ints, Longs, Words, kernel

NO_KEY, ABSENT = 0, -1
_QUOTE, _COMMA, _BACKSLASH, _NULL = b'",\\n'
_FNV_PRIME = np.uint64(0x100000001B3)


def keys_of(ids: Sequence[Any]) -> Words:
    """None gives `NO_KEY`."""
    keys = np.empty(len(ids), np.uint64)
    hash_items(np.frombuffer(to_json(ids), np.uint8), keys)
    return keys


def new_slots(n_keys: int) -> Ints:
    """An empty table, which so many keys fill to a half at most."""
    return np.full(2 << n_keys.bit_length(), ABSENT, np.int32)


@kernel
def hash_items(text: Bytes, keys: Words) -> None:
    """Hash each item of a compact JSON array of strings, integers and nulls."""
    at = 1
    for item in range(len(keys)):
        is_null, is_quoted, is_escaped, word = text[at] == _NULL, False, False, np.uint64(1)
        while at < len(text) - 1 and (is_quoted or text[at] != _COMMA):
            is_quoted ^= text[at] == _QUOTE and not is_escaped
            is_escaped = text[at] == _BACKSLASH and not is_escaped
            word = (word ^ word >> np.uint64(32) ^ np.uint64(text[at])) * _FNV_PRIME
            at += 1
        keys[item] = np.uint64(NO_KEY) if is_null else max(scramble(word), np.uint64(1))
        at += 1


@kernel
def _slot_for(slots: Ints, keys: Words, key: np.uint64) -> int:
    """The slot that has the key's place in `keys`, or the free one that would."""
    slot = int(np.int64(key & np.uint64(len(slots) - 1)))
    while slots[slot] != ABSENT and keys[slots[slot]] != key:
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@kernel
def index_keys(slots: Ints, keys: Words, start: int, stop: int) -> int:
    """Put some of the keys in the table. Return how many it had already."""
    n_repeated = 0
    for place in range(start, stop):
        if keys[place] != NO_KEY:
            slot = _slot_for(slots, keys, keys[place])
            n_repeated += slots[slot] != ABSENT
            slots[slot] = place
    return n_repeated


@kernel
def find_keys(slots: Ints, keys: Words, wanted: Words, places: Longs) -> int:
    """Write each wanted key's place in `keys`, or `ABSENT`. Return how many were found."""
    n_found = 0
    for at in range(len(wanted)):
        places[at] = slots[_slot_for(slots, keys, wanted[at])]
        n_found += places[at] != ABSENT
    return n_found
