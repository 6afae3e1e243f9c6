"""Posts a source's rows in turn, and tells the service how far the source has come."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from tsdt_cli.commands.terminal import warn
from tsdt_cli.files.examples import LabelledRows
from tsdt_stream._core.jit import Flags
from tsdt_stream.client import Model, ServiceError

WAYS_OUT = (
    "If these are new rows, as in another month's file, leave out --id; "
    "if they replace the earlier ones, add --correct"
)
CONFLICT = 409


class Totals:
    def __init__(self, *, is_correcting: bool) -> None:
        self._is_correcting = is_correcting
        self._counts = {"accepted": 0, "duplicates": 0, "corrected": 0}

    def add(self, receipt: Mapping[str, Any]) -> None:
        self._counts = {key: total + receipt.get(key, 0) for key, total in self._counts.items()}

    @property
    def has_learnt(self) -> bool:
        return bool(self._counts["accepted"] or self._counts["corrected"])

    def __str__(self) -> str:
        corrected = "corrected {corrected:,}; " * self._is_correcting
        text = f"Learnt {{accepted:,}} events; {corrected}{{duplicates:,}} were there already."
        return text.format(**self._counts)


class Delivery:
    def __init__(self, model: Model, source: str, *, has_ids: bool, is_correcting: bool) -> None:
        self._model, self.source = model, source
        self._has_ids, self._is_correcting = has_ids, is_correcting
        self.reached = 0  # the offset up to which the service has this source
        self.warnings: list[str] = []  # that the receipts have had
        self.totals = Totals(is_correcting=is_correcting)

    def send(
        self, rows: LabelledRows, first: int, is_known: Flags, mark_at: Callable[[int], str]
    ) -> None:
        """The rows' offsets count from `first`. `mark_at` gives the mark up to an offset."""
        new, known = np.flatnonzero(~is_known), np.flatnonzero(is_known)
        if self._is_correcting and len(known):
            # An empty range brings no new row, but the ids that the service knows are checked.
            self._post(rows.take(known), lambda *_: {"start": 1, "stop": 1})
        else:
            self.totals.add({"duplicates": len(known)})
        if len(new):
            ends = [self.reached, *(first + new + 1).tolist()]
            self._post(
                rows.take(new) if len(known) else rows,
                lambda low, high: {
                    "start": ends[low],
                    "stop": ends[high],
                    "mark": mark_at(ends[high]),
                },
            )
            self.reached = ends[-1]

    def finish(self, stop: int, mark: str) -> None:
        """Have the source's last range take in the known rows after it, and the corrected ones."""
        if self.reached < stop and (self.reached or self._is_correcting):
            self._model._reach(
                {"source": self.source, "start": self.reached, "stop": stop, "mark": mark}
            )

    def tell_warnings(self) -> None:
        while self.warnings:
            warn(self.warnings.pop(0))

    def _post(self, rows: LabelledRows, span_of: Callable[[int, int], dict[str, Any]]) -> None:
        def query(low: int, high: int) -> dict[str, Any]:
            return {"source": self.source, "correct": self._is_correcting, **span_of(low, high)}

        try:
            receipt = self._model._learn(rows.X, rows.y, rows.w, rows.ids, query)
        except ServiceError as error:
            if error.status == CONFLICT and error.position is not None:
                raise ValueError(self._ways_out(error.detail.rpartition(". If")[0])) from None
            raise
        self.totals.add(receipt)
        self.warnings += receipt.get("warnings", ())

    def _ways_out(self, cause: str) -> str:
        if self._has_ids:
            return f"{cause}. {WAYS_OUT}"
        return (
            "this file has been sent before, and was then read another way; take those rows back "
            "with `tsdt erase --events`, or send it to another model"
        )
