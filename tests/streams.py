"""Small seeded streams, and ways to feed them."""

import random

import numpy as np
import pandas as pd

from tsdt_stream import TSDTClassifier


def learnt(rows, **parameters):
    return feed(TSDTClassifier(**{"seed": 0} | parameters), rows)


def fitted(X, y, w=1.0, **parameters):
    model = TSDTClassifier(**{"seed": 0} | parameters)
    model.learn_many(X, y, w)
    return model


def exported(thing, format, **options):
    """Any export, with the dialect that SQL needs."""
    return thing.export(format, dialect="sqlite" if format == "sql" else None, **options)


def feed(model, rows):
    for x, y in rows:
        model.learn_one(x, y)
    return model


def signs(n_rows, seed=0):
    """The label is whether `a` is positive."""
    rng = random.Random(seed)
    xs = [{"a": rng.uniform(-1, 1)} for _ in range(n_rows)]
    return [(x, x["a"] > 0) for x in xs]


def mixed(n_rows, seed=0):
    """Numbers, categories and gaps; a late feature and a late class; a drift at two thirds."""
    rng = random.Random(seed)
    rows = []
    for row in range(n_rows):
        x = {
            "age": rng.uniform(18, 80),
            "visits": rng.randrange(20),
            "plan": rng.choice(["free", "trial", "pro", "team"]),
            "mobile": rng.random() < 0.5,
        }
        if row > n_rows // 4:
            x["spend"] = rng.expovariate(0.01)
        stays = x["age"] > 40 if x["plan"] in ("free", "trial") else x["visits"] > 5
        y = "stay" if stays == (row < n_rows * 2 // 3) else "leave"
        if x.get("spend", 0) > 200:
            y = "upgrade"
        if rng.random() < 0.05:
            y = rng.choice(["stay", "leave"])
        rows.append(({name: value for name, value in x.items() if rng.random() > 0.05}, y))
    return rows


def parity(n_rows, *, n_bits, n_relevant, noise=0.0, seed=0):
    """The parity of the first bits, beside a decoy that agrees with it 70% of the time."""
    rng = random.Random(seed)
    rows = []
    for _ in range(n_rows):
        bits = [rng.randrange(2) for _ in range(n_bits)]
        y = sum(bits[:n_relevant]) % 2
        x = {f"bit{i}": bit for i, bit in enumerate(bits)} | {"decoy": y ^ (rng.random() > 0.7)}
        rows.append((x, y ^ (rng.random() < noise)))
    return rows


def uniform(n_rows, seed=0):
    """A frame of four uniform features, and one more uniform number for each row."""
    values = np.random.default_rng(seed).random((n_rows, 5))
    return pd.DataFrame(values[:, :4], columns=list("abcd")), values[:, 4]


def rentals(n_rows, seed=0, growth=0.0):
    """A frame and its numeric targets, which grow by this share from the first row to the last."""
    rng = np.random.default_rng(seed)
    hour, temp = rng.integers(24, size=n_rows), rng.uniform(0, 30, n_rows).round(1)
    sky = rng.choice(["clear", "mist", "rain"], n_rows)
    demand = np.where(hour < 7, 30.0, np.where(sky == "rain", 80.0, 120.0 + 4.0 * temp))
    y = demand * np.linspace(1, 1 + growth, n_rows) + rng.normal(0, 8, n_rows)
    return pd.DataFrame({"hour": hour, "temp": temp, "sky": sky}), y
