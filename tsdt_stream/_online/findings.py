"""Gathers all that looks wrong in the default learner's rows, constraints and tree."""

from tsdt_stream._core.jit import Floats
from tsdt_stream._data.schema import Schema
from tsdt_stream._data.window import Rows
from tsdt_stream._online.constraints import doubtful_constraints
from tsdt_stream._online.diagnosis import (
    doubtful_classes,
    doubtful_features,
    doubtful_labels,
    doubtful_weights,
)
from tsdt_stream._online.grower import Grower
from tsdt_stream._online.parameters import OnlineParameters
from tsdt_stream._online.target_diagnosis import doubtful_order, doubtful_targets
from tsdt_stream._stream.contract import Finding


class Examiner:
    """It looks at the rows once for each round, since that takes far longer than learning one."""

    def __init__(self, parameters: OnlineParameters, schema: Schema) -> None:
        self._parameters, self._schema = parameters, schema
        self._counts: Floats | None = None  # Each round makes this array anew.
        self._of_rows: list[Finding] = []

    def findings(self, grower: Grower, rows: Rows, n_seen: int, has_drifted: bool) -> list[Finding]:
        served, schema, parameters = grower.served, self._schema, self._parameters
        if self._counts is not served.leaves.counts or served.leaves.scale["n_wild"].any():
            self._of_rows = [
                *doubtful_targets(rows, served, schema, has_drifted),
                *doubtful_weights(rows),
                *doubtful_labels(schema.labels),
                *doubtful_features(rows, served, schema),
            ]
            self._counts = served.leaves.counts
        return [
            *doubtful_constraints(schema, parameters.min_leaf_rows, len(rows.labels)),
            *self._of_rows,
            *doubtful_order(grower.monitor.runs, n_seen, schema),
            *doubtful_classes(served, schema, parameters._costs, grower.loss),
        ]
