"""With slow answers, failures and restarts, nothing is said or done about another tree."""

import json
import re
from contextlib import contextmanager

import pytest
from playwright.sync_api import TimeoutError as NotClickable
from playwright.sync_api import expect

from loadtests.servers import free_port, running
from tests.browser.conftest import call, export, sign_in, teach, watched_page
from tests.browser.test_figures import middles
from tests.browser.test_releases import press
from tests.streams import signs


@contextmanager
def held_back(page, pattern):
    waiting, url = [], re.compile(pattern)
    page.route(url, lambda route: route.continue_() if waiting is None else waiting.append(route))
    yield
    routes, waiting = waiting, None
    for route in routes:
        route.continue_()


def test_nothing_acts_while_a_view_loads_and_no_step_is_lost(page, server, churn):
    teach(server, "next", signs(200))
    page.goto("/#churn")
    expect(page.locator("#standing")).to_contain_text("the latest")
    with held_back(page, r"models/churn\?"):
        for _ in range(3):
            page.get_by_label("Earlier version").click()
        expect(page.get_by_text("Loading…")).to_be_visible()
        for control in ("#approve", "#export summary", "#search"):
            with pytest.raises(NotClickable):
                page.click(control, timeout=200)
    expect(page.locator("#approve")).to_have_text(f"Approve version {churn['version'] - 3}…")
    expect(page.get_by_text("Loading…")).to_be_hidden()
    with held_back(page, r"models/next\?"):
        page.locator("#models").get_by_role("link", name="next").click()
        expect(page.locator("#model")).to_be_hidden()
    expect(page.locator("#name")).to_have_text("next")
    with held_back(page, "/diff"):
        page.click("#approve")
        expect(page.locator("#confirm")).to_be_disabled()
    expect(page.locator("#confirm")).to_be_enabled()
    page.go_back()
    expect(page.get_by_role("dialog")).to_be_hidden()


def test_a_slow_answer_to_a_typed_row_never_replaces_a_later_one(page, server):
    teach(server, "typing", signs(200))
    page.goto("/#typing")
    field, first = page.get_by_label("a", exact=True), []
    page.route(re.compile("/predict"), lambda route: first.append(route), times=1)  # noqa: PLW0108
    field.fill("-1")
    top = field.bounding_box()["y"]
    field.fill("1")
    expect(page.locator("#answer")).to_contain_text("True")
    first[0].continue_()
    page.wait_for_timeout(200)
    assert (page.inner_text("#answer b")[:4], field.bounding_box()["y"]) == ("True", top)


def test_an_open_export_keeps_to_the_tree_that_it_names(page, server):
    tree = teach(server, "racing", signs(300))
    page.goto("/#racing")
    expect(page.locator("#link")).to_have_attribute("href", re.compile(f"@{tree['version']}~"))
    page.get_by_text("Export", exact=True).click()
    later = teach(server, "racing", middles(1500))
    expect(page.locator("#standing")).to_contain_text(f"Version {later['version']},")
    expect(page.locator("#exported")).to_have_text(f"Version {tree['version']}, as of event 300")
    page.select_option("#format", "json")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert json.loads(download.value.path().read_text()) == tree


def test_a_banner_goes_once_it_is_no_longer_true(page, server):
    teach(server, "told", signs(300))
    page.goto("/#told")
    page.route(re.compile("/export"), lambda route: route.abort(), times=1)
    page.get_by_text("Export", exact=True).click()
    page.get_by_role("button", name="Download").click()
    expect(page.locator("#outcome")).to_have_text(re.compile("Nothing was exported.*Try again"))
    export(page, "text")
    expect(page.locator("#outcome")).to_be_hidden()
    for method, route, body in (("PUT", "/serving", {"release": None}), ("DELETE", "", None)):
        press(page, "Approve version", "Approve")
        expect(page.locator("#outcome")).to_contain_text("was put in service")
        server.client.request(method, f"/v1/models/told{route}", json=body).raise_for_status()
        expect(page.locator("#outcome")).to_be_hidden()


def test_going_back_to_a_bad_release_says_how_it_fared(page, server):
    teach(server, "bad", signs(300))
    call(server, "POST", "bad/releases", {})
    call(server, "PUT", "bad/serving", {"release": 1})
    teach(server, "bad", [(x, not y) for x, y in signs(600, 1)])
    score = call(server, "GET", "bad/metrics")["serving"]["release"]["recent"]["accuracy"]
    call(server, "PUT", "bad/serving", {"release": None})
    page.goto("/#bad")
    page.get_by_role("button", name="Go back to release 1").click()
    expect(page.get_by_role("dialog")).to_contain_text(f"recent accuracy was {score:.1%}")
    page.click("#confirm")
    own = page.locator("#models [aria-current]")
    expect(own).to_contain_text(f"When last served, accuracy {score:.1%}")
    expect(own).to_have_attribute("data-attention", re.compile("fallen|behind"))


def test_the_page_follows_a_restart_with_other_tokens(browser, tmp_path):
    port = free_port()

    def serving(*flags):
        return running(
            tmp_path, ["tsdt_cli", "serve", "--data-dir", tmp_path / "data", *flags], port
        )

    with watched_page(browser, f"127.0.0.1:{port}") as page:
        with serving("--write-token", "t") as server:
            server.client.headers["authorization"] = "Bearer t"
            teach(server, "guarded", signs(200))
            page.goto("/#guarded")
            sign_in(page, "t")
            expect(page.locator("#approve")).to_be_visible()
        with serving("--write-token", "w", "--read-token", "t"):
            expect(page.locator("#approve")).to_be_hidden()
            expect(page.locator("#edit")).to_be_hidden()
            page.get_by_label("a", exact=True).fill("1")
            expect(page.locator("#answer")).to_contain_text("True")
            page.get_by_role("button", name="Use another token").click()
            expect(page.get_by_label("Token", exact=True)).to_be_visible()
        with serving():
            expect(page.locator("#approve")).to_be_visible()
