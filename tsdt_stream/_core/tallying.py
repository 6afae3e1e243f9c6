"""Counts small codes. NumPy's `bincount` would first copy and check them, at thrice the cost."""

import numpy as np

from tsdt_stream._core.jit import Floats, Ints, Longs, kernel

_NO_EXTRAS = np.empty(0, np.int32)


def tally(codes: Ints, n_codes: int = 0, extras: Ints = _NO_EXTRAS) -> Floats:
    """How often each code, from 0 up, comes. `extras` is empty, or has what each row adds to 1."""
    totals = np.zeros(max(n_codes, int(codes.max(initial=-1)) + 1), np.int64)
    _add_up(codes, extras, totals)
    return totals.astype(np.float64)


@kernel
def _add_up(codes: Ints, extras: Ints, totals: Longs) -> None:
    for row in range(len(codes)):
        totals[np.uint32(codes[row])] += 1 + (extras[row] if len(extras) > 0 else 0)
