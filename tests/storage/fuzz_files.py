"""Saved models that are well formed but inconsistent: each is refused, or goes on soundly.

Run it as a module, with a seed and a number of files. It caps its own memory and time.
"""

import io
import json
import random
import resource
import signal
import sys
import warnings
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np

from tests.streams import mixed, rentals
from tsdt_stream import InvalidRowError, ModelFileError, Tree
from tsdt_stream._engine import Engine

ODD = [None, True, -1, 0, 1, 2, 0.5, 300, 70_000, 2**31, 2**63, 1e308, "a", "", [], {}, [[]]]
ODD += [float("nan"), float("inf")]
CELLS = {
    "<f8": [np.nan, np.inf, -np.inf, -1, 0, 1e308, 1e-320],
    "<i8": [-1, 0, 5, 2**62, -(2**63)],
    "<i4": [-1, 0, 2, 64, 2**31 - 1],
    "u1": [0, 3, 63, 255],
}


def originals():
    X, y = rentals(700)
    numbers = list(zip(X.to_dict("records"), y.tolist(), strict=True))
    for learner, rows in (("tsdt", mixed(700)), ("regressor", numbers)):
        engine = Engine(learner, seed=0, window_size=600)
        for x, label in rows:
            engine.learn_one(x, label, 1.0)
        yield engine.__getstate__(), rows
    yield (Path(__file__).parents[1] / "formats" / "model-1.tsdt").read_bytes(), mixed(300)


def changed(data, rng):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    if rng.random() < 0.5:
        holder = header = json.loads(members["model.json"])
        path = []
        while True:
            path.append(rng.choice(list(holder if type(holder) is dict else range(len(holder)))))
            inner = holder[path[-1]]
            if not (inner and isinstance(inner, dict | list) and rng.random() < 0.9):
                break
            holder = inner
        near = [inner + 1, inner - 1, inner * 1.0] if type(inner) is int else []
        holder[path[-1]] = value = rng.choice(ODD + 3 * near)
        members["model.json"] = json.dumps(header)
    else:
        name, kind = rng.choice(sorted(members.keys() - {"model.json"})), rng.choice(list(CELLS))
        value, raw = rng.choice(CELLS[kind]), bytearray(members[name])
        cell = np.array(value, kind).tobytes()
        at = len(cell) * rng.randrange(max(len(raw) // len(cell), 1))
        raw[at : at + len(cell)], path = cell, [name, kind, at]
        members[name] = bytes(raw)
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file, (path, value)


def is_accepted(file, rows):
    try:
        engine = Engine.load_untrusted(file, 1024)
    except ModelFileError:
        return False
    for x, y in rows[:400]:
        with suppress(InvalidRowError):
            engine.learn_one(x, y, 1.0)
    Tree.from_dict(json.dumps(engine.tree.to_dict(), allow_nan=False))
    assert Engine.load(io.BytesIO(engine.__getstate__())).summary["n_seen"] == engine.n_seen
    return True


def out_of_time(*_):
    raise SystemExit("a file took too long")


def main(seed, n_files):
    rng, samples, n_accepted, n_faults = random.Random(seed), list(originals()), 0, 0
    warnings.simplefilter("ignore")
    resource.setrlimit(resource.RLIMIT_DATA, (3 * 2**30, 3 * 2**30))
    signal.signal(signal.SIGALRM, out_of_time)
    for _ in range(n_files):
        data, rows = rng.choice(samples)
        file, change = changed(data, rng)
        signal.alarm(60)
        try:
            n_accepted += is_accepted(file, rows)
        except Exception as error:
            n_faults += 1
            print(change, repr(error)[:120], flush=True)
    print(f"{n_accepted} accepted")
    return n_faults


if __name__ == "__main__":
    sys.exit(bool(main(*map(int, sys.argv[1:]))))
