import os
import signal
import socket
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from fieldseg.web.access import Access
from fieldseg.web.server import own_addresses
from tests.support import fieldseg, free_endpoint
from tests.web.pages import served


@pytest.fixture(scope="module")
def local():
    with served("view", "--endpoint", free_endpoint()) as server:
        yield server


@pytest.fixture(scope="module")
def shared():
    if not (addresses := [own for own in own_addresses() if not own.startswith("127.")]):
        pytest.skip("needs a network address")
    with served("view", "--endpoint", free_endpoint(), "--host", addresses[0]) as server:
        yield server


def test_by_default_only_this_machine_is_served(local):
    assert local.link.startswith("http://127.0.0.1:") and "token" not in local.link
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.2", urlsplit(local.link).port))
    assert local.ask("/").status == local.ask("/", Host="localhost:9").status == 200


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "127.0.0.1.other.example:80"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec_Fetch_Site": "cross-site"},
        {"Sec_Fetch_Site": "same-site"},
    ],
)
def test_other_sites_are_refused(local, headers):
    assert local.ask("/state", **headers).status == local.ask("/", **headers).status == 403


def test_a_link_on_another_site_opens_the_page_and_nothing_else(local):
    followed = {"Sec_Fetch_Site": "cross-site", "Sec_Fetch_Dest": "document"}
    response = local.ask("/", **followed)
    assert response.status == 200
    assert "frame-ancestors 'none'" in response.headers["Content-Security-Policy"]
    assert local.ask("/state", **followed).status == 403


def test_only_the_pages_own_files_are_served_and_nothing_is_written(local):
    for path in ("/../app.py", "/%2e%2e/app.py", "/static/", "/app.py"):
        assert local.ask(path).status == 404
    assert local.ask("/state", "{}").status == 405


def test_off_loopback_everything_needs_the_token(shared):
    query = urlsplit(shared.link).query
    for path in (
        "/",
        "/state",
        "/picture",
        "/view.js",
        "/?token=",
        "/?token=%C3%A9",
        f"/?{query}x",
    ):
        assert shared.ask(path).status == shared.ask(path, Host="localhost").status == 403
    cookie = shared.ask(f"/?{query}").headers["Set-Cookie"]
    assert "HttpOnly" in cookie and "SameSite=Strict" in cookie
    cookie = cookie.partition(";")[0]
    assert shared.ask("/state", Cookie=cookie).status == 200
    assert shared.ask("/state", Cookie=cookie, Origin="http://other.example").status == 403


def test_the_printed_link_works_in_a_browser(shared, page):
    page.goto(shared.link)
    expect(page.locator("#title")).to_have_text("Daemon stopped")


def test_a_token_is_new_each_time_unless_it_is_given(monkeypatch):
    assert Access.for_host("0.0.0.0").token != Access.for_host("0.0.0.0").token
    assert Access.for_host("").token and not Access.for_host("::1").token
    monkeypatch.setenv("FIELDSEG_TOKEN", "sixteen-letters-or-more")
    assert Access.for_host("0.0.0.0").token == "sixteen-letters-or-more"
    monkeypatch.setenv("FIELDSEG_TOKEN", "short")
    with pytest.raises(ValueError, match="FIELDSEG_TOKEN must be"):
        Access.for_host("0.0.0.0")


def test_bad_options_get_one_line(local):
    port = urlsplit(local.link).port
    assert "already in use" in fieldseg("view", "--port", port, status=1).stderr
    assert "looks like tcp://" in fieldseg("view", "--endpoint", "5555", status=1).stderr


def test_it_runs_at_low_priority_and_stops_cleanly():
    with served("view", "--endpoint", free_endpoint()) as server:
        assert os.getpriority(os.PRIO_PROCESS, server.process.pid) >= 10
        server.ask("/state")
        server.process.send_signal(signal.SIGTERM)
        assert server.process.wait(60) == 0
