import os
import random
import re
import subprocess
from itertools import combinations

import pytest
from playwright.sync_api import expect

from loadtests.servers import serving
from tests.browser.conftest import teach, watched_page
from tests.streams import mixed, rentals, signs

MARKUP = '<img src=x onerror="alert(1)"><script>alert(2)</script>'
BOXES = "cards => cards.map(card => card.getBoundingClientRect().toJSON())"


@pytest.fixture(scope="module")
def churn(server):
    return teach(server, "churn", mixed(4500))


def test_the_empty_page_has_a_command_that_starts_a_model_behind_a_token(browser, tmp_path):
    flags = ("--write-token", "w", "--read-token", "r")
    with serving(tmp_path, *flags) as server, watched_page(browser, server) as page:
        page.goto("/")
        for token, result in (("wrong", "refused that token"), ("r", "No events yet")):
            page.get_by_label("Token").fill(token)
            page.keyboard.press("Enter")
            expect(page.get_by_text(result)).to_be_visible()
        variables = os.environ | {"TSDT_WRITE_TOKEN": "w", "no_proxy": "*"}
        subprocess.run(["sh", "-ec", page.inner_text("#curl")], env=variables, check=True)
        expect(page.get_by_role("treeitem")).to_contain_text("leaves")
        page.reload()
        expect(page.get_by_role("heading", name="churn")).to_be_visible()
        page.get_by_role("button", name="Forget token").click()
        expect(page.get_by_label("Token")).to_be_visible()
        expect(page.get_by_role("link")).to_have_count(0)
        page.get_by_label("Token").fill("r")
        page.keyboard.press("Enter")
        expect(page.get_by_role("tree")).to_be_attached()
        server.process.kill()
        expect(page.get_by_role("alert")).to_contain_text("does not answer")


def test_a_model_shows_its_tree_its_history_and_its_rivals(page, server, churn):
    page.goto("/")
    page.get_by_role("link", name="churn").click()
    page.get_by_role("button", name="Expand all").click()
    expect(page.locator(".card.leaf")).to_have_count(churn["n_leaves"])
    history = server.client.get("/v1/models/churn/history").json()
    for change in ("structure", "drift"):
        n_marks = sum(item["change"] == change for item in history)
        assert page.locator(f"#chart .{change}").count() == n_marks > 0
    expect(page.locator("#rivals .served")).to_contain_text(churn["root"]["feature"])
    expect(page.locator("#rivals")).to_contain_text("No split")
    expect(page.locator("#reading")).to_contain_text("up to event 4,500")
    page.locator("#chart").press("Home")
    expect(page.locator("#reading")).to_contain_text("up to event 32")


def test_new_events_appear_and_leave_the_typing_alone(page, server):
    teach(server, "live", signs(300))
    page.goto("/#live")
    page.get_by_label("a", exact=True).fill("0.5")
    expect(page.locator("#answer")).to_contain_text("True")
    teach(server, "live", [(x, not y) for x, y in signs(900)])
    expect(page.locator("#figures")).to_contain_text("1,200")
    expect(page.locator("#answer")).to_contain_text("False")
    expect(page.get_by_label("a", exact=True)).to_be_focused()


def test_a_typed_row_takes_the_path_that_the_server_gives(page, server, churn):
    page.goto("/#churn")
    expect(page.get_by_label("age", exact=True)).to_be_visible()
    for x in [x for x, _ in mixed(12, seed=5)] + [{"plan": "unheard of"}]:
        page.get_by_role("button", name="Clear").click()
        for label in page.locator("#fields label").all():
            label.locator("input").fill(str(x.get(label.get_attribute("title"), "")))
        answer = server.client.post("/v1/models/churn/predict", json={"x": x}).json()
        reasons = ", and ".join(dict.fromkeys(step["reason"] for step in answer["path"]))
        expect(page.locator("#answer")).to_contain_text(f"since {reasons}")
        expect(page.locator(".card.on-path")).to_have_count(1 + len(answer["path"]))
        expect(page.locator(".leaf.on-path")).to_contain_text(answer["prediction"])
        expect(page.locator(".leaf.on-path")).to_be_in_viewport()
    page.get_by_label("age", exact=True).fill("1,5")
    expect(page.locator("#answer")).to_contain_text("age takes a number")


