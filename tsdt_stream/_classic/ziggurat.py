"""Exact Normal draws, with the whole tails that convergence needs (Marsaglia and Tsang, 2000).

Layers of equal area cover the bell. A point in a layer lies under the curve at once, nearly always.
"""

import math

import numpy as np

from tsdt_stream._core.bits import GOLDEN, Word, scramble, uniform
from tsdt_stream._core.jit import Floats, Words, kernel

_N_LAYERS = 256
_TAIL = 3.6541528853610088  # the lowest layer's corner, at which the layers end at the bell's top


def _layer_widths() -> Floats:
    """From the lowest layer, which is widened to stand for the tail too, to 0 above the top one."""
    height = math.exp(-(_TAIL**2) / 2)
    area = _TAIL * height + math.sqrt(math.pi / 2) * math.erfc(_TAIL / math.sqrt(2))
    widths = [area / height, _TAIL]
    while len(widths) < _N_LAYERS:
        height += area / widths[-1]
        widths.append(math.sqrt(-2 * math.log(height)))
    return np.array([*widths, 0.0])


_WIDTHS = _layer_widths()
_FLOORS = np.exp(-(_WIDTHS**2) / 2)


@kernel
def exact_normal(state: Words) -> float:
    while True:
        state[0] += GOLDEN
        word = scramble(state[0])
        layer = word % Word(_N_LAYERS)
        x = float(np.int64(word)) * 2.0**-63 * float(_WIDTHS[layer])
        if abs(x) < _WIDTHS[layer + Word(1)]:
            return x
        if layer == 0:
            return math.copysign(_from_tail(state), x)
        floor, ceiling = _FLOORS[layer], _FLOORS[layer + Word(1)]
        if floor + uniform(state) * (ceiling - floor) < math.exp(-x * x / 2.0):
            return x


@kernel
def _from_tail(state: Words) -> float:
    while True:
        excess = -math.log(uniform(state)) / _TAIL
        if excess**2 < -2.0 * math.log(uniform(state)):
            return _TAIL + excess
