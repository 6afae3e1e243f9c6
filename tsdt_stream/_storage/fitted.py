"""A tree that learns no more, with the features and categories of its table."""

from typing import IO

import numpy as np

from tsdt_stream._encoding.encoder import Encoder
from tsdt_stream._errors import ModelFileError
from tsdt_stream._settings import table_settings
from tsdt_stream._storage.archive import open_archive, require, within, write_archive
from tsdt_stream._storage.schema import describe_schema, restore_schema
from tsdt_stream._storage.shapes import shape_from_json, shape_to_json
from tsdt_stream._tree.routing import make_router
from tsdt_stream._tree.tree import Tree, tree_of_table

KIND = "fitted"


def write_tree(tree: Tree, encoder: Encoder, file: IO[bytes]) -> None:
    header = {"learner": KIND, **describe_schema(encoder), "tree": shape_to_json(tree.shape)}
    write_archive(file, header, {"counts": tree.leaf_counts})


def holds_tree(file: IO[bytes]) -> bool:
    with open_archive(file) as archive:
        return bool(archive.header["learner"] == KIND)


def read_tree(file: IO[bytes]) -> tuple[Tree, Encoder]:
    with open_archive(file) as archive:
        if archive.header["learner"] != KIND:
            raise ModelFileError("the model is not a FittedTree; load it with its own class")
        encoder = Encoder(table_settings())
        restore_schema(encoder, archive.header)
        shape = shape_from_json(archive.header["tree"], encoder)
        make_router(shape, encoder)  # fails on an unknown feature or category
        counts = archive.array("counts", np.float64, len(shape.nodes), len(encoder.classes))
        require(within(counts, np.inf) and counts.any(), "a count is out of range")
        return tree_of_table(shape, tuple(encoder.labels), counts), encoder
