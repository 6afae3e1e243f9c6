"""The tree can be read, walked and tried, whatever its size and its names."""

import random
import re
from itertools import combinations

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import call, flipped, teach
from tests.streams import mixed, signs

MARKUP = '<img src=x onerror="alert(1)"><script>alert(2)</script>'
BOXES = "cards => cards.map(card => card.getBoundingClientRect().toJSON())"
OVERFLOWS = "parts => parts.filter(part => part.scrollWidth > part.clientWidth + 1).length"
COLOURS = """items => Object.fromEntries(
    items.map(item => [item.textContent, getComputedStyle(item.firstChild).backgroundColor]))"""
# The left edge of each of these texts, within an element.
LEFTS = """(element, texts) => texts.map(text => {
    const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT), range = new Range();
    while (walker.nextNode() && !walker.currentNode.data.includes(text));
    const at = walker.currentNode.data.indexOf(text);
    range.setStart(walker.currentNode, at);
    range.setEnd(walker.currentNode, at + text.length);
    return range.getBoundingClientRect().left;
})"""


def grid(n_rows, n_classes, seed=0):
    rng = random.Random(seed)
    xs = [{"a": rng.randrange(11), "b": rng.randrange(11)} for _ in range(n_rows)]
    return [(x, (3 * x["a"] + 5 * x["b"]) % n_classes) for x in xs]


@pytest.fixture(scope="module")
def large(server):
    tree = teach(server, "grid", grid(20_000, 13))
    assert tree["n_leaves"] >= 100
    return tree


def assert_apart(cards):
    for one, other in combinations(cards.evaluate_all(BOXES), 2):
        is_apart = one["bottom"] < other["top"] or other["bottom"] < one["top"]
        assert is_apart or one["left"] != other["left"]


def test_new_events_appear_and_leave_the_typing_alone(page, server):
    teach(server, "live", signs(300))
    page.goto("/#live")
    page.get_by_label("a", exact=True).fill("0.5")
    expect(page.locator("#answer")).to_contain_text("True")
    teach(server, "live", flipped(signs(900)))
    expect(page.locator("#figures")).to_contain_text("1,200")
    expect(page.locator("#answer")).to_contain_text("False")
    expect(page.get_by_label("a", exact=True)).to_be_focused()


def test_the_field_in_use_outlasts_a_version_that_drops_its_feature(page, server):
    teach(server, "renamed", signs(300))
    page.goto("/#renamed")
    page.get_by_label("a", exact=True).fill("0.")
    teach(
        server,
        "renamed",
        [({"b": x["a"]}, y) for x, y in signs(3000)],
    )
    call(server, "PATCH", "renamed", {"exclude": ["a"]})
    expect(page.locator("#constraints")).to_contain_text("never uses a")
    page.keyboard.type("5")
    expect(page.get_by_label("a", exact=True)).to_have_value("0.5")


def test_a_typed_row_takes_the_path_that_the_server_gives(page, server, churn):
    page.goto("/#churn")
    expect(page.get_by_label("age", exact=True)).to_be_visible()
    for x in [x for x, _ in mixed(6, seed=5)] + [{"plan": "unheard of"}]:
        for label in page.locator("#fields label").all():
            label.locator("input").fill(str(x.get(label.get_attribute("title"), "")))
        answer = call(server, "POST", "churn/predict", {"x": x})
        reasons = ", and ".join(dict.fromkeys(step["reason"] for step in answer["path"]))
        expect(page.locator("#answer")).to_contain_text(f"since {reasons}")
        expect(page.locator(".card.on-path")).to_have_count(1 + len(answer["path"]))
        expect(page.locator(".leaf.on-path")).to_contain_text(answer["prediction"])
        expect(page.locator(".leaf.on-path")).to_be_in_viewport()
    page.get_by_label("age", exact=True).fill("1,5")
    expect(page.locator("#answer")).to_contain_text("age takes a number")
    page.get_by_role("button", name="Clear").click()
    expect(page.locator(".card.on-path")).to_have_count(0)


def test_a_category_typed_in_another_case_is_told_its_known_spelling(page, server):
    teach(server, "plans", [({"plan": "pro" if y else "free"}, y) for _, y in signs(200)])
    page.goto("/#plans")
    page.get_by_label("plan", exact=True).fill("PRO")
    expect(page.locator("#answer")).to_contain_text("it knows 'pro'")


def test_a_truth_value_may_be_typed_in_any_case(page, server):
    teach(server, "flags", [({"paid": y}, "kept" if y else "lost") for _, y in signs(200)])
    page.goto("/#flags")
    for typed, answer in (("TRUE", "kept"), ("FALSE", "lost"), ("true", "kept"), ("0", "lost")):
        page.get_by_label("paid", exact=True).fill(typed)
        expect(page.locator("#answer")).to_have_text(re.compile(f"^{answer} .* since paid = "))