def test_an_earlier_version_is_shown_and_exported(page, server, churn):
    version = churn["version"] - 1
    page.goto("/#churn")
    expect(page.get_by_label("Later version")).to_be_disabled()
    page.get_by_label("Earlier version").click()
    expect(page.get_by_role("heading", name=f"What changed in version {version}")).to_be_visible()
    page.get_by_role("button", name="Expand all").click()
    assert page.locator(".card.changed").count() == page.locator("#changes li").count() > 0
    page.get_by_text("Export").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="sql").click()
    sql = server.client.get(f"/v1/models/churn/tree?format=sql&version={version}").text
    assert download.value.path().read_text() == sql


def test_the_keyboard_walks_folds_and_zooms_the_tree(page, churn):
    page.goto("/#churn")
    cards = page.get_by_role("treeitem")
    expect(cards.first).to_be_visible()
    page.get_by_text("Export").focus()
    for key, focused in (("Tab", 0), ("ArrowRight", 1), ("ArrowDown", 2), ("Home", 0)):
        page.keyboard.press(key)
        expect(cards.nth(focused)).to_be_focused()
    page.keyboard.press("ArrowLeft")
    expect(cards).to_have_count(1)
    expect(cards).to_have_attribute("aria-expanded", "false")
    page.keyboard.press("*")
    expect(cards).to_have_count(churn["n_leaves"] + churn["n_splits"])
    width = cards.first.bounding_box()["width"]
    page.keyboard.press("+")
    assert cards.first.bounding_box()["width"] == pytest.approx(1.25 * width, rel=0.01)
    page.keyboard.press("End")
    expect(cards.last).to_be_in_viewport(ratio=0.99)


def test_a_tree_of_a_hundred_leaves_stays_legible(page, server):
    rng = random.Random(0)
    xs = [{"a": rng.randrange(11), "b": rng.randrange(11)} for _ in range(20_000)]
    tree = teach(server, "grid", [(x, (3 * x["a"] + 5 * x["b"]) % 13) for x in xs])
    assert tree["n_leaves"] >= 100
    page.goto("/#grid")
    cards = page.get_by_role("treeitem")
    expect(cards.first).to_be_visible()
    for card in cards.all():
        expect(card).to_be_in_viewport(ratio=0.99)
    page.get_by_role("button", name="Expand all").click()
    expect(page.locator(".card.leaf")).to_have_count(tree["n_leaves"])
    boxes = cards.evaluate_all(BOXES)
    assert min(box["width"] for box in boxes) > 140
    for one, other in combinations(boxes, 2):
        is_apart = one["bottom"] < other["top"] or other["bottom"] < one["top"]
        assert is_apart or one["left"] != other["left"]


def test_markup_in_names_and_values_stays_text(page, server):
    values = [MARKUP, f"{MARKUP}!"]
    teach(server, "markup", [({MARKUP: value}, value) for value in values * 50])
    page.goto("/#markup")
    page.locator("#fields input").fill(MARKUP)
    for part in ("#cards", "#classes", "#detail", "#answer", "#rivals", "#changes"):
        expect(page.locator(part)).to_contain_text(MARKUP)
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


def test_a_missing_model_is_named_and_the_others_stay_listed(page, churn):
    page.goto("/#gone")
    expect(page.get_by_role("alert")).to_contain_text("gone")
    page.get_by_role("link", name="churn").click()
    expect(page.get_by_role("heading", name="churn")).to_be_visible()
    expect(page.get_by_role("alert")).to_be_hidden()


def test_a_regression_shows_its_tree_and_its_errors(page, server):
    X, y = rentals(1500)
    server.client.put("/v1/models/rides", json={"task": "regression"}).raise_for_status()
    model = teach(server, "rides", list(zip(X.to_dict("records"), y.tolist(), strict=True)))
    page.goto("/#rides")
    page.get_by_role("button", name="Expand all").click()
    expect(page.locator(".card.leaf")).to_have_count(model["n_leaves"])
    expect(page.locator("#figures")).to_contain_text("Mean absolute error")
    page.locator("#fields").get_by_label("hour").fill("3")
    expect(page.locator("#answer")).to_contain_text(re.compile(r"^(29|30)\.\d\d ± "))
    assert not re.search("NaN|undefined|null", page.inner_text("body"))
