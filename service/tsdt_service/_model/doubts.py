"""Warnings about events that are valid, but probably not what their sender meant."""

import re
from collections.abc import Collection
from itertools import islice

from tsdt_stream._encoding.encoder import Encoder
from tsdt_stream._encoding.scalars import Scalar, show

_NUMBER = re.compile(r"\s*[-+]?\d{1,15}([.,]\d{1,20})?\s*")
_MANY, _MOST_WARNINGS = 10, 10


def numbers_as_text(encoder: Encoder, n_known: int) -> list[str]:
    """For the categorical features after the first `n_known`. Their kind is now settled."""
    warnings = [
        f"feature {show(name)} holds numbers as strings, which are learnt as categories; to learn "
        "them as numbers, delete the model and send them as JSON numbers"
        for name, categories in islice(encoder.vocabularies.items(), n_known, None)
        if name not in encoder.nominal and _are_numbers(categories)
    ]
    return warnings[:_MOST_WARNINGS]


def _are_numbers(categories: Collection[Scalar]) -> bool:
    """A few whole numbers may well be codes."""
    found = [_NUMBER.fullmatch(value) for value in categories if isinstance(value, str)]
    numbers = [match for match in found if match]
    is_telling = len(numbers) > _MANY or any(match[1] for match in numbers)
    return is_telling and 2 * len(numbers) > len(categories)
