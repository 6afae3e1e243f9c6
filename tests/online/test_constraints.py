import io
import pickle
import random
from collections import Counter
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import pytest

from tests.naive import best_value, breaks_order, features_used, leaves, objective, walk
from tests.online.test_refine import random_problem
from tests.streams import feed, fitted, learnt
from tsdt_stream import ClassicTSDTClassifier, InvalidRowError, TSDTClassifier


def loans(n_rows, seed=0, *, rate=1.0, is_steady=False):
    """Risk mostly rises with debt and falls with income, but not everywhere, and not for good."""
    rng = random.Random(seed)
    rows = []
    for row in range(n_rows):
        x = {
            "debt": round(rng.random(), 2),
            "income": rng.randrange(10),
            "region": rng.choice("nesw"),
            "gender": rng.choice("fm"),
        }
        risk = x["debt"] - x["income"] / 20 + 0.3 * (x["gender"] == "m")
        risk -= 0.7 * (x["debt"] > 0.8 and x["region"] in "ns")
        if not is_steady and row > n_rows * 0.7:
            risk = 1 - risk if seed % 2 else 0.2 + 0.6 * (x["region"] == "e")
        present = {name: value for name, value in x.items() if rng.random() > 0.03}
        rows.append((present, "yes" if rng.random() < risk * rate else "no"))
    return rows


def refined(rows, penalty, **parameters):
    model = learnt(rows, split_penalty=penalty, caution=0, detect_drift=False, **parameters)
    model.refine(seconds=60)
    return model.to_dict()


@pytest.mark.parametrize("seed", range(24))
def test_the_optimum_under_limits_on_leaves_and_rows_is_that_of_brute_force(seed):
    rng = random.Random(seed)
    rows, penalty, depth = random_problem(rng), rng.choice([0.0005, 0.01]), rng.choice([2, 3, 16])
    limits = {"max_leaves": rng.randint(1, 6), "min_leaf_rows": rng.randint(2, 12)}
    limits = dict([list(limits.items())[seed % 3]] if seed % 3 < 2 else limits)
    tree = refined(rows, penalty, max_depth=depth, **limits)
    best = best_value(
        rows, lambda n: max(n.values()) / len(rows), lambda _: penalty, depth, **limits
    )
    assert tree["optimal"]
    assert objective(tree, rows) == pytest.approx(best)


def best_monotone_value(rows, penalty):
    """Over every labelling of a 3 by 3 grid that never falls with `a`, by its smallest tree."""

    def value(steps):
        @cache
        def n_splits(box):
            if len({a >= steps[b] for a, b in product(*box)}) == 1:
                return 0
            halves = [
                [(*box[:axis], part, *box[axis + 1 :]) for part in (side[:cut], side[cut:])]
                for axis, side in enumerate(box)
                for cut in range(1, len(side))
            ]
            return 1 + min(sum(map(n_splits, two)) for two in halves)

        hits = sum((x["a"] >= steps[x["b"]]) == y for x, y in rows)
        return hits / len(rows) - penalty * n_splits(((0, 1, 2),) * 2)

    return max(map(value, product(range(4), repeat=3)))


def test_a_monotone_tree_that_is_called_optimal_is_that_of_brute_force():
    outcomes = Counter()
    for seed in range(40):
        rng = random.Random(seed)
        rates = {(a, b): rng.random() + 0.25 * (a - 1) for a, b in product(range(3), repeat=2)}
        cells = [*rates] * 12
        rows = [({"a": a, "b": b}, rng.random() < rates[a, b]) for a, b in cells]
        tree = refined(rows, 0.01, monotone={"a": 1})
        shortfall = best_monotone_value(rows, 0.01) - objective(tree, rows)
        assert not breaks_order(tree, "a", 1, True)
        assert shortfall > -1e-9
        outcomes[tree["optimal"], shortfall < 1e-9] += 1
    assert outcomes[True, False] == 0
    assert outcomes[True, True] >= 10
    assert outcomes[False, False] <= 4


@pytest.mark.parametrize("seed", range(8))
def test_no_served_tree_breaks_a_constraint(seed):
    rng = random.Random(seed)
    most, least = rng.choice([3, 8, 30]), rng.choice([5, 40])
    model = TSDTClassifier(
        seed=seed,
        caution=rng.choice([0, 1]),
        window_size=rng.choice([300, 65_536]),
        objective=rng.choice(["accuracy", "log_loss"]),
        class_costs=rng.choice([None, {"yes": 3}]),
        max_leaves=most,
        min_leaf_rows=least,
        monotone={"debt": 1, "income": -1},
        exclude=["gender"],
    )
    sizes = set()
    for row, (x, y) in enumerate(loans(1500, seed), 1):
        model.learn_one(x, y, rng.choice([0.1, 1, 20]) if seed > 5 else 1)
        if row == 1000:
            model.refine(0.02)
        if row % 7 == 0 and row >= least and len((tree := model.to_dict())["classes"]) == 2:
            sizes.add(tree["n_leaves"])
            assert min(leaf["n_rows"] for leaf in leaves(tree)) >= least
            assert "gender" not in features_used(tree)
            assert not breaks_order(tree, "debt", 1, "yes")
            assert not breaks_order(tree, "income", -1, "yes")
    assert 2 < max(sizes) <= most


