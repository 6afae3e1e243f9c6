"""How values are spelt: for people to read, and where two spellings may mean the same."""

import math
import re
from collections.abc import Collection
from typing import Any

import numpy as np

from tsdt_stream._core.jit import Floats

_FEWEST_TEXTS, _FEWEST_WORDS = 100, 5  # The names of people and shops are shorter.
_SPELT = re.compile(r"true|false|-?[0-9]{1,30}(\.[0-9]{1,30})?")
_SEPARATORS = re.compile(r"[\s_.-]+")


def spell(value: Any) -> str:
    """A name, category or label on one line, quoted where it would not read as itself."""
    if isinstance(value, str):
        is_plain = value.isprintable() and value == value.strip() != "" and "," not in value
        return value if is_plain else repr(value)
    return repr(value).removesuffix(".0")


def amount(value: float, spread: float) -> str:
    """To the place of a spread's third figure, so that numbers which differ read as different."""
    if spread <= 1e-14 * abs(value):
        return f"{value:,.15g}"
    n_decimals = 2 - math.floor(math.log10(spread))
    if n_decimals > 8 or abs(value) >= 1e15:
        return f"{value:.{max(n_decimals + math.floor(math.log10(abs(value) or spread)), 0)}e}"
    return f"{value:z,.{max(n_decimals, 0)}f}"


def is_free_text(categories: Collection[Any], codes: Floats) -> bool:
    """Whether most categories are sentences, and half of some rows' `codes` are distinct."""
    codes = codes[codes == codes]
    n_distinct = len(np.unique(codes)) + np.count_nonzero(codes == 0)
    if 2 * n_distinct < max(len(codes), _FEWEST_TEXTS):
        return False
    return 2 * sum(str(value).count(" ") >= _FEWEST_WORDS - 1 for value in categories) > len(
        categories
    )


def normalised_name(name: object) -> str:
    """What is left of a name without its letter case and its separators."""
    return _SEPARATORS.sub("", str(name)).casefold()


def normalised_value(value: object) -> object:
    """The number or boolean that a text spells, or else the text without its case and margins."""
    if not isinstance(value, str):
        return value
    text = value.strip().casefold()
    if not _SPELT.fullmatch(text):
        return text
    return text == "true" if text.isalpha() else float(text) if "." in text else int(text)
