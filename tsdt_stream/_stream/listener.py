"""What a learner tells the host that keeps its records."""

from typing import Any, Literal, Protocol

from numpy.typing import NDArray

from tsdt_stream._core.jit import Floats
from tsdt_stream._tree.tree import Tree

Change = Literal["structure", "drift", "false_alarm"]
MAX_FORECAST_CLASSES = 32  # Past this, a forecast gives only the true class's probability.
NO_GUESS = -1  # in place of a predicted class, for the first row of a stream


class Listener(Protocol):
    def predicted(self, labels: NDArray[Any], forecasts: Floats) -> None:
        """Rows were learnt, with these class codes.

        A row of `forecasts` has the code of the class that was predicted before the label was seen,
        or -1 if there was none; the probability that the true class was given; and then, from a
        learner that offers them, the probabilities of all the classes.

        In a regression, `labels` are the targets, and a forecast is only the prediction, or NaN.
        """

    def changed(self, change: Change, tree: Tree) -> None:
        """The change came at the latest row, and the tree is now served."""
