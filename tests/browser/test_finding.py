"""Finding a model among hundreds, and knowing what to do when it cannot be shown."""

import os
import re
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from playwright.sync_api import expect

from loadtests.servers import serving
from tests.browser.conftest import call, noisy, sign_in, teach, watched_page
from tests.streams import signs

STEM = "emea-retail-customers-churn-within-ninety-days-segment"


def test_among_hundreds_the_urgent_come_first_and_any_can_be_reached(browser, tmp_path):
    with serving(tmp_path) as server:
        teach(server, "zz-damaged", signs(200))
        server.process.terminate()
        server.process.wait(30)
    with closing(sqlite3.connect(tmp_path / "data" / "zz-damaged.sqlite")) as db, db:
        db.execute("UPDATE snapshot SET learner = CAST(learner || 'x' AS BLOB)")
    with serving(tmp_path) as server, watched_page(browser, server.address) as page:
        for number in range(210):
            call(server, "PUT", f"{STEM}-{number}")
        teach(server, "z-fallen", [*signs(5000), *noisy(500, 0.5)])
        teach(server, "z-weak", noisy(1000, 0.5))
        teach(server, "z-waiting", noisy(300, 0.1))
        call(server, "POST", "z-waiting/predict", [{"x": {}, "id": each} for each in range(7)])
        page.goto("/")
        names = page.locator("#models b")
        expect(names).to_have_count(214)
        assert names.all_text_contents()[:4] == ["zz-damaged", "z-fallen", "z-weak", f"{STEM}-0"]
        expect(page.locator("#models a").nth(1)).to_contain_text(re.compile(r"Recent accuracy 7\d"))
        expect(page.get_by_role("alert")).to_contain_text(
            re.compile("is damaged.*from a backup", re.S)
        )

        page.get_by_label("Order of the models").focus()
        for key in ("Tab", "End", "ArrowUp", "Enter"):
            page.keyboard.press(key)
        expect(page.get_by_role("heading", name=f"{STEM}-209 has no events")).to_be_visible()
        expect(page.locator("#models a:focus")).to_be_in_viewport()
        page.keyboard.press("Tab")
        expect(page.get_by_label("Theme")).to_be_focused()

        for order, first in (
            ("weakest", "z-fallen|z-weak"),
            ("largest", "z-fallen"),
            ("pending", "z-waiting"),
        ):
            page.get_by_label("Order of the models").select_option(order)
            expect(names.first).to_have_text(re.compile(first))
        page.locator("#models a").first.focus()
        page.keyboard.type("/WAIT z\n")
        expect(names).to_have_count(1)
        expect(page.locator("#facts")).to_contain_text(
            re.compile(r"last event .*:\d\d.* 7 predictions await")
        )


@pytest.mark.parametrize(
    ("address", "cause", "step"),
    [
        ("gone", "no model named 'gone'", "Pick a model"),
        ("a b", "A name is letters and digits", "Pick a model"),
        ("churn@24.", "needs a version such as 12", "Open the tree that is served"),
        ("churn@9999", "Version 9999 is not in the history", "Open the tree that is served"),
        ("churn@r9", "has no release 9", "Open the tree that is served"),
    ],
)
def test_a_bad_address_gives_its_cause_and_a_next_step(page, churn, address, cause, step):
    page.goto(f"/#{address}")
    for text in (cause, step):
        expect(page.get_by_role("alert").get_by_text(text)).to_be_visible()
    expect(page.get_by_role("tree")).to_be_hidden()
    page.locator("#models").get_by_role("link", name="churn").click()
    expect(page.get_by_role("heading", name="churn", exact=True)).to_be_visible()
    expect(page.get_by_role("alert")).to_be_hidden()


def test_a_link_to_a_version_never_shows_a_later_model_of_that_name(page, server):
    teach(server, "again", signs(300))
    page.goto("/#again@1")
    expect(page).to_have_url(re.compile(r"#again@1~\w+$"))
    server.client.delete("/v1/models/again")
    teach(server, "again", signs(300, seed=1))
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("an earlier model named 'again'")
    page.get_by_role("link", name="Open the tree that is served").click()
    expect(page.get_by_role("treeitem").first).to_be_visible()


def test_the_hints_make_two_models_and_a_lost_server_is_said_where_the_reader_looks(
    browser, tmp_path
):
    (tmp_path / "own.csv").write_text(
        "n,big\n" + "".join(f"{n % 9},{n % 9 > 4}\n" for n in range(300))
    )
    flags = ("--write-token", "w", "--read-token", "r")
    with serving(tmp_path, *flags) as server, watched_page(browser, server.address) as page:
        page.goto("/")
        for token, result in (("wrong", "refused that token"), ("r", "No models yet")):
            sign_in(page, token)
            expect(page.get_by_text(result)).to_be_visible()
        send = page.inner_text("#send").replace("FILE", "own.csv").replace("COLUMN", "big")
        send = send.replace("tsdt", f"{sys.executable} -m tsdt_cli", 1)
        script = f"{page.inner_text('#curl')}\n{send}"
        variables = os.environ | {"TSDT_WRITE_TOKEN": "w", "no_proxy": "*"}
        subprocess.run(["sh", "-ec", script], env=variables, cwd=tmp_path, check=True)
        expect(page.locator("#models b")).to_have_text(["churn", "example"])
        page.get_by_role("link", name="churn").click()
        page.reload()
        expect(page.locator("#facts")).to_contain_text("1 feature · 2 classes")
        expect(page.get_by_role("button", name="Approve")).to_be_hidden()
        expect(page.get_by_text("Approving and going back need the write token")).to_be_visible()

        page.locator("#rules").scroll_into_view_if_needed()
        server.process.suspend()
        expect(page.get_by_role("alert")).to_contain_text("does not answer. What you see is as of")
        expect(page.get_by_role("alert")).to_be_in_viewport(ratio=1)
        server.process.resume()
        expect(page.get_by_role("alert")).to_be_hidden()

        server.process.kill()
        expect(page.get_by_role("alert")).to_contain_text("does not answer")
        page.get_by_role("button", name="Forget token").click()
        expect(page.get_by_label("Token", exact=True)).to_be_visible()
        assert not re.search(r"churn|n ≤|300", page.text_content("html"))
