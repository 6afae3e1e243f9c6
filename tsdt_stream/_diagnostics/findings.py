"""A warning, and how it reaches a Python program."""

import warnings
from collections.abc import Collection, Hashable

# A warning's subject, which stays the same while the figures in its sentence change; and that.
Finding = tuple[Hashable, str]
Warnings = dict[Hashable, str]

NOT_YET = "not yet"  # begins the subject of a fault that a young model may outgrow
FEWEST_ROWS = 100  # Before this many, any tree may be poor and any feature may look odd.
SAMPLE_ROWS = 1024  # the latest, at which a costly check looks
_CLOSEST_LOOKS, _FARTHEST_LOOKS, _FEWEST_FOR_FIT = 128, 65_536, 1000  # rows


class Announcer:
    """Hands each warning to Python's `warnings`, once.

    A young tree outgrows many faults, so in a stream of single rows one must last from one look to
    the next. The looks are ever further apart, so they cost little.
    """

    def __init__(self, n_seen: int) -> None:
        self.next_look = n_seen + _CLOSEST_LOOKS
        self._suspected: Collection[Hashable] = ()
        self._announced: set[Hashable] = set()

    def look(self, found: Warnings, n_seen: int, *, at_once: bool, stacklevel: int) -> None:
        self.next_look = n_seen + min(max(n_seen // 2, _CLOSEST_LOOKS), _FARTHEST_LOOKS)
        suspected, self._suspected = self._suspected, found.keys()
        for subject, sentence in found.items():
            is_lasting = subject in suspected and n_seen >= _FEWEST_FOR_FIT
            may_pass = isinstance(subject, tuple) and subject[0] == NOT_YET
            is_certain = at_once or is_lasting or not may_pass
            if is_certain and subject not in self._announced:
                self._announced.add(subject)
                warnings.warn(sentence, UserWarning, stacklevel=stacklevel + 1)
