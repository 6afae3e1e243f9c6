"""Trees grown on a table by deep reinforcement learning, after Absenger (2018).

Growing a tree needs the `rl` extra. Opening one as a `FittedTree` does not.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tsdt_stream._core.errors import require_extra
from tsdt_stream.rl._config import Growth, Rewards, Training
from tsdt_stream.rl._fitted import FittedTree

if TYPE_CHECKING:
    from tsdt_stream.rl._classifier import RLTreeClassifier
    from tsdt_stream.rl._environment import TreeEnv

__all__ = ["FittedTree", "Growth", "RLTreeClassifier", "Rewards", "Training", "TreeEnv"]

_NEED_THE_EXTRA = {"RLTreeClassifier": "._classifier", "TreeEnv": "._environment"}

# Pickles and tracebacks name the classes by their public place, which never moves.
for _class in (FittedTree, Growth, Rewards, Training):
    _class.__module__ = __name__


def __getattr__(name: str) -> Any:
    if name not in _NEED_THE_EXTRA:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    require_extra(__name__, "rl", "gymnasium", "jax", "matplotlib", "optax", "sklearn")
    found = globals()[name] = getattr(import_module(_NEED_THE_EXTRA[name], __name__), name)
    found.__module__ = __name__
    return found
