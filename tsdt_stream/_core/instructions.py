"""Functions of a word that a kernel has as one of the processor's instructions."""

import numpy as np


def count_bits(word: np.uint64) -> int:
    return int(word).bit_count()


def lowest_bit(word: np.uint64) -> int:
    """The position of the lowest bit that is set."""
    return (int(word) & -int(word)).bit_length() - 1