def test_the_keyboard_walks_folds_and_zooms_the_tree(page, churn):
    page.goto("/#churn")
    cards = page.get_by_role("treeitem")
    expect(cards.first).to_be_visible()
    page.get_by_text("Export", exact=True).focus()
    for key, focused in (("Tab", 0), ("ArrowRight", 1), ("ArrowDown", 2), ("Home", 0)):
        page.keyboard.press(key)
        expect(cards.nth(focused)).to_be_focused()
    page.keyboard.press("ArrowLeft")
    expect(cards).to_have_count(1)
    expect(cards).to_have_attribute("aria-expanded", "false")
    page.keyboard.press("*")
    expect(cards).to_have_count(churn["n_leaves"] + churn["n_splits"])
    width = cards.first.bounding_box()["width"]
    page.keyboard.press("End")
    page.evaluate("scrollBy(0, 2000)")  # A wheel's scroll might land after the keys.
    expect(cards.last).not_to_be_in_viewport()
    for _ in range(3):
        page.keyboard.press("+")
    assert cards.first.bounding_box()["width"] == pytest.approx(1.25**3 * width, rel=0.01)
    expect(cards.last).to_be_in_viewport(ratio=0.99)


def test_a_tree_of_a_hundred_leaves_stays_legible_and_fit_folds_nothing(page, large):
    page.goto("/#grid")
    cards = page.get_by_role("treeitem")
    expect(cards.first).to_be_visible()
    assert cards.first.bounding_box()["width"] > 150
    page.get_by_role("button", name="Expand all").click()
    expect(page.locator(".card.leaf")).to_have_count(large["n_leaves"])
    assert_apart(cards)
    width = cards.first.bounding_box()["width"]
    assert width > 150
    page.locator("#viewport").hover()
    page.keyboard.down("Control")
    page.mouse.wheel(0, 120)
    page.keyboard.up("Control")
    page.wait_for_function(
        f"() => document.querySelector('.card').getBoundingClientRect().width < {width - 1}"
    )
    assert cards.first.bounding_box()["width"] == pytest.approx(0.8 * width, rel=0.01)
    page.get_by_role("button", name="Fit").click()
    expect(page.locator(".card.leaf")).to_have_count(large["n_leaves"])
    for card in (cards.first, cards.last):
        expect(card).to_be_in_viewport(ratio=0.9)


def test_a_huge_tree_is_drawn_only_near_the_view_and_can_be_walked_whole(page, server):
    rng = random.Random(0)
    xs = [{"a": f"a{rng.randrange(25)}", "b": f"b{rng.randrange(25)}"} for _ in range(30_000)]
    labels = {pair: rng.randrange(25) for pair in sorted({tuple(x.values()) for x in xs})}
    tree = teach(server, "huge", [(x, labels[x["a"], x["b"]]) for x in xs], effort=0)
    assert tree["n_leaves"] + tree["n_splits"] > 500
    page.goto("/#huge")
    cards = page.get_by_role("treeitem")
    cards.first.press("*")
    assert cards.count() < 200
    page.keyboard.press("End")
    expect(page.locator(".leaf:focus")).to_be_in_viewport(ratio=0.99)
    page.locator("#viewport").hover()
    page.mouse.wheel(0, -5000)
    expect(page.locator(".leaf:focus")).not_to_be_in_viewport()
    box = page.locator("#viewport").bounding_box()
    seen = f"card => Math.abs(card.getBoundingClientRect().y - {box['y'] + box['height'] / 2}) < 80"
    page.wait_for_function(f"() => [...document.querySelectorAll('.leaf')].some({seen})")


def test_every_change_is_marked_or_counted_and_leads_to_its_node(page, server, large):
    compared = (
        (v, call(server, "GET", f"grid/diff?from=v{v - 1}&to=v{v}")["changes"])
        for v in range(2, large["version"])
    )
    version, changes = max(compared, key=lambda pair: len(pair[1]))
    assert len(changes) > 5
    page.goto(f"/#grid@{version}")
    expect(page.locator("#changes li")).to_have_count(len(changes))
    assert {*page.locator("#changes span").all_inner_texts()} == {c["change"] for c in changes}
    folded = page.locator("[aria-expanded=false] .below span + span").all_text_contents()
    n_open = page.locator(".card.changed").count()
    assert min(len(changes), 20) <= n_open == len(changes) - sum(int(n[1:] or 0) for n in folded)
    for button in page.locator("#changes button").all()[-3:]:
        button.click()
        expect(page.locator(".card.changed:focus")).to_be_in_viewport(ratio=0.99)
        page.wait_for_timeout(200)  # The pointer is now over some card.
        expect(page.locator(".card.described")).to_be_focused()
        expect(page.locator("#detail")).to_contain_text(button.locator("span").inner_text())


