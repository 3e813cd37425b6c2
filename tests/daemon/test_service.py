"""The daemon under a real notify socket."""

import os
import signal
import socket
import threading

import pytest

from fieldseg import Subscriber
from fieldseg.config import load_config
from fieldseg.daemon.service import Daemon
from fieldseg.segment.model import load_model
from tests.daemon.harness import SMALL, daemon
from tests.segment.trees import red_from_blue
from tests.support import eventually, free_endpoint, running


@pytest.fixture
def systemd(monkeypatch):
    name = f"fieldseg-test-{os.getpid()}"
    monkeypatch.setenv("NOTIFY_SOCKET", f"@{name}")
    monkeypatch.setenv("WATCHDOG_USEC", "200000")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(f"\0{name}")
        listener.settimeout(60)
        yield listener


def until(listener, start):
    """The messages up to and including the first that begins with `start`."""
    messages = [listener.recv(4096).decode()]
    while not messages[-1].startswith(start):
        messages.append(listener.recv(4096).decode())
    return messages


def test_ready_watchdog_reload_and_stop(systemd, tmp_path):
    endpoint, path = free_endpoint(), tmp_path / "field.json"
    first, second = red_from_blue(3), red_from_blue(5)
    first.save(path)
    with daemon(tmp_path, endpoint, model=path.name) as process, Subscriber(endpoint) as masks:

        def reload():
            process.send_signal(signal.SIGHUP)
            assert "MONOTONIC_USEC=" in until(systemd, "RELOADING=1")[-1]
            until(systemd, "READY=1")

        assert "WATCHDOG=1" not in until(systemd, "READY=1")
        until(systemd, "WATCHDOG=1")
        until(systemd, "STATUS=frame")
        second.save(path)
        reload()
        eventually(lambda: masks.receive(30).model_hash == second.hash)

        path.write_text("{")
        reload()
        assert f"Keeping the old model: {path}" in (tmp_path / "log").read_text()
        assert masks.receive(30).model_hash == second.hash

        process.terminate()
        until(systemd, "STOPPING=1")
        assert process.wait(30) == 0


def test_a_reload_asked_for_during_the_start_is_not_lost(tmp_path):
    endpoint, config = free_endpoint(), tmp_path / "config.toml"
    os.mkfifo(config)  # it holds the daemon in its start
    options = "--config", config, "--endpoint", endpoint
    with running("run", *options) as process, Subscriber(endpoint) as masks:
        with config.open("w") as first:
            process.send_signal(signal.SIGHUP)
            (tmp_path / "new").write_text(f'model = "exg"\n{SMALL}')
            (tmp_path / "new").replace(config)
            first.write(SMALL)
        eventually(lambda: masks.receive(60).model_hash == load_model("exg").hash)


def test_a_stalled_loop_starves_the_watchdog(systemd):
    small = {"width": 64, "height": 48}
    config = load_config(None, model="exg", endpoint=free_endpoint(), simulation=small)
    heard = []

    def listen():
        while not heard or heard[-1] != "END":
            heard.append(systemd.recv(4096).decode())

    def mark(text):
        systemd.sendto(text.encode(), systemd.getsockname())

    def stall_once_fed():
        if "WATCHDOG=1" not in heard:
            return False
        mark("STALLED")
        eventually(lambda: "STALLED" in heard and len(heard) > heard.index("STALLED") + 3)
        mark("END")
        return True

    listener = threading.Thread(target=listen)
    listener.start()
    with Daemon(lambda: config) as service:
        service.run(stall_once_fed, lambda _: None)
    listener.join()
    # The other threads ran on for several watchdog periods, and none of them fed it.
    assert {text[:7] for text in heard[heard.index("STALLED") + 1 : -1]} == {"STATUS="}
