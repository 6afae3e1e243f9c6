"""Operations on 64-bit words: sets of bins, sets of rows, hashes and random numbers."""

import numpy as np

from tsdt_stream._core.jit import Words, kernel

Word = np.uint64

# Numba turns a mix of signed and unsigned integers into floats, so words meet only words.
EMPTY = Word(0)
ONE = Word(1)
FULL = Word(2**64 - 1)
GOLDEN = Word(0x9E3779B97F4A7C15)


@kernel
def bit(position: int) -> Word:
    return ONE << Word(position)


@kernel
def scramble(word: Word) -> Word:
    """The finaliser of SplitMix64: every input bit affects every output bit."""
    word = (word ^ (word >> Word(30))) * Word(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> Word(27))) * Word(0x94D049BB133111EB)
    return word ^ (word >> Word(31))


@kernel
def uniform(state: Words) -> float:
    """Draw from (0, 1). The state is the caller's, so that it is saved with the model."""
    state[0] += GOLDEN
    return (float(scramble(state[0]) >> Word(12)) + 0.5) / 2.0**52


@kernel
def normal(state: Words) -> float:
    """Draw from a near-standard Normal: the sum of three uniforms, centred and scaled."""
    return 2.0 * (uniform(state) + uniform(state) + uniform(state) - 1.5)
