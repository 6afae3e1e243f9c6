"""Puts objects back as they were, after an interrupt has left them half changed."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Restore = Callable[[], None]  # may be called more than once


def savepoint(
    objects: Iterable[object], arrays: Iterable[NDArray[Any]] = (), caches: Iterable[str] = ()
) -> Restore:
    """Note the objects' attributes, and the contents of the arrays that are changed in place.

    The attributes named in `caches` are left out, so that their memory can be freed.
    """
    attributes = [(state, state.copy()) for state in map(vars, objects)]
    for name in caches:
        for _, saved in attributes:
            saved.pop(name, None)
    contents = [(array, array.tobytes()) for array in arrays]  # `copy` goes field by field.

    def restore() -> None:
        for current, saved in attributes:
            current.update(saved)
        for array, content in contents:
            array[...] = np.ndarray(array.shape, array.dtype, content)

    return restore
