import random
from xml.etree import ElementTree

import graphviz
import pytest

from tests.streams import learnt, mixed
from tsdt_stream import Tree, TSDTClassifier


def colours(name="colour", red="red"):
    values = random.Random(0).sample([red] * 60 + ["blue"] * 40, 100)
    return learnt(({name: value}, "stop" if value == red else "go") for value in values)


def test_the_text_shows_every_route():
    assert colours().export().splitlines() == [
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
        *(f"  P({label}) = {p:.3f}" for label, p in model.predict_proba_one({}).items()),
    ]
    assert model.debug_one({}).startswith("colour is missing\n→ stop")
    assert model.debug_one({"colour": "blue"}).startswith("colour = blue\n→ go")


def test_a_long_list_of_categories_is_told_by_those_that_it_leaves_out():
    shops = random.Random(0).choices(range(40), k=1500)
    model = learnt(({"shop": f"s{shop}"}, shop == 7) for shop in shops)
    assert "shop not in {s7} * → False" in model.export()
    assert "IF   shop not in {s7} *\n" in model.export("rules")
    assert model.debug_one({"shop": "s8"}).startswith("shop not in {s7}\n")


def test_names_stay_text():
    model = colours(name='<b>"x"\\</b>', red="\x1b[31m\n")
    assert r'label="<b>\"x\"\\</b>"' in model.draw().source
    assert r"= '\x1b[31m\n'" in model.export()


def test_a_drawing_is_well_formed_whatever_the_names():
    model = colours(name='<script>&amp;"', red="\x00]]>")
    svg = ElementTree.fromstring(model.export("svg"))
    texts = [element.text for element in svg.iterfind(".//{*}text")]
    assert "<script>&amp;\" = '\\x00]]>' *† → stop (100% of 60)" in texts
    assert "&amp;amp;" in model.export("dot")


def test_boxes_in_a_drawing_do_not_overlap():
    model = learnt(mixed(3000)[:2000], split_penalty=0, caution=0)
    svg = ElementTree.fromstring(model.export("svg"))
    boxes = [
        [float(group.find("{*}rect").get(name)) for name in ("x", "y", "width", "height")]
        for group in svg.iterfind("{*}g")
    ]
    assert len(boxes) == model.n_nodes > 50
    for position, (x, y, width, height) in enumerate(boxes):
        assert x + width < float(svg.get("width"))
        assert 0 < y < float(svg.get("height")) - height
        assert all(
            x + width < u or u + w < x or abs(y - v) > height for u, v, w, _ in boxes[:position]
        )


def test_a_notebook_shows_the_tree_without_graphviz(monkeypatch):
    monkeypatch.setenv("PATH", "")
    model = colours()
    assert model._repr_html_() == model.export("svg")
    assert isinstance(model.draw(), graphviz.Digraph)
    assert model.draw()._repr_mimebundle_() == {"image/svg+xml": model.export("svg").rstrip()}
    assert "TSDTClassifier" in TSDTClassifier()._repr_html_()


def test_an_unknown_format_lists_the_known_ones():
    with pytest.raises(ValueError, match="text, rules, dot, svg, sql, python, not 'png'"):
        colours().export("png")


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
    assert all("no row has been learnt" in model.export(form) for form in ("rules", "svg"))
    assert (model.export("sql", dialect="sqlite"), model.export("python")[-12:]) == (
        "NULL\n",
        "return None\n",
    )
    assert model.to_dataframe().empty


def test_a_tree_comes_back_from_its_json():
    document = learnt(mixed(500)).to_dict()
    assert Tree.from_dict(document).to_dict() == document
