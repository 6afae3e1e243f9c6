import random
from collections import Counter

import pytest

from tests.naive import best_value, leaves, log_marginal, nats, objective, walk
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


def proven(seed, **parameters):
    rng = random.Random(seed)
    rows, penalty = random_problem(rng), rng.choice([0.0005, 0.01, 0.03])
    parameters |= {"split_penalty": penalty, "max_depth": rng.choice([2, 3, 16])}
    model = learnt(rows, caution=0, detect_drift=False, **parameters)
    model.refine(seconds=60)
    assert model.to_dict()["optimal"]
    return rows, model.to_dict(), penalty, model.max_depth


@pytest.mark.parametrize("seed", range(20))
def test_refine_proves_the_optimum_that_brute_force_finds(seed):
    rows, tree, penalty, depth = proven(seed)
    best = best_value(rows, lambda n: max(n.values()) / len(rows), lambda _: penalty, depth)
    assert objective(tree, rows) == pytest.approx(best)


@pytest.mark.parametrize("seed", range(12))
def test_the_proof_holds_with_costs(seed):
    costs = {0: 1, 1: 5, 2: 0.5}
    rows, tree, penalty, depth = proven(seed, class_costs=costs)
    total = sum(costs[y] for _, y in rows)

    def value(counts):
        return max(costs[y] * n for y, n in counts.items()) / total

    saved = sum(costs[y] for x, y in rows if walk(tree, x)["prediction"] == y) / total
    best = best_value(rows, value, lambda _: penalty, depth)
    assert saved - penalty * tree["n_splits"] == pytest.approx(best)


@pytest.mark.parametrize("seed", range(20))
def test_the_proof_holds_for_log_loss(seed):
    rows, tree, penalty, depth = proven(seed, objective="log_loss")
    totals = Counter(y for _, y in rows)
    [(top, n_top)], n_classes = totals.most_common(1), len(totals)
    prior = dict.fromkeys(totals, 1 / n_classes)
    prior[top] *= max(n_top * (n_classes - 1) / (len(rows) - n_top + 1), 1)
    charge = penalty * nats(totals.values())
    counts = [dict(zip(tree["classes"], leaf["counts"], strict=True)) for leaf in leaves(tree)]
    found = sum(log_marginal(own, prior) for own in counts) - charge * (len(counts) - 1)
    best = best_value(rows, lambda n: log_marginal(n, prior), lambda n: charge * (n - 1), depth)
    assert found == pytest.approx(best)


@pytest.mark.parametrize("seed", range(5))
def test_the_default_objective_is_proven_too_until_a_new_row(seed):
    rows = random_problem(random.Random(seed)) * 5  # A tree with pooled handfuls has no proof.
    model = learnt(rows, detect_drift=False)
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
