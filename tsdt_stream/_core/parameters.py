"""How a parameter is declared: once, as a dataclass field, with its type, default and text."""

import dataclasses
import textwrap
from collections.abc import Callable, Collection
from functools import cache
from reprlib import repr as show
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field, TypeAdapter, ValidationError

Check = Callable[[str, Any], Any]  # takes a name and a value, and gives the value to keep


class Parameter(NamedTuple):
    name: str
    type: Any
    default: Any
    text: str
    check: Check | None  # in place of the type's own, for a value that is not None


def parameter(default: Any, text: str, check: Check | None = None) -> Any:
    """A field of a `Parameters` class."""
    return dataclasses.field(default=default, metadata={"declared": (text, check)})


def between(lowest: float, highest: float) -> Any:
    """A closed range, for `Annotated`."""
    return Field(ge=lowest, le=highest)


def validate(name: str, value: Any, kind: Any) -> Any:
    """The value as a built-in type."""
    try:
        plain = value.item() if isinstance(value, np.generic) else value
        checked = _adapter(kind).validate_python(plain, strict=True)
    except ValidationError as invalid:
        wanted = invalid.errors()[0]["msg"].replace("Input should", "must")
        raise ValueError(f"{name} {wanted}, not {show(value)}") from None
    return plain if type(plain) is int else checked


_adapter = cache(TypeAdapter)


@dataclasses.dataclass(eq=False, repr=False)
class Parameters:
    """Estimators inherit a subclass's constructor, and hosts read its declarations."""

    def __post_init__(self) -> None:
        for name, kind, _, _, check in declared(type(self)):
            value = getattr(self, name)
            if not check:
                setattr(self, name, validate(name, value, kind))
            elif value is not None:
                setattr(self, name, check(name, value))


def declared(kind: type[Parameters]) -> list[Parameter]:
    return [
        Parameter(field.name, field.type, field.default, *field.metadata["declared"])
        for field in dataclasses.fields(kind)
    ]


def values_of(parameters: Parameters) -> dict[str, Any]:
    return {field.name: getattr(parameters, field.name) for field in dataclasses.fields(parameters)}


def document(owner: type, kind: type[Parameters], names: Collection[str] | None = None) -> None:
    """Write all parameters, or those named, into a docstring, in place of `{parameters}`."""
    wrapper = textwrap.TextWrapper(96, initial_indent=" " * 8, subsequent_indent=" " * 8)
    listed = [field for field in declared(kind) if names is None or field.name in names]
    entries = [f"{field.name}\n{wrapper.fill(field.text)}" for field in listed]
    owner.__doc__ = (owner.__doc__ or "").replace("{parameters}", "\n    ".join(entries))
