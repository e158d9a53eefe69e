"""The links and layout of report.html in Debian's Firefox, which Playwright cannot drive."""

import json
import shutil
import socket
import subprocess
import time

import pytest

from tests.support.shop import LONG_IDS, UNSTEADY, write_page


class Firefox:
    """Speaks Marionette, the browser's own protocol: a length, a colon and JSON."""

    def __init__(self, connection):
        self.stream = connection.makefile("rwb")
        self._read()
        self.send("NewSession")

    def _read(self):
        length = b"".join(iter(lambda: self.stream.read(1) or b":", b":"))
        return json.loads(self.stream.read(int(length)))

    def send(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        *_, error, result = self._read()
        assert error is None, error
        return result.get("value")

    def value(self, expression):
        return self.send("ExecuteScript", script=f"return {expression}", args=[])

    def click(self, selector):
        (element,) = self.send("FindElement", using="css selector", value=selector).values()
        self.send("ElementClick", id=element)

    def shows(self, selector):
        top = f"document.querySelector({selector!r}).getBoundingClientRect().top"
        return soon(lambda: self.value(f"{top} > -1 && {top} < innerHeight"))

    def open_ids(self):
        return self.value("[...document.querySelectorAll('[open] .id')].map(e => e.textContent)")


def soon(condition):
    deadline = time.monotonic() + 120
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.1)
    return condition()


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    assert shutil.which("firefox-esr"), "Run tests/real/install/browser.sh"
    profile = tmp_path_factory.mktemp("profile")
    (profile / "user.js").write_text('user_pref("marionette.port", 0);')
    port = profile / "MarionetteActivePort"
    argv = ["firefox-esr", "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(argv, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            assert soon(lambda: port.exists() and port.read_text())
            with socket.create_connection(("127.0.0.1", int(port.read_text())), 120) as connection:
                yield Firefox(connection)
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    return write_page(tmp_path_factory.mktemp("shop"))


def test_a_link_opens_its_case_and_reload_and_back_keep_the_place(firefox, report):
    firefox.send("Navigate", url=f"{report.as_uri()}#case=order-7")
    assert firefox.open_ids() == ["order-7"]
    firefox.click("[data-value=error]")
    assert firefox.send("GetCurrentURL").endswith("#status=error&case=crash")
    firefox.send("Refresh")
    assert firefox.open_ids() == ["crash"]
    firefox.send("Back")
    assert soon(lambda: firefox.open_ids() == ["order-7"])


def test_each_kind_of_place_outlasts_a_reload(firefox, report):
    firefox.send("Navigate", url="about:blank")
    firefox.send("Navigate", url=report.as_uri())
    assert "#case=" in firefox.send("GetCurrentURL")
    firefox.click("#remarks a")
    assert firefox.open_ids() == [UNSTEADY] and firefox.shows(".case[open]")
    assert firefox.value("document.querySelector('.link').hash") == f"#case={UNSTEADY}"
    firefox.click(".case[open] .id")
    before = firefox.value("[scrollY, document.querySelector('#page').textContent]")
    firefox.send("Refresh")
    after = "[scrollY, document.querySelector('#page').textContent]"
    assert soon(lambda: firefox.value(after) == before) and firefox.open_ids() == []
    firefox.click("[href='#run']")
    firefox.send("Refresh")
    assert firefox.shows("#run")
    firefox.send("Navigate", url=f"{report.as_uri()}#tag=gone")
    assert firefox.shows("#missing")
    assert "tag “gone”" in firefox.value("document.querySelector('#missing').textContent")


def test_it_fits_a_phone(firefox, report):
    # A window cannot be this narrow, but a frame can.
    frame = report.with_name("phone.html")
    frame.write_text('<iframe src="report.html#tag=eu" style="width:360px;height:700px"></iframe>')
    firefox.send("Navigate", url=frame.as_uri())
    firefox.send("SwitchToFrame", id=0)
    assert firefox.open_ids() == LONG_IDS[:1]
    assert firefox.value("document.documentElement.scrollWidth") <= 360
    assert firefox.value(
        "[...document.querySelectorAll('.id, .pill')].every(e =>"
        " e.scrollWidth <= e.offsetWidth + 1 && e.getBoundingClientRect().right <= 360)"
    )
