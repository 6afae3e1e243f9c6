import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

from loadtests.servers import serving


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
def watched_page(browser, server):
    """Fails on a script error, a dialog, a breach of the page's policy or a request elsewhere."""
    base = f"http://{server.address}"
    with browser.new_context(base_url=base, viewport={"width": 1440, "height": 1000}) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda note: "Security Policy" in note.text and faults.append(note.text))
        page.on("request", lambda request: base in request.url or faults.append(request.url))
        yield page
    assert not faults


@pytest.fixture
def page(browser, server):
    with watched_page(browser, server) as page:
        yield page


def teach(server, name, rows):
    events = [{"x": x, "y": y} for x, y in rows]
    server.client.post(f"/v1/models/{name}/events", json=events).raise_for_status()
    return server.client.get(f"/v1/models/{name}/tree").json()
