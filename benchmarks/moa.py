"""MOA's trees as River classifiers, through CapyMOA."""

import math
from importlib import import_module
from typing import Any

import numpy as np
from river import base

from benchmarks.streams import Stream


class MoaTree(base.Classifier):
    """MOA needs a schema, so it is shown the stream's categories and classes beforehand."""

    def __init__(self, name: str, stream: Stream) -> None:
        self.name, self.stream = name, stream
        # Imported here, since it starts Java and is installed only on request.
        classifiers, streams, self._core = (
            import_module(f"capymoa.{module}") for module in ("classifier", "stream", "core")
        )
        self._features = list(dict.fromkeys(name for x, _ in stream.rows for name in x))
        self._classes = list(dict.fromkeys(y for _, y in stream.rows))
        self._codes = {}
        for feature in stream.nominal:
            categories = sorted({x[feature] for x, _ in stream.rows if feature in x})
            self._codes[feature] = {category: code for code, category in enumerate(categories)}
        sizes = {str(name): len(codes) for name, codes in self._codes.items()}
        sizes["label"] = len(self._classes)
        self._schema = streams.Schema.from_custom(
            features=[*map(str, self._features), "label"],
            target="label",
            categories={name: list(map(str, range(size))) for name, size in sizes.items()},
        )
        self._tree = getattr(classifiers, name)(self._schema)

    def learn_one(self, x: dict[Any, Any], y: Any) -> None:
        self._tree.train(self._instance(x, self._classes.index(y)))

    def predict_one(self, x: dict[Any, Any], **_: Any) -> Any:
        code = self._tree.predict(self._instance(x, 0))
        return None if code is None else self._classes[code]

    @property
    def n_leaves(self) -> float:
        """Counted in the printed tree, since HAT's own count is wrong. PLASTIC prints none: NaN."""
        return str(self._tree.moa_learner.toString()).count("Leaf ") or math.nan

    @property
    def _multiclass(self) -> bool:
        return True

    def _instance(self, x: dict[Any, Any], label: int) -> Any:
        coded = {k: self._codes[k][v] if k in self._codes else v for k, v in x.items()}
        values = np.array([coded.get(name, math.nan) for name in self._features], np.float64)
        return self._core.LabeledInstance.from_array(self._schema, values, label)
