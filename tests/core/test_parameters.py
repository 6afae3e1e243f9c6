"""A parameter is declared once, and every host takes it from there."""

import inspect
import re
from pathlib import Path

import pytest

from tsdt_service._api.parameters import KINDS
from tsdt_stream import ClassicTSDTClassifier, TSDTClassifier, TSDTRegressor
from tsdt_stream._engine import LEARNERS

DOCS = Path(__file__).parents[2] / "docs"
ESTIMATORS = {"tsdt": TSDTClassifier, "classic": ClassicTSDTClassifier, "regressor": TSDTRegressor}


@pytest.mark.parametrize("learner", LEARNERS)
def test_the_estimator_and_the_service_offer_what_is_declared(learner):
    kind, declared = ESTIMATORS[learner], LEARNERS[learner]
    signature = inspect.signature(kind).parameters.values()
    assert [(p.name, p.default) for p in signature] == [(p.name, p.default) for p in declared]
    for own in declared:
        assert own.text in " ".join(kind.__doc__.split())
        assert KINDS[learner].model_fields[own.name].description == own.text


@pytest.mark.parametrize(("learner", "page"), [("tsdt", "python.md"), ("classic", "classic.md")])
def test_the_reference_lists_every_parameter(learner, page):
    first_cells = "".join(re.findall(r"^\| [^|]*", (DOCS / page).read_text(), re.MULTILINE))
    assert [own.name for own in LEARNERS[learner] if f"`{own.name}`" not in first_cells] == []
