"""What the classifiers, the intake and the service need of a learner."""

from typing import Any, Protocol, TypeVar

from numpy.typing import NDArray

from tsdt_stream._encoding.encoder import Encoder
from tsdt_stream._encoding.scalars import Name, Scalar
from tsdt_stream._jit import Floats
from tsdt_stream._settings import CommonSettings
from tsdt_stream._tree.rival import Rival
from tsdt_stream._tree.shape import Shape
from tsdt_stream._tree.tree import Tree
from tsdt_stream._witness import Witness


class StreamLearner(Protocol):
    """Learns from encoded rows. How they are cut into blocks makes no difference."""

    encoder: Encoder
    witness: Witness | None

    @property
    def settings(self) -> CommonSettings: ...

    @property
    def shape(self) -> Shape: ...

    @property
    def n_seen(self) -> int: ...

    @property
    def n_bytes(self) -> int:
        """The memory that it holds at rest, nearly."""

    def tree(self) -> Tree: ...

    def rivals(self) -> list[Rival]:
        """The search's choices at the root. Asking changes nothing."""

    def facts(self) -> dict[str, Any]:
        """Its own part of the classifier's summary."""

    def longest_block(self) -> int:
        """The most rows that `absorb` takes."""

    def rows_to_next_event(self) -> int:
        """The rows after which the tree's structure may change, and not before."""

    def admit(self, x: dict[Name, Scalar], y: Scalar) -> None:
        """Make room for whatever is new in a checked row."""

    def absorb(self, values: Floats, labels: NDArray[Any], weights: Floats) -> int:
        """Learn a block of rows, at least up to the next event, and return how many."""


AnyLearner = TypeVar("AnyLearner", bound=StreamLearner)