def test_without_constraints_the_same_stream_breaks_them():
    tree = learnt(loans(6000, is_steady=True)).to_dict()
    assert "gender" in features_used(tree)
    assert breaks_order(tree, "debt", 1, "yes")


def test_a_limit_on_leaves_is_searched_for_and_not_pruned_to():
    """The best tree starts with `a`, but no pruning of it is as good as the parity alone."""
    rng = random.Random(0)
    xs = [{name: rng.random() < 0.5 for name in "abcde"} for _ in range(3000)]
    rows = [(x, x["d"] if x["a"] and x["e"] else x["b"] != x["c"]) for x in xs]
    assert features_used(learnt(rows, max_leaves=4).to_dict()) == {"b", "c"}


def test_a_monotone_tree_may_rise_on_both_sides_of_a_split():
    grid = pd.DataFrame(product(range(4), repeat=2), columns=["a", "b"]).sample(
        2000, replace=True, random_state=0
    )
    model = fitted(grid, grid.a + grid.b > 3, monotone={"a": 1, "b": 1})
    assert (model.predict_many(grid) == (grid.a + grid.b > 3)).all()


@pytest.mark.parametrize("labels", [(0, 1), (1, 0), ("b", "a"), (False, True)])
def test_a_direction_is_for_the_greater_label_whichever_comes_first(labels):
    rows = [({"v": v % 10, "flag": v % 10 > 4}, labels[v % 10 > 4]) for v in range(200)]
    sign = 1 if labels[1] > labels[0] else -1
    for name, other in (("v", "flag"), ("flag", "v")):
        assert learnt(rows, monotone={name: sign}, exclude=[other]).n_leaves == 2
        assert learnt(rows, monotone={name: -sign}, exclude=[other]).n_leaves == 1


def test_a_constrained_model_is_the_same_however_it_is_fed_or_stored():
    rows = loans(1200)
    given = {"max_leaves": 6, "min_leaf_rows": 20, "monotone": {"debt": 1}, "exclude": ["gender"]}
    whole = learnt(rows, **given)
    resumed = feed(pickle.loads(pickle.dumps(learnt(rows[:700], **given))), rows[700:])
    framed = fitted(pd.DataFrame([x for x, _ in rows]), [y for _, y in rows], **given)
    assert whole.to_dict() == resumed.to_dict() == framed.to_dict()
    assert whole.summary == resumed.summary == framed.summary
    assert whole.clone()._get_params() == whole._get_params()


def test_an_excluded_feature_is_not_read_or_stored():
    rows = [(x | {"note": ["a secret", row]}, y) for row, (x, y) in enumerate(loans(300))]
    rows = [(x | {"gender": f"secret {x.get('gender')}"}, y) for x, y in rows]
    model = learnt(rows, exclude=["gender", "note"])
    model.learn_many(pd.DataFrame([x for x, _ in rows]), [y for _, y in rows])
    model._engine.dump(file := io.BytesIO())
    assert b"secret" not in file.getvalue()
    assert model.summary["n_features"] == 3
    assert model.predict_one(rows[0][0]) == walk(model.to_dict(), rows[0][0])["prediction"]


@pytest.mark.parametrize(
    ("given", "warning"),
    [
        ({"exclude": ["Gender"]}, "exclude has 'Gender', which no row.*did you mean 'gender'"),
        ({"monotone": {"dept": 1}}, "monotone has 'dept', which no row.*did you mean 'debt'"),
        ({"min_leaf_rows": 800}, "rows held are too few for two leaves"),
    ],
)
def test_a_constraint_that_does_nothing_is_warned_of(given, warning):
    rows = loans(1000, is_steady=True)
    with pytest.warns(UserWarning, match=warning):
        fitted(pd.DataFrame([x for x, _ in rows]), [y for _, y in rows], **given)


@pytest.mark.parametrize(
    ("x", "y", "cause"),
    [({"grade": "B"}, 0, "'grade' has a direction.*category 'B'"), ({}, 2, "third class")],
)
def test_a_row_to_which_monotone_cannot_apply_is_refused(x, y, cause):
    model = learnt([({}, 0), ({}, 1)], monotone={"grade": 1})
    for learn in (
        model.learn_one,
        lambda x, y: model.learn_many(pd.DataFrame([x | {"a": 1}]), [y]),
    ):
        with pytest.raises(InvalidRowError, match=cause):
            learn(x, y)
    assert model.summary["n_seen"] == 2


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"max_leaves": 0}, "max_leaves must be greater than or equal to 1"),
        ({"min_leaf_rows": 0.1}, "min_leaf_rows must be a valid integer"),
        ({"min_leaf_rows": 200, "window_size": 100}, "raise window_size"),
        ({"monotone": [1, 0]}, "a dict from features"),
        ({"monotone": {"a": "up"}}, "direction of 'a' must be 1"),
        ({"monotone": {"a": 1}, "nominal_attributes": ["a"]}, "'a', which is a category"),
        ({"monotone": {"a": np.int8(1)}, "exclude": ["a"]}, "'a', which is excluded"),
        ({"exclude": "gender"}, "a list of names"),
    ],
)
def test_a_constraint_that_cannot_apply_is_refused(given, cause):
    with pytest.raises(ValueError, match=cause):
        TSDTClassifier(**given)


def test_the_classic_learner_refuses_constraints_by_name():
    with pytest.raises(TypeError, match="max_leaves"):
        ClassicTSDTClassifier(max_leaves=8)
