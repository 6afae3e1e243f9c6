import json
import subprocess
import sys

import pytest

from tests.streams import learnt, signs

SCRIPT = """
import sys
from tests.streams import fitted, learnt, mixed, uniform
from tsdt_stream._core.jit import Kernel
from tsdt_stream._engine import compile_kernels

def n_compiled():
    modules = [vars(m) for name, m in sys.modules.items() if name.startswith("tsdt_")]
    return sum(len(k.entry.signatures) for m in modules for k in m.values() if type(k) is Kernel)

compile_kernels()
before = n_compiled()
model = learnt(mixed(3000), window_size=500, split_penalty=0, caution=1)
model.learn_one({}, "stay", w=2)
model.refine(0.01)
X, chance = uniform(60_000)
X["shop"] = (300 * X.a).astype(int).astype(str)
fitted(X, (X.a < 0.1) & (chance < 0.5), class_costs="balanced").predict_many(X)
print(n_compiled() - before, "tsdt_service" in sys.modules)
"""


@pytest.mark.slow
def test_warming_up_compiles_everything_and_the_library_stands_alone(request):
    output = subprocess.check_output([sys.executable, "-c", SCRIPT], cwd=request.config.rootpath)
    assert output.split() == [b"0", b"False"]


SCORING = """
import sys
import pandas as pd
from tsdt_stream import Tree

tree = Tree.from_dict(sys.stdin.read())
print(*tree.predict_many(pd.DataFrame({"a": [-1, 1]})), tree.predict_one({"a": 1}))
print(*{"numba", "river", "scipy"} & sys.modules.keys())
"""


def test_scoring_a_trees_json_loads_no_compiler_and_no_learner():
    document = json.dumps(learnt(signs(50)).to_dict())
    output = subprocess.check_output([sys.executable, "-c", SCORING], input=document, text=True)
    assert output.split() == ["False", "True", "True"]
