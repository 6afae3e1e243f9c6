"""The page behind a real proxy, on a phone, and in another browser."""

import os
import re
import shutil
import socket
import subprocess
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from loadtests.servers import free_port, serving
from tests.browser.conftest import call, export, sign_in, teach, watched_page
from tests.browser.firefox import firefox, patiently
from tests.streams import mixed

NGINX = """daemon off; master_process off; pid pid; error_log stderr; events {}
http {
    access_log off;
    %s
    server { listen 127.0.0.1:%d; location /team/trees/ { proxy_pass http://%s; } }
}"""
FOLDERS = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


def program(*names):
    path = f"{os.environ['PATH']}:/usr/sbin"
    found = next(filter(None, (shutil.which(name, path=path) for name in names)), None)
    assert found, f"install {names[0]}"
    return found


@contextmanager
def nginx(folder, upstream):
    port = free_port()
    folders = " ".join(f"{name}_temp_path {name};" for name in FOLDERS)
    (folder / "nginx.conf").write_text(NGINX % (folders, port, upstream))
    with subprocess.Popen([program("nginx"), "-p", folder, "-c", "nginx.conf"]) as process:
        try:
            patiently(socket.create_connection)(("127.0.0.1", port)).close()
            yield f"127.0.0.1:{port}"
        finally:
            process.terminate()


def approve_and_look_up(page, server, name, press="click"):
    getattr(page.get_by_role("button", name="Approve version"), press)()
    getattr(page.get_by_role("dialog").get_by_role("button", name="Approve"), press)()
    expect(page.locator("#standing")).to_have_text(re.compile("^Release 1.* · served"))
    made = call(server, "POST", f"{name}/predict", {"x": {"plan": "pro"}, "id": "a/b"})
    page.get_by_label("The prediction's id").fill("a/b")
    getattr(page.get_by_role("button", name="Look up"), press)()
    expect(page.locator(".card.on-path")).to_have_count(1 + len(made["path"]))
    expect(page.locator("#facts")).to_contain_text("1 prediction awaits")  # The page is redrawn.
    expect(page.locator(".leaf.on-path")).to_be_in_viewport()


@pytest.mark.parametrize(("flags", "path"), [((), "/"), (("--prefix", "/team/trees"), "")])
def test_all_works_behind_a_proxy_that_strips_its_prefix_or_passes_it(
    browser, tmp_path, flags, path
):
    with (
        serving(tmp_path, "--write-token", "w", *flags) as server,
        nginx(tmp_path, server.address + path) as proxy,
        watched_page(browser, proxy) as page,
    ):
        server.client.headers["authorization"] = "Bearer w"
        teach(server, "churn", mixed(900))
        page.goto("/team/trees")
        sign_in(page, "w")
        approve_and_look_up(page, server, "churn")
        assert "CASE" in export(page, "sql")[1]
        server.process.kill()
        expect(page.get_by_role("alert")).to_contain_text(
            re.compile("502.*Check that tsdt serve is running")
        )
        expect(page.get_by_role("tree")).to_be_attached()


def test_a_phone_can_do_all_by_touch(browser, server):
    teach(server, "phone", mixed(2000))
    phone = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}
    with watched_page(browser, server.address, **phone) as page:
        page.goto("/#phone")
        cards = page.get_by_role("treeitem")
        cards.first.tap()
        expect(cards).to_have_count(1)
        page.get_by_role("button", name="Expand all").tap()

        page.locator("#viewport").scroll_into_view_if_needed()
        box, before = page.locator("#viewport").bounding_box(), cards.first.bounding_box()
        touch = page.context.new_cdp_session(page)
        for kind, xs in (("Start", [300]), ("Move", [250]), ("Move", [200]), ("End", [])):
            points = [{"x": x, "y": box["y"] + box["height"] / 2} for x in xs]
            touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
        assert cards.first.bounding_box()["x"] < before["x"] - 40

        page.locator("#chart").tap(position={"x": 54, "y": 60})
        expect(page.locator("#reading")).to_contain_text("in events 1 to")
        approve_and_look_up(page, server, "phone", press="tap")
        page.get_by_text("Export", exact=True).tap()
        expect(page.locator("#formats")).to_be_in_viewport(ratio=1)
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_firefox_draws_tries_a_row_and_approves(server, tmp_path):
    tree = teach(server, "fox", mixed(2000))
    answer = call(server, "POST", "fox/predict", {"x": {"plan": "pro"}})
    with firefox(program("firefox", "firefox-esr"), tmp_path) as tab:
        tab.goto(f"http://{server.address}/#fox")
        tab.expect("#reading", "to 2,000")
        tab.click("#expand")
        assert (
            tab.evaluate("document.querySelectorAll('.leaf').length")["value"] == tree["n_leaves"]
        )
        tab.click("#approve")
        tab.expect("#consequences", "another answer")
        tab.click("#confirm")
        tab.expect("#standing", "Release 1")
        tab.click("#fields [title=plan] input")
        tab.type("pro")
        tab.expect(".leaf.on-path", answer["prediction"])
    assert call(server, "GET", "fox/serving") == {"release": 1}
