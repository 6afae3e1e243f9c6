"""Saved models of any learner, and the kinds of value that they have learnt."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tsdt_service._tables.kinds import Kind
from tsdt_stream import ClassicTSDTClassifier, TSDTClassifier
from tsdt_stream._base import TreeClassifier
from tsdt_stream._encoding.scalars import Name, Scalar
from tsdt_stream._fitted import FittedTree
from tsdt_stream._storage.fitted import holds_tree
from tsdt_stream._storage.learners import read_learner

Learner = TreeClassifier[Any]
Model = Learner | FittedTree


def load_model(path: Path) -> Model:
    with path.open("rb") as file:
        return FittedTree.load(path) if holds_tree(file) else load_learner(path)


def load_learner(path: Path) -> Learner:
    with path.open("rb") as file:
        learner = read_learner(file)
    kinds: list[type[Learner]] = [TSDTClassifier, ClassicTSDTClassifier]
    return next(kind for kind in kinds if isinstance(learner, kind._learner_type))._around(learner)


def feature_kinds(model: Model) -> dict[Name, Kind]:
    """A file must be read as the model's rows were, or "1" would be another category than 1."""
    return {name: kind_of(categories or ()) for name, categories in model._encoder.features()}


def kind_of(values: Iterable[Scalar]) -> Kind:
    types = set(map(type, values))
    return "text" if str in types else "boolean" if types == {bool} else "number"
