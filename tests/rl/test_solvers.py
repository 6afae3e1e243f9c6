import numpy as np
import pytest

from benchmarks.rl import decoy_xor, easy_set
from tests.rl.conftest import X, Y, quick
from tsdt_stream.rl import RLTreeClassifier, _networks
from tsdt_stream.rl._replay import Replay, Steps

pytestmark = pytest.mark.slow


def constant(*outputs):
    return [(np.zeros((1, len(outputs))), np.array(outputs, float))]


def step(action, allowed=(1, 1, 1)):
    one = Steps([0.0], action, 0.1, 0.5, [0.0], allowed)
    return Steps(*(np.array([value], float) for value in one))


def test_dqn_and_double_dqn_differ_in_who_picks_the_next_action():
    network, target = constant(0.3, 0.9, 0.0), constant(0.8, 0.2, 1.0)
    for loss, allowed, future in [
        (_networks.dqn_loss, (1, 1, 1), 1.0),
        (_networks.dqn_loss, (1, 1, 0), 0.8),
        (_networks.double_dqn_loss, (1, 1, 1), 0.2),
    ]:
        error = 0.1 + 0.5 * future - 0.3
        assert loss(network, target, step(0, allowed)) == pytest.approx(error**2 / 2, rel=1e-4)


def test_nafs_q_is_the_value_less_a_square():
    network, target = constant(0.4, 0.5, 0.0), constant(0.8, 0, 0)
    for action in (np.tanh(0.5), -0.2):
        q = 0.4 - np.log(2) * (action - np.tanh(0.5)) ** 2 / 2
        loss = _networks.naf_loss(network, target, step([action]))
        assert loss == pytest.approx((0.1 + 0.5 * 0.8 - q) ** 2 / 2, rel=1e-4)


def test_the_replay_keeps_the_latest_steps_whole():
    replay = Replay(5)
    for number in range(12):
        replay.add(Steps([number], number, number, 0, [number + 1], [1]))
    batch = replay.sample(np.random.default_rng(0), 200)
    assert set(batch.reward) == {7, 8, 9, 10, 11}
    assert np.array_equal(batch.next_state, batch.state + 1)


@pytest.mark.parametrize("solver", ["dqn", "ddqn"])
@pytest.mark.parametrize("seed", range(3))
def test_the_policy_learns_to_pass_over_the_decoy(solver, seed):
    model = RLTreeClassifier(solver, seed=seed).fit(*decoy_xor(seed))
    for tree in (model.policy_tree_, model.best_tree_):
        assert (tree.f1, tree.n_leaves) == (1, 4)
    assert model.history_.reward[-50:].mean() > model.history_.reward[:50].mean() + 0.3


def test_naf_solves_the_easy_set():
    model = RLTreeClassifier("naf", seed=0).fit(*easy_set(0))
    assert (model.best_tree_.f1, model.best_tree_.n_leaves) == (1, 3)
    assert model.policy_tree_.f1 >= 0.9
    assert model.history_.reward[-50:].mean() > model.history_.reward[:50].mean() + 0.3


@pytest.mark.parametrize(("solver", "state"), [("ddqn", "samples"), ("naf", "path")])
def test_seeded_runs_repeat(solver, state):
    one, same, other = (quick(solver, state=state, seed=seed).fit(X, Y) for seed in (1, 1, 2))
    assert one.history_.loss.notna().any()
    assert one.history_.equals(same.history_)
    assert not one.history_.equals(other.history_)
    assert one.policy_tree_.to_dict() == same.policy_tree_.to_dict()
