import random

import pytest

from tests.naive import best_objective, objective
from tests.streams import learnt, mixed, signs
from tsdt_stream import TSDTClassifier


def random_problem(rng):
    kinds = [rng.choice(["ab", "abc", "abcd", range(4)]) for _ in range(rng.randint(2, 4))]
    rule, rows = {}, []
    for _ in range(rng.randint(20, 120)):
        x = {f"f{i}": rng.choice(kind) for i, kind in enumerate(kinds)}
        y = rule.setdefault((x["f0"], x["f1"]), rng.randrange(3))
        rows.append((x, y if rng.random() < 0.7 else rng.randrange(3)))
    return rows


@pytest.mark.parametrize("seed", range(30))
def test_refine_proves_the_optimum_that_brute_force_finds(seed):
    rng = random.Random(seed)
    rows, penalty, depth = (
        random_problem(rng),
        rng.choice([0.0005, 0.01, 0.03]),
        rng.choice([2, 3, 16]),
    )
    model = learnt(rows, split_penalty=penalty, max_depth=depth, caution=0, detect_drift=False)
    model.refine(seconds=60)
    tree = model.to_dict()
    assert tree["optimal"]
    assert objective(tree, rows) == pytest.approx(best_objective(rows, penalty, depth))


@pytest.mark.parametrize("seed", range(5))
def test_the_default_objective_is_proven_too_until_a_new_row(seed):
    rows = random_problem(random.Random(seed))
    model = learnt(rows)
    model.refine(seconds=60)
    assert model.to_dict()["optimal"]
    model.learn_one(*rows[0])
    assert not model.to_dict()["optimal"]


def test_no_proof_is_claimed_when_thresholds_were_left_out():
    model = learnt(signs(500))
    model.refine(seconds=60)
    assert not model.to_dict()["optimal"]


def test_no_proof_is_claimed_when_subsets_were_left_out():
    rng = random.Random(0)
    xs = [{"c": rng.choice("abcdefghijklmn"), "d": rng.choice("pq")} for _ in range(300)]
    rows = [(x, rng.randrange(3)) for x in xs]
    model = learnt(rows, caution=0, max_depth=1)
    model.refine(seconds=60)
    assert not model.to_dict()["optimal"]


@pytest.mark.parametrize("max_size", [0.5, 256])
def test_refine_never_makes_the_tree_worse(max_size):
    rows = mixed(900)[:500]
    model = learnt(rows, caution=0, split_penalty=0.005, max_size=max_size, detect_drift=False)
    before = objective(model.to_dict(), rows)
    for _ in range(3):
        model.refine(seconds=0.05)
        after = objective(model.to_dict(), rows)
        assert after >= before - 1e-9
        before = after


def test_refine_needs_no_rows_but_a_sound_time():
    model = TSDTClassifier()
    model.refine()
    assert not model.to_dict()["optimal"]
    with pytest.raises(ValueError, match="seconds"):
        model.refine(-1)


def test_no_proof_is_claimed_when_features_were_left_out():
    rows = [({f"f{i}": 0 for i in range(40)} | {"z": y}, y) for _, y in signs(200)]
    model = learnt(rows, max_size=1, detect_drift=False)
    model.refine(seconds=60)
    assert not model.to_dict()["optimal"]
