"""A streaming learner as its hosts hold it: River's adapters, the service, the command, Spark."""

from tsdt_stream._engine.engine import LEARNERS, Engine, RootSplit
from tsdt_stream._engine.warming import compile_kernels
from tsdt_stream._learners import DEFAULT_LEARNER, REGRESSOR, learner_for, read_tree
from tsdt_stream._online.choices import MOST_ALTERNATIVES, Alternative
from tsdt_stream._online.revision import Correction

__all__ = [
    "DEFAULT_LEARNER",
    "LEARNERS",
    "MOST_ALTERNATIVES",
    "REGRESSOR",
    "Alternative",
    "Correction",
    "Engine",
    "RootSplit",
    "compile_kernels",
    "learner_for",
    "read_tree",
]
