"""An ordinary Firefox, over WebDriver BiDi. Playwright drives only its own build of it."""

import json
import subprocess
from contextlib import closing, contextmanager

import websocket
from tenacity import retry, stop_after_delay, wait_fixed

from loadtests.servers import free_port

patiently = retry(stop=stop_after_delay(30), wait=wait_fixed(0.1), reraise=True)


class Tab:
    def __init__(self, connection):
        self._connection = connection
        self._send("session.new", capabilities={})
        self._id = self._send("browsingContext.create", type="tab")["context"]

    def goto(self, url):
        self._send("browsingContext.navigate", context=self._id, url=url, wait="complete")

    def evaluate(self, expression):
        target = {"context": self._id}
        answer = self._send(
            "script.evaluate", expression=expression, target=target, awaitPromise=False
        )
        assert answer["type"] == "success", answer
        return answer["result"]

    @patiently
    def expect(self, selector, text):
        found = self.evaluate(f"document.querySelector({selector!r}).innerText")["value"]
        assert text in found, f"{selector} has {found!r}"

    def click(self, selector):
        element = self.evaluate(f"document.querySelector({selector!r})")
        self.evaluate(f"document.querySelector({selector!r}).scrollIntoView({{block: 'center'}})")
        origin = {"type": "element", "element": {"sharedId": element["sharedId"]}}
        presses = ({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))
        self._act("pointer", [{"type": "pointerMove", "x": 0, "y": 0, "origin": origin}, *presses])

    def type(self, text):
        self._act("key", [{"type": k, "value": key} for key in text for k in ("keyDown", "keyUp")])

    def _act(self, device, actions):
        source = {"type": device, "id": device, "actions": actions}
        self._send("input.performActions", context=self._id, actions=[source])

    def _send(self, method, **params):
        self._connection.send(json.dumps({"id": 0, "method": method, "params": params}))
        answer = json.loads(self._connection.recv())
        assert answer["type"] == "success", answer
        return answer["result"]


@contextmanager
def firefox(program, profile):
    port = free_port()
    (profile / "user.js").write_text(
        'user_pref("network.dns.disabled", true);'
    )  # so it calls no one
    command = [program, "--headless", "--profile", profile, "--remote-debugging-port", str(port)]
    with subprocess.Popen(command) as process:
        try:
            connection = patiently(websocket.create_connection)(
                f"ws://127.0.0.1:{port}/session", 60, suppress_origin=True, http_no_proxy=["*"]
            )
            with closing(connection):
                yield Tab(connection)
        finally:
            process.terminate()
