"""Approving a tree, going back, and answering for a decision."""

import random
import re

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import call, export, figure, flipped, noisy, teach
from tests.streams import mixed, signs


def press(page, button, answer, note=None):
    page.get_by_role("button", name=button).first.click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("another answer")
    if note:
        dialog.get_by_label("A note").fill(note)
    dialog.get_by_role("button", name=answer).click()


def test_a_tree_is_approved_falls_behind_is_replaced_and_is_gone_back_to(page, server):
    def served():
        return call(server, "GET", "loans/serving")["release"]

    first = teach(server, "loans", noisy(600, 0.05))
    page.goto("/#loans")
    press(page, "Approve version", "Cancel")
    expect(page.get_by_role("dialog")).to_be_hidden()
    assert call(server, "GET", "loans/releases") == []
    press(page, "Approve version", "Approve", note="read by the committee")
    expect(page.locator("#standing")).to_have_text(
        f"Release 1, of version {first['version']} · served"
    )
    assert (served(), call(server, "GET", "loans/releases")[0]["note"]) == (
        1,
        "read by the committee",
    )

    teach(server, "loans", flipped(noisy(900, 0.05, seed=1)))
    trial = call(server, "GET", "loans/metrics")["serving"]
    scores = {side: f"{trial[side]['recent']['accuracy']:.1%}" for side in ("release", "live")}
    expect(figure(page, "Recent accuracy")).to_contain_text(scores["release"])
    expect(page.locator("#trial tbody tr")).to_contain_text(list(scores.values()))
    expect(page.locator("#warnings")).to_contain_text("release 1 has fallen behind")
    expect(page.locator("#differences")).to_contain_text("True becomes False")
    expect(figure(page, "Events")).to_contain_text("600")
    assert export(page, "json")[0] == "loans-release-1.json"

    page.get_by_role("link", name="See the changes").click()
    expect(page.locator("#standing")).to_contain_text("the latest · not served: release 1 is")
    expect(figure(page, "Recent accuracy")).to_contain_text(scores["live"])
    expect(page.locator("#changes li")).to_have_count(
        len(call(server, "GET", "loans/diff")["changes"])
    )
    for button, answer, standing, release in [
        ("Approve version", "Approve", "^Release 2, .* · served", 2),
        ("Go back to release 1", "Serve", "^Release 1, .* · served", 1),
        ("Serve the latest tree", "Serve", "the latest · served", None),
    ]:
        press(page, button, answer)
        expect(page.locator("#standing")).to_have_text(re.compile(standing))
        assert served() == release
        if release == 1:
            expect(figure(page, "Accuracy when last served")).to_contain_text(scores["release"])
            expect(page.locator("#warnings")).to_contain_text("had fallen behind")
        else:  # Its predecessor's misses are not held against it.
            expect(figure(page, "Recent accuracy")).to_contain_text("too few scored")
            expect(page.locator("#models [aria-current]")).to_contain_text("to score since")


def test_a_confirmation_does_nothing_once_someone_else_has_served_another_tree(page, server):
    teach(server, "shared", signs(300))
    call(server, "POST", "shared/releases", {})
    page.goto("/#shared")
    page.get_by_role("button", name="Approve version").click()
    call(server, "PUT", "shared/serving", {"release": 1})
    page.get_by_role("dialog").get_by_role("button", name="Approve").click()
    expect(page.locator("#outcome")).to_contain_text("Nothing was done")
    assert len(call(server, "GET", "shared/releases")) == 1


@pytest.mark.parametrize(("n_bad", "answer"), [(490, "bad"), (20, "good")])
def test_a_leaf_whose_answer_or_risk_moves_meanwhile_is_served_as_it_was_read(
    page, server, n_bad, answer
):
    name, labels = f"close-{answer}", ["good"] * (1000 - n_bad) + ["bad"] * n_bad
    random.Random(0).shuffle(labels)
    read = teach(server, name, [({}, y) for y in labels], detect_drift=False)
    page.goto(f"/#{name}")
    page.get_by_role("button", name="Approve version").click()
    latest = teach(server, name, [({}, "bad")] * 50)
    assert (latest["version"], latest["root"]["prediction"]) == (read["version"], answer)
    page.get_by_role("dialog").get_by_role("button", name="Approve").click()
    expect(page.locator("#outcome")).to_contain_text(f"Release 1 of {name} was put in service on")
    assert call(server, "GET", f"{name}/tree")["root"] == read["root"]


def test_a_decision_is_drawn_on_the_tree_that_made_it(page, server):
    rows = mixed(3000)
    teach(server, "visits", rows[:1500])
    made = call(server, "POST", "visits/predict", {"x": rows[0][0], "id": "a/../b?"})
    call(server, "POST", "visits/labels", {"id": "a/../b?", "y": "upgrade"})
    assert teach(server, "visits", rows[1500:])["version"] > made["version"]
    page.goto("/#visits")
    page.get_by_label("The prediction's id").fill("a/../b?")
    page.keyboard.press("Enter")
    expect(page.locator("#standing")).to_contain_text(f"Version {made['version']} · not served")
    expect(page.locator(".card.on-path")).to_have_count(1 + len(made["path"]))
    expect(page.locator(".leaf.on-path")).to_contain_text(made["prediction"])
    expect(page.locator(".leaf.on-path")).to_be_in_viewport()
    for text in ("Labelupgrade", *(step["reason"] for step in made["path"])):
        expect(page.locator("#decision")).to_contain_text(text)
    page.locator("#fields input").first.fill("1")
    expect(page.locator("#decided")).to_be_hidden()
    page.get_by_role("button", name="Clear").click()
    expect(page.locator("#decided")).to_contain_text("a/../b?")
    page.get_by_label("Later version").click()
    expect(page.locator(".card.on-path")).to_have_count(0)
    page.get_by_label("The prediction's id").fill("unheard of")
    page.keyboard.press("Enter")
    expect(page.locator("#found")).to_contain_text("No decision has this id")


def test_each_of_the_decisions_with_one_id_can_be_chosen(page, server):
    teach(server, "twice", signs(300))
    for event_id, a in ((7, -0.5), ("7", 0.5)):
        call(server, "POST", "twice/predict", {"x": {"a": a}, "id": event_id})
    page.goto("/#twice")
    page.get_by_label("The prediction's id").fill("7")
    page.keyboard.press("Enter")
    expect(page.locator(".leaf.on-path")).to_contain_text("True")
    page.get_by_label("Decisions with this id").select_option(index=1)
    expect(page.locator(".leaf.on-path")).to_contain_text("False")
