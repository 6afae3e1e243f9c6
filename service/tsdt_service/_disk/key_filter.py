"""A Bloom filter of the ids that wait for labels, which spares most events a look at the disk."""

import numpy as np

from tsdt_stream._core.jit import Bytes, Flags, Words, kernel

_FEWEST_KEYS = 1024
_BYTES_PER_KEY = 2  # With three bits for each key, one stranger in 200 passes a full filter.


class KeyFilter:
    """Keys are never taken out, so once it `is_full`, it is made anew from those that wait."""

    def __init__(self, keys: Words) -> None:
        self._room = 1 << (max(len(keys), _FEWEST_KEYS) * 3 // 2).bit_length()
        self.bits = np.zeros(_BYTES_PER_KEY * self._room, np.uint8)
        self.add(keys)

    @property
    def is_full(self) -> bool:
        return self._room < 0

    def add(self, keys: Words) -> None:
        self._room -= len(keys)
        set_bits(self.bits, keys)

    def may_have(self, keys: Words) -> Flags:
        has_all = np.empty(len(keys), np.bool_)
        check_bits(self.bits, keys, has_all)
        return has_all


@kernel
def _bit_of(key: np.uint64, turn: int, n_bytes: int) -> int:
    return int(np.int64((key + np.uint64(turn) * (key >> np.uint64(32))) % np.uint64(8 * n_bytes)))


@kernel
def set_bits(bits: Bytes, keys: Words) -> None:
    for at in range(len(keys)):
        for turn in range(3):
            bit = _bit_of(keys[at], turn, len(bits))
            bits[bit >> 3] |= 1 << (bit & 7)


@kernel
def check_bits(bits: Bytes, keys: Words, has_all: Flags) -> None:
    for at in range(len(keys)):
        has_all[at] = True
        for turn in range(3):
            bit = _bit_of(keys[at], turn, len(bits))
            if not bits[bit >> 3] >> (bit & 7) & 1:
                has_all[at] = False
                break
