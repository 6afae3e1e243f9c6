"""What the row buffer and the engine need of a learner."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from numpy.typing import NDArray

from tsdt_stream._core.jit import Floats
from tsdt_stream._core.savepoint import Restore
from tsdt_stream._data.scalars import Name, Scalar
from tsdt_stream._data.schema import Schema
from tsdt_stream._diagnostics.findings import Finding
from tsdt_stream._stream.listener import Listener
from tsdt_stream._tree.structure import Split, Structure
from tsdt_stream._tree.tree import Tree


class Rival(NamedTuple):
    """One way to begin a tree, with the Normal posterior of the best objective found under it."""

    split: Split | None  # None for a lone leaf
    mean: float
    std: float


class Memo(dict[int, Any]):
    """Works out a leaf's output when it is first asked for."""

    def __init__(self, work_out: Callable[[int], Any]) -> None:
        self._work_out = work_out

    def __missing__(self, leaf: int) -> Any:
        self[leaf] = output = self._work_out(leaf)
        return output


class StreamLearner(Protocol):
    """Learns from encoded rows. How they are cut into blocks makes no difference."""

    parameters: Any
    schema: Schema
    listener: Listener | None
    patience: Memo  # by leaf, the weight to be learnt before its outputs change, short of an event

    @property
    def structure(self) -> Structure: ...

    @property
    def n_seen(self) -> int: ...

    @property
    def n_bytes(self) -> int:
        """An estimate of the memory that it holds between rounds."""

    def tree(self) -> Tree: ...

    @property
    def answers(self) -> Memo:
        """Each leaf's prediction, or None before the first row."""

    @property
    def probabilities(self) -> Memo:
        """Each leaf's, as a dict by class."""

    def rivals(self) -> list[Rival]:
        """The search's choices at the root, as far as they are at hand. Asking costs little."""

    def facts(self) -> dict[str, Any]:
        """The learner's part of the summary."""

    def findings(self) -> list[Finding]:
        """The learner's warnings, beyond the schema's."""

    def longest_block(self) -> int:
        """The most rows that `learn_block` takes."""

    def rows_to_next_event(self) -> int:
        """The rows after which the tree's structure may change, and not before."""

    def extend_schema(self, x: dict[Name, Scalar], y: Scalar) -> None:
        """Make room for the unseen features, categories and class of a checked row."""

    def learn_block(self, values: Floats, labels: NDArray[Any], weights: Floats) -> int:
        """Learn a block of rows, at least up to the next event, and return how many."""

    def savepoint(self) -> Restore:
        """A function that makes it whole again, with a prefix of the rows given from now on."""
