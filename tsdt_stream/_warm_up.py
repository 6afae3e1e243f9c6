"""Compiles the kernels ahead of the first real row."""

import copy

from tsdt_stream._classic.classifier import ClassicTSDTClassifier
from tsdt_stream._classifier import TSDTClassifier


def compile_kernels() -> None:
    """Learn a short stream that calls every kernel: it has a drift, and is then copied."""
    for model in (TSDTClassifier(seed=0), ClassicTSDTClassifier(seed=0)):
        for row in range(512):
            value = row * 0.618 % 1
            model.learn_one({"value": value, "kind": row % 3 == 0}, (value > 0.5) == (row < 256))
        copy.deepcopy(model).to_dict()
        model._current().rivals()
