"""Editing a tree, choosing among trees, and reading what the model has been through."""

import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.browser.conftest import call, export, flipped, noisy, teach
from tests.browser.test_figures import column
from tests.browser.test_releases import press
from tests.online.test_alternatives import twins
from tests.streams import mixed, rentals, signs
from tsdt_stream import Tree
from tsdt_stream.client import Client


def rows_of(X, y):
    return list(zip(X.to_dict("records"), y.tolist(), strict=True))


def test_a_moved_threshold_shows_its_effect_and_is_released_as_shown(page, server):
    before = Tree.from_dict(teach(server, "edited", rows := signs(1000)))
    page.goto("/#edited")
    page.locator("#threshold").fill("half")
    page.keyboard.press("Enter")
    expect(page.locator("#outcome")).to_have_text(re.compile("takes a number.*1234.5. Dismiss"))
    page.locator("#threshold").fill("0.5")
    page.keyboard.press("Enter")
    share = np.mean([before.predict_one(x) != (x["a"] > 0.5) for x, _ in rows])
    expect(page.locator("#draft")).to_contain_text(f"{share:.1%} of the 1,000 rows held get")
    expect(page.locator("#draft")).to_contain_text(f"from 100.0% to {1 - share:.1%}")
    expect(page.locator("#outcome")).to_be_hidden()
    expect(page.locator("#rules")).to_contain_text("a ≤ 0.5")
    name, shown = export(page, "json")
    teach(server, "edited", signs(500, 1))
    press(page, "Approve this draft", "Approve")
    expect(page.locator("#standing")).to_have_text("Release 1 · served")
    assert (name, server.client.get("/v1/models/edited/tree").text) == ("edited-draft.json", shown)


def test_a_subtree_is_cut_and_a_constraint_is_kept(page, server):
    tree = teach(server, "cut", mixed(3000)[:2000], min_leaf_rows=20)
    page.goto("/#cut")
    card = page.locator(".card[aria-level='2'][aria-expanded=true]").first
    card.click()
    n_cut = int(re.search(r"\d+", page.inner_text("#cut"))[0])
    page.click("#cut")
    expect(page.locator("#rules tbody tr")).to_have_count(tree["n_leaves"] - n_cut + 1)
    expect(page.locator("#changes")).to_contain_text("pruned")
    shares = [float(text[:-1]) for text in page.locator("#moved > div > ul b").all_inner_texts()]
    assert shares == sorted(shares, reverse=True)
    page.go_back()
    expect(page.locator("#rules tbody tr")).to_have_count(tree["n_leaves"])
    teach(server, "floor", signs(300), min_leaf_rows=20)
    page.goto("/#floor")
    page.locator("#threshold").fill("5")
    page.keyboard.press("Enter")
    expect(page.locator("#outcome")).to_contain_text("min_leaf_rows is 20")
    expect(page.locator("#outcome")).not_to_contain_text("again")


def test_an_alternative_is_approved_as_it_was_offered(page, server):
    teach(server, "twins", rows_of(*twins(1500)))
    offered = call(server, "GET", "twins/alternatives")
    page.goto("/#twins")
    page.get_by_role("button", name="Find alternatives").click()
    expect(page.locator("#alternatives .score")).to_contain_text(
        [f"{a['score']:.1%}" for a in offered]
    )
    press(page, "Approve alternative 1", "Approve")
    expect(page.locator("#standing")).to_have_text("Release 1 · served")
    assert call(server, "GET", "twins/tree") == offered[1]["tree"]
    teach(server, "other", signs(200))
    page.goto("/#other")
    expect(page.locator("#name")).to_have_text("other")
    expect(page.locator("#alternatives li")).to_have_count(0)


