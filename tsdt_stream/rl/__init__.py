"""Trees grown on a table by deep reinforcement learning, after Absenger (2018)."""

from tsdt_stream._errors import require_extra

require_extra("rl", "gymnasium", "jax", "matplotlib", "optax", "sklearn")

from tsdt_stream._fitted import FittedTree  # noqa: E402
from tsdt_stream.rl._classifier import RLTreeClassifier  # noqa: E402
from tsdt_stream.rl._config import Growth, Rewards, Training  # noqa: E402
from tsdt_stream.rl._environment import TreeEnv  # noqa: E402

__all__ = ["FittedTree", "Growth", "RLTreeClassifier", "Rewards", "Training", "TreeEnv"]

# Pickles and tracebacks name these by their public place, which never moves.
for _name in __all__:
    globals()[_name].__module__ = __name__
