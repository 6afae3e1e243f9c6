"""The one rule for a feature's kind, which is numbers or categories."""

from collections.abc import Iterable
from enum import Enum, auto

from tsdt_stream._data.scalars import Scalar

MISSING_MARKERS = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "?")
_FEW_NUMBERS = 10  # So few distinct numbers lose little as categories.
_NUMBERS_PER_WORD = 3


class Kind(Enum):
    UNDECIDED = auto()  # The feature has had only markers, which are categories until then.
    CATEGORIES = auto()
    NUMBERS = auto()  # A marker is missing, and other text is refused.
    NUMBERS_AND_TEXT = auto()  # The feature began with text, so all text is missing.

    @property
    def is_numeric(self) -> bool:
        return self in (Kind.NUMBERS, Kind.NUMBERS_AND_TEXT)


def kind_for(n_numbers: int, n_words: int) -> Kind:
    """The counts are of distinct values, since one word may fill most rows of a numeric column."""
    if not n_words:
        return Kind.NUMBERS if n_numbers else Kind.UNDECIDED
    is_outweighed = n_numbers > max(_FEW_NUMBERS, _NUMBERS_PER_WORD * n_words)
    return Kind.NUMBERS_AND_TEXT if is_outweighed else Kind.CATEGORIES


def kind_of(distinct: Iterable[Scalar]) -> Kind:
    """The kind that a feature ends with, if its values first come in this order."""
    kind, n_numbers, n_words = Kind.UNDECIDED, 0, 0
    for value in distinct:
        n_numbers, n_words = n_numbers + is_number(value), n_words + is_word(value)
        if (kind := kind_for(n_numbers, n_words)).is_numeric:
            break
    return kind


def is_marker(value: object) -> bool:
    return isinstance(value, str) and value.strip() in MISSING_MARKERS


def is_number(value: Scalar) -> bool:
    return not isinstance(value, str | bool)


def is_word(value: Scalar) -> bool:
    return not (is_number(value) or is_marker(value))
