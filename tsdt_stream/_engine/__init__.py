"""The one door for hosts: River's adapters, the service, the command line and Spark."""

from tsdt_stream._core.limits import MAX_FEATURES, MAX_NESTING
from tsdt_stream._core.pauses import at_each_pause, pause
from tsdt_stream._data.known import Coded, Column, Columns
from tsdt_stream._data.nesting import flatten
from tsdt_stream._data.scalars import MAX_TARGET
from tsdt_stream._data.schema import FOR_AMOUNTS
from tsdt_stream._engine.engine import (
    DEFAULT_LEARNER,
    LEARNERS,
    Engine,
    Features,
    RootSplit,
    learner_for,
)
from tsdt_stream._engine.trees import (
    EXPORTS,
    class_position,
    compare,
    decide,
    fit_to_own_rows,
    is_optimal,
    is_weighted,
    objective_of,
    open_tree,
    outline,
    predict_rows,
    tested_features,
)
from tsdt_stream._engine.warming import compile_kernels
from tsdt_stream._learners import REGRESSOR
from tsdt_stream._stream.listener import Change
from tsdt_stream._stream.scores import ErrorSums, RunningMean
from tsdt_stream._tree.document import CLASSIFICATION, REGRESSION
from tsdt_stream._tree.exports.formats import given_options
from tsdt_stream._tree.exports.outline import Node, Test
from tsdt_stream._tree.exports.wording import amount, spell
from tsdt_stream._tree.flat import no_classes

__all__ = [
    "CLASSIFICATION", "DEFAULT_LEARNER", "EXPORTS", "FOR_AMOUNTS", "LEARNERS", "MAX_FEATURES",
    "MAX_NESTING", "MAX_TARGET", "REGRESSION", "REGRESSOR", "Change", "Coded", "Column", "Columns",
    "Engine", "ErrorSums", "Features", "Node", "RootSplit", "RunningMean", "Test", "amount",
    "at_each_pause", "class_position", "compare", "compile_kernels", "decide", "fit_to_own_rows",
    "flatten", "given_options", "is_optimal", "is_weighted", "learner_for", "no_classes",
    "objective_of", "open_tree", "outline", "pause", "predict_rows", "spell", "tested_features",
]  # fmt: skip