def test_times_and_ordered_categories_are_read_tried_and_moved(page, server):
    rng, levels = np.random.default_rng(0), ["low", "mid", "high", "top"]
    at = pd.Timestamp("2026-01-05") + pd.to_timedelta(rng.integers(1440, size=2000), "min")
    X = pd.DataFrame({"at": at, "grade": pd.Categorical(rng.choice(levels, 2000), levels, True)})
    with Client(server.address) as client:
        client.model("night").learn_many(X, (X["at"].dt.hour < 6) & (X.grade > "mid"))
    page.goto("/#night")
    expect(page.locator("#rules")).to_contain_text("at before 06:00")
    page.get_by_label("at", exact=True).fill("2026-03-01T05:59")
    page.get_by_label("grade", exact=True).fill("top")
    expect(page.locator("#answer")).to_have_text(re.compile("^True.* by rule .*grade ≥ high"))
    assert page.locator("#fields option").evaluate_all("all => all.map(o => o.value)") == levels
    page.get_by_role("button", name="Clear").click()
    page.locator(".card").first.focus()
    page.locator("#threshold").fill("07:30")
    page.get_by_role("button", name="Move", exact=True).click()
    expect(page.locator("#rules")).to_contain_text("at before 07:30")
    page.locator(".card", has_text="before 07:30").click()
    page.locator("#level").select_option(label="high")
    page.get_by_role("button", name="Move", exact=True).click()
    expect(page.locator("#rules")).to_contain_text("grade = top")


def test_a_regressions_page_describes_its_rows(page, server):
    X, y = rentals(3000, growth=0.5)
    tree = Tree.from_dict(teach(server, "hires", rows_of(X, y), task="regression"))
    n_held = call(server, "GET", "hires")["n_rows_held"]
    groups = pd.Series(y[-n_held:]).groupby(tree.apply(X[-n_held:]).to_numpy())
    page.goto("/#hires")
    expect(page.locator("#classes")).to_contain_text("highest prediction")
    for rule, mean, rows in zip(
        *(column(page, t) for t in ("Rule", "Rows' mean", "Rows")), strict=True
    ):
        own = groups.get_group(int(rule))
        assert float(mean) == pytest.approx(own.mean(), abs=0.06)
        assert rows.startswith(f"{len(own):,} ")
    root = re.search(r"mean ([\d.]+)", page.locator(".card").first.inner_text())[1]
    assert float(root) == pytest.approx(y[-n_held:].mean(), abs=0.6)
    page.get_by_role("button", name="Spread").click()
    spreads = [float(text[2:]) for text in column(page, "Spread")]
    assert spreads == sorted(spreads, reverse=True)
    call(server, "POST", "hires/predict", {"x": {"hour": 12}, "id": "ride"})
    page.get_by_label("The prediction's id").fill(" ride ")
    page.keyboard.press("Enter")
    expect(page.locator("#decided")).to_have_text(re.compile(r": \d+\.\d\d?, since hour"))
    expect(page.locator("#decided")).to_be_in_viewport()


def test_rules_are_ranked_by_a_class_from_the_top_and_for_one_model(page, server, churn):
    teach(server, "unsorted", signs(200))
    page.goto("/#churn")
    page.locator("#rules tbody button").last.scroll_into_view_if_needed()
    page.get_by_label("Rank the rules").select_option(label="By the chance of leave")
    chances = [float(text[:-1]) for text in column(page, "Chance of leave")]
    assert (chances == sorted(chances, reverse=True), chances[-1] < 50) == (True, True)
    assert page.locator(".scrolled").evaluate("box => box.scrollTop") == 0
    page.goto("/#unsorted")
    expect(page.locator("#rules [aria-sort]")).to_have_text("Rows")


def test_the_page_tells_what_the_model_has_been_through(page, server):
    teach(server, "storied", [*noisy(700, 0.2), *flipped(noisy(4000, 0.2, 1))])
    late = list(enumerate(flipped(noisy(1000, 0.2, 2))))
    call(server, "POST", "storied/predict", [{"x": x, "id": at} for at, (x, _) in late])
    call(server, "POST", "storied/labels", [{"y": y, "id": at} for at, (_, y) in late])
    call(server, "POST", "storied/labels?correct=true", {"y": not late[0][1][1], "id": 0})
    call(server, "POST", "storied/erase", {"ids": [1, 2]})
    page.goto("/#storied")
    delay = call(server, "GET", "storied/metrics")["label_delay"]
    expect(page.locator("#facts")).to_contain_text(f"labels come about {delay:,} events late")
    expect(page.locator("#facts")).to_contain_text("older rows are set aside")
    expect(page.locator("#history li")).to_contain_text(
        ["Erased 2 rows and 2 decisions", "Corrected 1 row", "Drift at event"]
    )
    expect(page.locator("#history li")).to_have_count(3)
    call(server, "POST", "storied/predict", [{"x": {}}] * 500)
    expect(page.locator("#warnings")).to_contain_text("Feature 'a' has shifted")
    expect(page.locator("#models [aria-current]")).to_contain_text("inputs have shifted")
