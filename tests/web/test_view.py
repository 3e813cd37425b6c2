import io
import json
import socket
import time
from urllib.parse import urlsplit

import cv2
import numpy as np
import PIL.Image
import pytest
from playwright.sync_api import expect

from fieldseg.consumers.rows.message import Rows
from fieldseg.consumers.spray.message import ValveState
from fieldseg.consumers.view.picture import focus_score, render
from fieldseg.frame import Frame, Gains
from fieldseg.monitor import Preview, Status, side_endpoint
from fieldseg.segment.develop import develop, mosaic
from fieldseg.simulation.field import Field
from fieldseg.simulation.settings import FieldSettings
from fieldseg.sockets import Outlet
from fieldseg.wire import Fault, Mask
from tests.daemon.harness import SMALL, daemon
from tests.support import eventually, free_endpoint
from tests.web.pages import served

SLOW = SMALL.replace("fps = 100", "fps = 20")


def preview_of(pixels, plants, layout="RGB8", gains=Gains(), fault=Fault.NONE):  # noqa: B008
    times = time.monotonic_ns(), time.time_ns()
    payload = np.packbits(plants, axis=1).tobytes()
    mask = Mask(1, *times, *plants.shape[::-1], payload, int(plants.sum()), fault)
    return Preview(Frame(pixels, layout, 1, *times, gains), mask)


def opened(data, mode):
    return np.asarray(PIL.Image.open(io.BytesIO(data)).convert(mode))


@pytest.fixture(scope="module")
def scene():
    field = Field(FieldSettings(width=402, height=300, mm_per_pixel=1))
    return field.pixels(0), field.mask(0)


@pytest.fixture
def viewing():
    endpoint = free_endpoint()
    with served("view", "--endpoint", endpoint) as server:
        yield server, endpoint


def test_the_picture_moves_and_a_stopped_daemon_shows_and_recovers(viewing, page, tmp_path):
    server, endpoint = viewing

    def drawn(name):
        return page.locator(name).evaluate("canvas => canvas.toDataURL()")

    def expect_live():
        expect(page.locator("#health")).to_have_text("live")
        expect(page.locator("#stale")).to_be_hidden()
        expect(page.locator("#alarm")).to_be_hidden()
        before = drawn("#picture"), drawn("#mask")
        eventually(lambda: drawn("#picture") != before[0] and drawn("#mask") != before[1])

    page.goto(server.link)
    with daemon(tmp_path, endpoint, settings=SLOW):
        expect_live()
        expect(page.locator("#cover")).to_contain_text("%")
        assert page.evaluate("document.documentElement.scrollWidth") == 390
    expect(page.locator("#title")).to_have_text("Daemon stopped")
    expect(page.locator("#stale")).to_contain_text("Stale picture")
    expect(page.locator("#rate")).to_have_text("–")
    with daemon(tmp_path, endpoint, settings=SLOW):
        expect_live()
        server.process.kill()
        expect(page.locator("#title")).to_have_text("No connection")
        expect(page.locator("#stale")).to_contain_text("Stale picture")


def test_faults_rows_and_nozzles_are_shown_as_text(viewing, page, scene):
    server, endpoint = viewing
    page.goto(server.link)
    with (
        Outlet(side_endpoint(endpoint, "status")) as status,
        Outlet(side_endpoint(endpoint, "preview")) as previews,
        Outlet(side_endpoint(endpoint, "rows")) as rows,
        Outlet(side_endpoint(endpoint, "valves")) as valves,
    ):

        def shows():
            now, preview = time.time(), preview_of(*scene)
            status.send(Status(unix_time=now, fault="the <b>cable</b> is out").encode())
            found = {"lost": False, "offset": -12, "heading": 1, "rows": [[[9, 0], [11, 299]]]}
            rows.send(Rows(captured_unix_ns=preview.mask.captured_unix_ns, **found).encode())
            state = {"armed": True, "dry_run": False, "unix_time": now, "expires_in_ms": 100}
            for pulse in (True, False):  # far too short to be seen by looking
                valves.send(ValveState(open=[False, pulse, False], **state).encode())
            previews.send(preview.encode())
            time.sleep(0.05)
            texts = page.locator("#detail, #lamps .open, #rows").all_text_contents()
            lines = page.locator("#row-lines").get_attribute("d")
            return [*texts, lines] == ["The <b>cable</b> is out", "2", "−12 px", "M9,0 11,299"]

        eventually(shows)
    expect(page.locator("#spray-mode")).to_contain_text("silent")
    expect(page.locator("#lamps .open")).to_have_count(0)
    expect(page.locator("#rows")).to_have_text("Lost")


def test_previews_are_asked_for_only_while_someone_watches(viewing):
    server, endpoint = viewing
    with Outlet(side_endpoint(endpoint, "preview")) as previews:
        assert not previews.has_subscribers(wait=0.3)
        eventually(lambda: server.ask("/state") and previews.has_subscribers())
        eventually(lambda: not previews.has_subscribers())


def test_a_stalled_viewer_holds_up_no_other(viewing):
    server, endpoint = viewing
    noise = np.random.default_rng(0).integers(256, size=(600, 900, 3), dtype=np.uint8)
    address, numbers = urlsplit(server.link), set()
    with Outlet(side_endpoint(endpoint, "preview")) as previews, socket.socket() as stalled:
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        stalled.connect((address.hostname, address.port))
        stalled.sendall(b"GET /picture HTTP/1.1\r\nHost: localhost\r\n\r\n" * 30)

        def five_came():
            previews.send(preview_of(noise, noise[..., 0] > 128).encode())
            numbers.add(server.ask("/picture").headers["Picture-Number"])
            return len(numbers - {None}) == 5

        eventually(five_came)


def test_the_mask_is_exact_and_the_crop_is_what_the_model_sees(scene):
    rgb, plants = scene
    raw, gains = mosaic(rgb, "BayerRG8"), Gains(1.5, 1, 0.6)
    parts = render(preview_of(raw, plants, "BayerRG8", gains), [])
    assert plants.any() and np.array_equal(opened(parts["mask"], "RGBA")[..., 3] > 0, plants)
    centre = develop(raw, "BayerRG8", gains)[54:246, 41:361]
    assert cv2.absdiff(opened(parts["crop"], "RGB"), centre).mean() < 3


def test_a_blind_frame_has_no_mask(scene):
    assert "mask" not in render(preview_of(*scene, fault=Fault.BLACK), [])


@pytest.mark.parametrize("shape", [(1, 1), (1, 3000), (1100, 7)])
def test_any_size_and_any_bands_can_be_shown(shape):
    pixels = np.zeros((*shape, 2), np.uint16)
    parts = render(preview_of(pixels, np.ones(shape, bool), ("red", "nir")), [])
    assert max(opened(parts["picture"], "RGB").shape) <= 1024
    assert json.loads(parts["facts"])["focus"] == 0


def test_focus_falls_with_blur_and_not_with_exposure(scene):
    rgb, _ = scene
    noise = np.random.default_rng(0).normal(0, 2, rgb.shape)
    scores = [focus_score(cv2.GaussianBlur(rgb, (0, 0), blur) + noise) for blur in (0.1, 1, 2, 4)]
    assert scores == sorted(scores, reverse=True) and scores[0] > 1.5 * scores[-1]
    assert focus_score(rgb // 2) == pytest.approx(focus_score(rgb), rel=0.05)
