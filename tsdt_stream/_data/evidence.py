"""What a feature's values show of its kind, where some are text and some are numbers."""

import re
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from tsdt_stream._core.jit import Floats

_FEW_NUMBERS = 10  # So few distinct ones lose little as categories.
_NUMBERS_PER_WORD = 3
_FEWEST_TEXTS, _FEWEST_WORDS = 100, 5  # The names of people and shops are shorter.
_SPELT = re.compile(r"true|false|-?[0-9]{1,30}(\.[0-9]{1,30})?")
_SEPARATORS = re.compile(r"[\s_.-]+")


def are_numbers_with_strays(distinct: Collection[Any]) -> bool:
    """It goes by distinct values, since one word may stand in for a missing number in most rows."""
    n_numbers = sum(type(value) in (int, float) for value in distinct)
    return n_numbers > max(_FEW_NUMBERS, _NUMBERS_PER_WORD * (len(distinct) - n_numbers))


def outweighs_first_number(values: Iterable[Any]) -> bool:
    """Whether a batch of a new feature's values shows that text has a place among them."""
    present = [value for value in values if isinstance(value, str | int | float) and value == value]
    n_texts = sum(isinstance(value, str) for value in present)
    return n_texts > 0 and (2 * n_texts > len(present) or are_numbers_with_strays(set(present)))


def is_free_text(categories: Collection[Any], codes: Floats) -> bool:
    """Whether most categories are sentences, and half of some rows' `codes` are distinct."""
    codes = codes[codes == codes]
    n_distinct = len(np.unique(codes)) + np.count_nonzero(codes == 0)
    if 2 * n_distinct < max(len(codes), _FEWEST_TEXTS):
        return False
    return 2 * sum(str(value).count(" ") >= _FEWEST_WORDS - 1 for value in categories) > len(
        categories
    )


def name_essence(name: object) -> str:
    """What is left of a name without its letter case and its separators."""
    return _SEPARATORS.sub("", str(name)).casefold()


def value_essence(value: object) -> object:
    """The number or boolean that a text spells, or else the text without its case and margins."""
    if not isinstance(value, str):
        return value
    text = value.strip().casefold()
    if not _SPELT.fullmatch(text):
        return text
    return text == "true" if text.isalpha() else float(text) if "." in text else int(text)
