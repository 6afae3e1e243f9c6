import pandas as pd

from tests.streams import mixed
from tsdt_stream.rl import RLTreeClassifier, Training

_ROWS = mixed(600)[:400]  # before its drift
X, Y = pd.DataFrame([x for x, _ in _ROWS]), [y for _, y in _ROWS]


def quick(solver="dqn", **options):
    return RLTreeClassifier(solver, **{"seed": 0, "training": Training(episodes=30)} | options)
