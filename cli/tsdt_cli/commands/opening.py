"""The tree in a file that a command is given."""

from pathlib import Path
from typing import Any

from tsdt_stream import ModelFileError, Tree
from tsdt_stream._data.schema import Features


def open_tree(path: Path) -> tuple[Tree, Features, dict[str, Any]]:
    """The tree in any saved model or in a tree's JSON; the features that it tests; its notes."""
    with path.open("rb") as file:
        if file.read(2) == b"PK":  # A saved model is a zip file.
            from tsdt_stream._engine import read_tree  # noqa: PLC0415 (slow to import)

            return read_tree(file)
    try:
        tree = Tree.from_dict(path.read_bytes())
    except ValueError as error:
        raise ModelFileError(f"the file is not a saved model, and {error}") from None
    return tree, tree._flat.structure.as_given, {}
