"""What a learner tells whoever keeps its records."""

from typing import Literal, Protocol

from tsdt_stream._jit import Floats, Ints

Change = Literal["structure", "drift", "false_alarm"]
NO_GUESS = -1


class Witness(Protocol):
    def predicted(self, labels: Ints, forecasts: Floats) -> None:
        """Rows were learnt. A forecast is the class predicted and the true one's probability."""

    def changed(self, change: Change) -> None:
        """This has just happened, at the latest row."""
