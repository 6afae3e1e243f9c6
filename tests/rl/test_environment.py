import math
import random

import gymnasium
import numpy as np
import pandas as pd
import pytest
from gymnasium.utils.env_checker import check_env
from sklearn.metrics import f1_score

from benchmarks.rl import decoy_xor
from tests.rl.conftest import X, Y
from tsdt_stream.rl import Growth, Rewards, TreeEnv, _branches

pytestmark = pytest.mark.slow


def play(env, actions):
    env.reset(seed=0)
    return [env.step(action) for action in actions]


def play_at_random(env, seed):
    env.reset(seed=seed)
    env.action_space.seed(seed)
    steps = [env.step(env.action_space.sample())]
    while not steps[-1][2]:
        steps.append(env.step(env.action_space.sample()))
    return steps


def gini(labels):
    return 1 - sum((labels.count(label) / len(labels)) ** 2 for label in set(labels))


@pytest.mark.parametrize("action", ["feature", "threshold"])
@pytest.mark.parametrize("state", ["path", "tree", "samples", "features"])
def test_gymnasiums_checker_passes(state, action):
    env = TreeEnv(X, Y, state=state, action=action, render_mode="ansi")
    check_env(env, skip_render_check=True)
    assert all(step[0] in env.observation_space for step in play_at_random(env, 0))
    assert env.render() == env.tree().export()


@pytest.mark.parametrize("seed", range(8))
def test_each_features_gain_is_that_of_a_plain_search(seed):
    rng = random.Random(seed)
    least, labels = rng.randint(1, 25), rng.choices("abc", k=60)
    columns = {
        "number": rng.choices([None, *range(9)], k=60),
        "kind": rng.choices("xyz", [5, 2, 1], k=60),
        "constant": [1] * 60,
    }
    sides = {
        "number": [{*range(cut), *gap} for cut in range(10) for gap in ([], [None])],
        "kind": [{kind} for kind in "xyz"],
        "constant": [],
    }
    _, info = TreeEnv(pd.DataFrame(columns), labels, growth=Growth(min_leaf_rows=least)).reset()
    for at, (name, values) in enumerate(columns.items()):
        gains = []
        for side in sides[name]:
            pairs = list(zip(values, labels, strict=True))
            parts = [[y for v, y in pairs if (v in side) == is_low] for is_low in (True, False)]
            if min(map(len, parts)) >= least:
                gains.append(1 - sum(len(p) * gini(p) for p in parts) / (60 * gini(labels)))
        assert info["action_mask"][at] == bool(gains)
        assert info["gains"][at] == pytest.approx(max(gains, default=0))


@pytest.mark.parametrize("action", ["feature", "threshold"])
@pytest.mark.parametrize("seed", range(5))
def test_a_random_tree_keeps_its_limits_and_predicts_as_it_was_scored(seed, action):
    growth = Growth(max_splits=9, max_depth=3, min_leaf_rows=20)
    env = TreeEnv(X, Y, action=action, growth=growth)
    steps = play_at_random(env, seed)
    tree, nodes = env.tree(), env.tree().to_dataframe()
    assert len(steps) <= 9
    assert nodes.depth.max() <= 3
    assert min(sum(counts.values()) for counts in nodes.counts) >= 20
    assert tree.f1 == pytest.approx(f1_score(Y, tree.predict(X), average="weighted"))
    assert tree.f1 >= steps[-1][4]["f1"] - 1e-12
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(env.action_space.sample())


def test_the_leaf_that_holds_most_impurity_is_split_next():
    table = pd.DataFrame({"a": [0] * 20 + [1] * 100, "b": [0, 1] * 60})
    env = TreeEnv(table, [0, 1] * 10 + [0, 1] * 40 + [0] * 20, growth=Growth())
    play(env, [0, 1])
    low, high = env.tree().to_dict()["root"]["children"]
    assert ("children" in low, "children" in high) == (False, True)


def test_rewards_follow_their_formulas():
    def rewards(**options):
        steps = play(TreeEnv(*decoy_xor(0), rewards=Rewards(**options)), [0, 1, 1])
        assert [step[2] for step in steps] == [False, False, True]
        return np.array([step[1] for step in steps]), np.array([step[4]["f1"] for step in steps])

    worth, (_, start) = 1 + math.log(11 / 3), TreeEnv(*decoy_xor(0)).reset()
    assert rewards(node_weight=0)[0] == pytest.approx([0, 0, worth])
    assert rewards(tree_weight=0)[0].sum() == pytest.approx(start["gini"])
    by_f1, f1 = rewards(measure="f1", tree_weight=0, node_weight=2, split_cost=0.1)
    assert by_f1 == pytest.approx(2 * np.diff([start["f1"], *f1]) - 0.1)
    early, _ = rewards(node_weight=0, early_tree_weight=0.5, tree_weight=0.5)
    assert early == pytest.approx(0.5 * f1 * (1 + np.log(11 / np.arange(1, 4))))


@pytest.mark.parametrize(
    ("limit", "n_steps"),
    [({"target_f1": 0.7}, 1), ({"target_gini": 0.45}, 1), ({"max_splits": 2}, 2)],
)
def test_each_rule_stops_the_tree(limit, n_steps):
    steps = play(TreeEnv(*decoy_xor(0), growth=Growth(**limit)), [2, 0][:n_steps])
    assert [step[2] for step in steps] == [False] * (n_steps - 1) + [True]


def test_a_useless_action_wastes_a_step_and_a_bad_one_changes_nothing():
    env = TreeEnv(*decoy_xor(0))
    *_, (_, reward, _, _, info) = play(env, [0, 0])
    assert (reward, info["n_splits"], info["action_mask"].tolist()) == (0, 1, [0, 1, 1])
    with pytest.raises(ValueError, match="not in Discrete"):
        env.step(3)
    assert env.step(1)[0][-3] == pytest.approx(3 / 11)


def test_a_threshold_action_moves_the_threshold():
    env = TreeEnv(np.arange(50.0)[:, None], [0] * 25 + [1] * 25, action="threshold")
    sizes = [play(env, [np.array([0, place])])[0][4]["gini"] for place in (-1, -0.5, 0, 0.5, 1)]
    assert sizes[0] > sizes[1] > sizes[2] == 0 < sizes[3] < sizes[4]


def test_dropping_the_cache_changes_no_episode(monkeypatch):
    def rewards():
        env = TreeEnv(X, Y)
        return [[step[1] for step in play_at_random(env, seed % 3)] for seed in range(6)]

    cached = rewards()
    monkeypatch.setattr(_branches, "_CACHE_BYTES", 0)
    assert rewards() == cached
