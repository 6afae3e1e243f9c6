import os
import random
import re
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from loadtests.servers import serving
from tests.streams import mixed, signs

expect.set_options(timeout=15_000)  # A busy machine may be slow to poll.


@pytest.fixture(scope="session")
def browser():
    program = os.environ.get("CHROMIUM") or shutil.which("chromium")
    assert program, "install Chromium, or set CHROMIUM to the path of it or of Chrome"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("server")) as server:
        yield server


@contextmanager
def watched_page(browser, address, **options):
    """Fails on a script error, a dialog, a breach of the page's policy or a request elsewhere."""
    base, options = f"http://{address}", {"viewport": {"width": 1280, "height": 800}} | options
    with browser.new_context(base_url=base, **options) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda note: "Security Policy" in note.text and faults.append(note.text))
        page.on("request", lambda request: base in request.url or faults.append(request.url))
        yield page
        assert not re.search(r"NaN|undefined|null|\bfalse\b|\[object", page.inner_text("body"))
    assert not faults


@pytest.fixture
def page(browser, server):
    with watched_page(browser, server.address, locale="en-GB", timezone_id="UTC") as page:
        yield page


@pytest.fixture(scope="session")
def churn(server):
    return teach(server, "churn", mixed(4500))


def call(server, method, path, body=None):
    return server.client.request(method, f"/v1/models/{path}", json=body).raise_for_status().json()


def teach(server, name, rows, **parameters):
    """It gives the learner's tree."""
    if parameters:
        call(server, "PUT", name, parameters)
    events = [{"x": x, "y": y} for x, y in rows]
    for start in range(0, len(events), 50_000):
        call(server, "POST", f"{name}/events", events[start : start + 50_000])
    return call(server, "GET", f"{name}/tree?release=live")


def noisy(n_rows, noise, seed=0):
    rng = random.Random(f"noise {seed}")
    return [(x, y != (rng.random() < noise)) for x, y in signs(n_rows, seed)]


def flipped(rows):
    return [(x, not y) for x, y in rows]


def figure(page, name):
    """One of the header's."""
    return page.locator("#figures div").filter(has=page.get_by_text(name, exact=True))


def export(page, format, **choices):
    page.get_by_text("Export", exact=True).click()
    for field, value in {"format": format, **choices}.items():
        page.select_option(f"#formats [name={field}]", value)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    return download.value.suggested_filename, download.value.path().read_text()


def sign_in(page, token):
    page.get_by_label("Token", exact=True).fill(token)
    page.keyboard.press("Enter")
