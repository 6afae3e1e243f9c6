"""How a parameter is declared: once, as a dataclass field, with its default, check and text."""

import dataclasses
import math
import numbers
import textwrap
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

Check = Callable[[str, Any], Any]  # takes a name and a value, and gives the value to keep

_AS_DEFAULT: Any = object()


class Parameter(NamedTuple):
    name: str
    type: Any
    default: Any
    check: Check
    text: str
    if_absent: Any  # its value in a model that was stored before the parameter existed


def parameter(default: Any, check: Check, text: str, *, if_absent: Any = _AS_DEFAULT) -> Any:
    """A field of a `Parameters` class."""
    if_absent = default if if_absent is _AS_DEFAULT else if_absent
    return dataclasses.field(default=default, metadata={"declared": (check, text, if_absent)})


@dataclasses.dataclass(eq=False, repr=False)
class Parameters:
    """Estimators inherit a subclass's constructor, and hosts read its declarations."""

    def __post_init__(self) -> None:
        for own in declared(type(self)):
            setattr(self, own.name, own.check(own.name, getattr(self, own.name)))


def declared(kind: type[Parameters]) -> list[Parameter]:
    return [
        Parameter(field.name, field.type, field.default, *field.metadata["declared"])
        for field in dataclasses.fields(kind)
    ]


def values_of(parameters: Parameters) -> dict[str, Any]:
    return {field.name: getattr(parameters, field.name) for field in dataclasses.fields(parameters)}


def completed(kind: type[Parameters], stored: Mapping[str, Any]) -> dict[str, Any]:
    """A stored model's parameters, with those that have been added since."""
    return {own.name: own.if_absent for own in declared(kind)} | dict(stored)


def document(owner: type, kind: type[Parameters], names: Collection[str] | None = None) -> None:
    """Write all parameters, or those named, into a docstring, in place of `{parameters}`."""
    wrapper = textwrap.TextWrapper(96, initial_indent=" " * 8, subsequent_indent=" " * 8)
    listed = [own for own in declared(kind) if names is None or own.name in names]
    entries = [f"{own.name}\n{wrapper.fill(own.text)}" for own in listed]
    owner.__doc__ = (owner.__doc__ or "").replace("{parameters}", "\n    ".join(entries))


@dataclasses.dataclass(frozen=True)
class Number:
    """A check that a value lies in a closed range."""

    low: float = -math.inf
    high: float = math.inf
    whole: bool = False

    def __call__(self, name: str, value: Any) -> Any:
        kind = numbers.Integral if self.whole else numbers.Real
        is_number = isinstance(value, kind) and not isinstance(value, bool)
        if not (is_number and self.low <= value <= self.high):
            noun = "a whole number" if self.whole else "a number"
            span = f" from {self.low} to {self.high}" if math.isfinite(self.high) else ""
            raise ValueError(f"{name} must be {noun}{span}, not {value!r}")
        return value


def one_of(choices: Collection[Any]) -> Check:
    def check(name: str, value: Any) -> Any:
        if value not in tuple(choices):
            raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}")
        return value

    return check


def optional(check: Check) -> Check:
    return lambda name, value: None if value is None else check(name, value)
