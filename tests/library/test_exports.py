import random

from tests.streams import learnt, mixed
from tsdt_stream import TSDTClassifier
from tsdt_stream._exports.text import to_text
from tsdt_stream._tree.document import from_dict


def colours(name="colour", red="red"):
    values = random.Random(0).sample([red] * 60 + ["blue"] * 40, 100)
    return learnt(({name: value}, "stop" if value == red else "go") for value in values)


def test_the_text_shows_every_route():
    assert to_text(colours()._tree()).splitlines() == [
        "├─ colour = red *† → stop (100% of 60)",
        "└─ colour = blue → go (100% of 40)",
        "* also missing values   † also unlisted categories",
    ]


def test_debug_one_ends_at_the_leaf_that_predicts():
    model = colours()
    assert model.predict_one({"colour": "pink"}) == "stop"
    assert model.debug_one({"colour": "pink"}).splitlines() == [
        "colour is another value (pink)",
        "→ stop (100% of 60)",
        "  P(stop) = 1.000",
    ]
    assert model.debug_one({}).startswith("colour is missing\n→ stop")
    assert model.debug_one({"colour": "blue"}).startswith("colour = blue\n→ go")


def test_names_stay_text():
    model = colours(name='<b>"x"\\</b>', red="\x1b[31m\n")
    assert r'label="<b>\"x\"\\</b>"' in model.draw().source
    assert r"= '\x1b[31m\n'" in to_text(model._tree())


def test_the_drawing_and_the_table_have_every_node():
    model = learnt(mixed(1500)[:900])
    table = model.to_dataframe()
    assert model.draw().source.count(" -> ") + 1 == len(table) == model.n_nodes
    assert model.draw(max_depth=1).source.count(" -> ") == (table.depth == 1).sum()
    assert (table.is_leaf.sum(), table.depth.max() + 1) == (model.n_leaves, model.height)
    assert sum(table.counts[0].values()) == 900


def test_an_empty_model_says_so():
    model = TSDTClassifier()
    assert "no row has been learnt" in model.debug_one({"a": 1})
    assert "no row has been learnt" in model.draw().source
    assert model.to_dataframe().empty


def test_a_tree_comes_back_from_its_json():
    document = learnt(mixed(500)).to_dict()
    assert from_dict(document).to_dict() == document
