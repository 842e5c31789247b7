"""A fit in Firefox. Playwright drives only its own build, so this speaks WebDriver BiDi."""

import json
import socket
from contextlib import suppress

from websockets.sync.client import connect

from tests.page.steps import find_browser, small_table
from tests.servers import Server, free_port, wait_until


class Firefox(Server):
    def __init__(self, folder):
        self.port = free_port()
        options = ["--headless", "--profile", folder, "--remote-debugging-port", self.port]
        super().__init__(folder, [find_browser("firefox-esr"), *options])

    def is_ready(self):
        with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", self.port)):
            return "WebDriver BiDi listening" in self.log


class Tab:
    def __init__(self, connection):
        self._connection = connection
        self._send("session.new", capabilities={})
        self._id = self._send("browsingContext.create", type="tab")["context"]

    def open(self, url):
        self._send("browsingContext.navigate", context=self._id, url=url, wait="complete")

    def wait_for(self, expression):
        """The value of a JavaScript expression, once it has one."""
        found = {}

        def evaluate():
            where = {"target": {"context": self._id}, "awaitPromise": True}
            found.update(self._send("script.evaluate", expression=expression, **where)["result"])
            return found["type"] not in ("null", "undefined")

        wait_until(evaluate)
        return found

    def choose_file(self, path):
        picker = self.wait_for("document.querySelector('input[type=file]')")
        self._send("input.setFiles", context=self._id, element=picker, files=[str(path)])

    def type(self, selector, text):
        self.wait_for(f"(box => box && (box.focus(), true))(document.querySelector('{selector}'))")
        presses = [{"type": kind, "value": key} for key in text for kind in ("keyDown", "keyUp")]
        keyboard = {"type": "key", "id": "keyboard", "actions": presses}
        self._send("input.performActions", context=self._id, actions=[keyboard])

    def _send(self, method, **params):
        self._connection.send(json.dumps({"id": 1, "method": method, "params": params}))
        answer = json.loads(self._connection.recv(timeout=120))
        assert answer["type"] == "success", answer
        return answer["result"]


def test_a_fit_in_firefox(service, start, tmp_path):
    enter, file = "\ue007", tmp_path / "mine.csv"
    small_table().rename(columns={"y": "mass"}).to_csv(file, index=False)
    firefox = start(Firefox(tmp_path / "profile"))
    with connect(f"ws://127.0.0.1:{firefox.port}/session", proxy=None) as connection:
        tab = Tab(connection)
        tab.open(service.url)
        tab.choose_file(file)
        tab.type("input[required]", f"mass{enter}")
        assert (
            tab.wait_for("document.querySelector('.plot img')?.naturalWidth || null")["value"] > 0
        )
        shown = tab.wait_for("document.querySelector('main').innerText")["value"]
    assert "mass in mine.csv" in shown
    assert "(3 of 3 coefficients)" in shown
