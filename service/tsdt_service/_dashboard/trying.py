"""A row that is typed into the page, and the answer that a prediction would get for it."""

from collections.abc import Mapping
from typing import Any

from tsdt_service._dashboard.editing import typed_number
from tsdt_stream import InvalidRowError
from tsdt_stream._data.scalars import Scalar
from tsdt_stream._data.spelling import normalised_value, spell
from tsdt_stream._tree.answers import decide
from tsdt_stream._tree.flat import FlatTree
from tsdt_stream._tree.structure import Structure


def fields_of(structure: Structure) -> list[dict[str, Any]]:
    """One for each tested feature, and for each time as a whole."""
    ordered = {s.feature for s in structure.splits.values() if getattr(s, "is_ordered", False)}
    fields: list[dict[str, Any]] = []
    for name, known in structure.as_given.items():
        if isinstance(known, list):
            spelt = list(map(spell, known))
            field = {"kind": "category", "options": spelt if name in ordered else sorted(spelt)}
        else:
            field = {"kind": known or "number", "zone": structure.zones.get(name) or ""}
        fields.append({"name": spell(name), **field})
    return fields


def answer_to(tree: FlatTree, typed: Mapping[str, str]) -> dict[str, Any]:
    """Its `path` and `warnings`; or else a `fault`, with the `field` that has it."""
    x = {}
    for name, known in tree.structure.as_given.items():
        if text := typed.get(field := spell(name)):
            try:
                x[name] = _category(text, known) if isinstance(known, list) else text
                if known is None:
                    x[name] = _number(field, text)
            except ValueError as error:
                return {"fault": str(error), "field": field}
    try:
        answer = decide(tree, x)
    except InvalidRowError as error:
        return {"fault": error.cause}
    return {"path": answer["path"], "warnings": answer.get("warnings", [])}


def _number(field: str, text: str) -> Any:
    if isinstance(flag := normalised_value(text), bool):
        return flag
    return typed_number(field, text) if text.strip() else None


def _category(text: str, known: list[Scalar]) -> Any:
    """A number or a truth value stands for all its spellings, and a string only for its own."""
    if len(alike := [each for each in known if text in (each, spell(each))]) > 1:
        raise ValueError(f"{text} is a category both as text and not; ask /predict for either")
    value, has_text = normalised_value(text), any(isinstance(each, str) for each in known)
    is_spelling = not isinstance(value, str) and (value in known or not has_text)
    return alike[0] if alike else value if is_spelling else text
