"""The parameters that every streaming learner has."""

import secrets
from collections.abc import Hashable, Iterable
from typing import Annotated, Any

import numpy as np

from tsdt_stream._core.jit import Words
from tsdt_stream._core.limits import LARGEST_SIZE
from tsdt_stream._core.parameters import between, parameter
from tsdt_stream._data.scalars import clean_name

Share = Annotated[float, between(0, 1)]
Size = Annotated[float, between(0.25, LARGEST_SIZE)]


def split_penalty(default: float) -> Any:
    text = "λ: the accuracy that one split must earn. Raise it for a smaller tree."
    return parameter(default, text)


def nominal_attributes() -> Any:
    text = "Features whose numbers are categories. Strings and booleans always are."
    return parameter(None, text, check_names)


def max_size() -> Any:
    return parameter(256.0, "The model's memory limit, in MiB.")


def seed() -> Any:
    text = "The same rows and seed give the same model, however they are batched, read or saved."
    return parameter(None, text)


def check_names(name: str, features: Any) -> list[Hashable]:
    """The names come back as a list, since River's `clone` takes a tuple for a nested estimator."""
    if isinstance(features, str) or not isinstance(features, Iterable):
        raise ValueError(f"{name} must be a list of names, not {features!r}")
    names = list(map(clean_name, features))
    return sorted(names, key=repr) if isinstance(features, set | frozenset) else names


def new_random_state(seed: int | None) -> Words:
    return np.array([secrets.randbits(64) if seed is None else int(seed) % 2**64], np.uint64)
