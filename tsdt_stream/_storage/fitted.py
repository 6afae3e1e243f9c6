"""A tree that learns no more, with the features and categories of its table."""

from typing import IO

import numpy as np

from tsdt_stream._core.errors import ModelFileError, require
from tsdt_stream._data.schema import Schema
from tsdt_stream._storage.archive import open_archive, write_archive
from tsdt_stream._storage.container import within
from tsdt_stream._storage.schema import describe_schema, restore_schema
from tsdt_stream._storage.structure import structure_from_json, structure_to_json
from tsdt_stream._tree.flat import FlatTree, tree_of_table
from tsdt_stream._tree.predictor import make_predictor
from tsdt_stream._tree.tree import Tree

KIND = "fitted"


def write_tree(tree: FlatTree, schema: Schema, file: IO[bytes]) -> None:
    header = {"learner": KIND, **describe_schema(schema), "tree": structure_to_json(tree.structure)}
    write_archive(file, header, {"counts": tree.leaf_counts})


def holds_tree(file: IO[bytes]) -> bool:
    with open_archive(file) as archive:
        return bool(archive.header["learner"] == KIND)


def read_tree(file: IO[bytes]) -> tuple[Tree, Schema]:
    with open_archive(file) as archive:
        if archive.header["learner"] != KIND:
            raise ModelFileError("the model is not a FittedTree; load it with its own class")
        schema = Schema()
        restore_schema(schema, archive.header)
        structure = structure_from_json(archive.header["tree"], schema)
        make_predictor(structure, schema)  # fails on an unknown feature or category
        counts = archive.array("counts", np.float64, len(structure.nodes), len(schema.classes))
        require(within(counts, np.inf) and counts.any(), "a count is out of range")
        return Tree(tree_of_table(structure, tuple(schema.labels), counts)), schema