def test_long_and_alike_names_are_told_apart_and_nothing_is_clipped(page, server):
    start, end = "the_customers_rolling_" * 6, "_in_the_latest_billing_period" * 3
    names = {"a": f"{start}payments{end}", "b": f"{start}refunds{end}"}
    rows = [
        (
            {names[k]: v for k, v in x.items()},
            f"Capital goods of the {(x['a'] > 4) + 2 * (x['b'] > 4)} kind",
        )
        for x, _ in grid(2000, 2)
    ]
    teach(server, "long", rows)
    page.goto("/#long")
    page.get_by_role("button", name="Expand all").click()
    assert set(page.locator(".leaf .answer b").all_inner_texts()) == {y for _, y in rows}
    for card in page.locator(".card").all()[1:]:
        assert re.fullmatch(
            r".*(payments|refunds).*\s[≤>] 4(\.5)?", card.locator(".condition").inner_text(), re.S
        )
    assert len(set(page.locator("#fields small").all_inner_texts())) == 2
    assert page.locator(".card p, #fields small, main").evaluate_all(OVERFLOWS) == 0
    assert_apart(page.locator(".card"))
    page.locator(".leaf").first.hover()
    page.locator(".leaf").first.hover(position={"x": 9, "y": 9})
    expect(page.locator("#detail")).to_have_text(
        re.compile(f"^Predicts Capital goods.*{names['a']}")
    )


def test_each_of_many_classes_has_a_colour_that_no_version_changes(page, server):
    rng, letters = random.Random(0), "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    drawn = [*letters * 20, *rng.choices(letters, range(1, 27), k=3000)]
    colours = []
    for part in (drawn[:520], drawn[520:]):
        tree = teach(server, "letters", [({"n": letters.index(y)}, y) for y in part])
        page.goto("/#letters")
        expect(page.locator("#figures")).to_contain_text(f"{tree['n_seen']:,}")
        legend = page.locator("#classes li").evaluate_all(COLOURS)
        colours.append([legend[letter] for letter in letters])
    assert colours[0] == colours[1]
    assert len(set(colours[0])) == 26
    expect(page.locator("#detail span")).to_contain_text(
        f"Probabilities: {max(letters, key=drawn.count)} "
    )


def test_a_right_to_left_name_leaves_its_test_in_order(page, server):
    teach(
        server,
        "hebrew",
        [({"גיל" + "7": age % 80}, "כן" if age % 80 > 30 else "לא") for age in range(400)],
    )
    page.goto("/#hebrew")
    page.locator("#fields input").fill("50")
    expect(page.locator("#answer")).to_contain_text("since")
    for part, texts in (
        ("#answer", ["כן", "(", "7", "גיל", ">", "30"]),
        ("#rules tbody button", ["7", "גיל", "30"]),
    ):
        lefts = page.locator(part).first.evaluate(LEFTS, texts)
        assert lefts == sorted(lefts)


def test_markup_in_names_values_notes_and_ids_stays_text(page, server):
    rows = [({MARKUP: value}, value) for value in [MARKUP, f"{MARKUP}!"] * 60]
    teach(server, "markup", rows, exclude=[f"{MARKUP}?"])
    call(server, "POST", "markup/releases", {"note": MARKUP})
    call(server, "POST", "markup/predict", {"x": rows[0][0], "id": MARKUP})
    page.goto("/#markup")
    page.locator("#fields input").fill(MARKUP)
    page.get_by_label("The prediction's id").fill(MARKUP)
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Find alternatives").click()
    parts = "alternatives ranked cards classes detail answer rivals changes rules releases decision"
    for part in [*parts.split(), "constraints", "gives"]:
        expect(page.locator(f"#{part}")).to_contain_text(MARKUP)
    expect(page.locator("main img, main script")).to_have_count(0)


def test_the_theme_follows_the_system_until_one_is_chosen(page, churn):
    def is_dark():
        colour = page.evaluate("getComputedStyle(document.documentElement).backgroundColor")
        return sum(map(int, re.findall(r"\d+", colour))) < 200

    page.goto("/#churn")
    assert not is_dark()
    page.emulate_media(color_scheme="dark")
    assert is_dark()
    page.get_by_label("Theme").select_option("Light")
    page.reload()
    assert not is_dark()
