import signal
from pathlib import PurePath

import numpy as np
from playwright.sync_api import expect

from fieldseg import Subscriber
from fieldseg.segment.model import load_model
from fieldseg.training.datasets.strokes import Strokes, strokes_path
from tests.daemon.harness import SMALL, daemon
from tests.support import eventually, free_endpoint, free_port
from tests.web.pages import served, short_stroke, simulated_pictures


def on_screen(page, point):
    box = page.locator("#sheet").bounding_box()
    scale = box["width"] / 320
    return {"x": box["x"] + (point[0] + 0.5) * scale, "y": box["y"] + (point[1] + 0.5) * scale}


def brush(page, stroke):
    page.click(f"[data-tool={stroke.label}]")
    page.mouse.move(**on_screen(page, stroke.points[0]))
    page.mouse.down()
    page.mouse.move(**on_screen(page, stroke.points[-1]), steps=3)
    page.mouse.up()


def touch(page, *moments):
    """Each moment holds the places of all fingers."""
    device = page.context.new_cdp_session(page)
    kinds = ["touchStart", *["touchMove"] * (len(moments) - 1), "touchEnd"]
    for kind, fingers in zip(kinds, [*moments, []], strict=True):
        device.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})


def saved(folder):
    return Strokes.load(strokes_path(folder, PurePath("0.png"))).strokes


def test_strokes_make_a_model_that_the_running_daemon_loads(page, tmp_path):
    truth, *_ = simulated_pictures(folder := tmp_path / "it's here", 3)
    rng, endpoint = np.random.default_rng(0), free_endpoint()
    with served("teach", folder) as server:
        page.goto(server.link)
        expect(page.locator("#hint")).to_contain_text("With Plant")
        expect(page.locator("#save")).to_be_disabled()
        for label in ("plant", "soil", "plant", "soil", "soil"):
            brush(page, short_stroke(truth, label, rng, radius=4))
        page.click("#undo")
        expect(page.locator("#strokes path:not(.unsaved)")).to_have_count(4)
        page.click("#save")
        expect(page.locator("#saved")).to_contain_text("systemctl reload fieldseg@NAME")
        expect(page.locator("#saved-run")).to_contain_text("""it'"'"'s here/taught.json'""")
        shown = page.locator("#mask").evaluate(
            "c => c.getContext('2d').getImageData(0, 0, c.width, c.height).data"
            ".filter((_, index) => index % 4 == 3).join()"
        )
        page.click("#close")
        page.click("#suggest")
        expect(page.locator("#strokes path")).to_have_count(0)
    shown = np.array(shown.split(","), int).reshape(truth.shape) > 0
    assert (shown & truth).sum() / (shown | truth).sum() > 0.8
    assert len(saved(folder)) == 4

    with daemon(tmp_path, endpoint) as process, Subscriber(endpoint) as masks:
        masks.receive(60)
        (tmp_path / "config.toml").write_text(f'model = "{folder}/taught.json"\n{SMALL}')
        process.send_signal(signal.SIGHUP)
        taught = load_model(folder / "taught.json").hash
        eventually(lambda: masks.receive(60).model_hash == taught)
        assert 0.01 < masks.receive(60).plant_cover < 0.3


def test_touch_zoom_and_a_kill_that_loses_no_stroke(page, tmp_path):
    simulated_pictures(tmp_path, 1)
    port = free_port()
    with served("teach", tmp_path, port=port) as server:
        page.goto(server.link)
        expect(page.locator("#tally")).to_contain_text("0 strokes")
        pinch = ([on_screen(page, (160 + way * by, 120)) for way in (-1, 1)] for by in (20, 40, 60))
        touch(page, *pinch)
        eventually(lambda: page.locator("#sheet").bounding_box()["width"] > 2 * 390)
        touch(page, *([on_screen(page, (x, 110))] for x in (150, 160, 170)))
        expect(page.locator("#tally")).to_contain_text("1 stroke saved")
    (stroke,) = saved(tmp_path)
    assert (stroke.points[0], stroke.points[-1]) == ((150, 110), (170, 110))

    touch(page, [on_screen(page, (155, 125))])
    expect(page.locator("#title")).to_have_text("No connection")
    expect(page.locator("#strokes .unsaved")).to_have_count(1)
    with served("teach", tmp_path, port=port) as server:
        expect(page.locator("#tally")).to_contain_text("2 strokes saved")
        expect(page.locator("#alarm")).to_be_hidden()

        path = f"/pictures/{server.json('/pictures')['pictures'][0]['id']}/strokes"
        good = stroke.model_dump_json()
        assert server.ask(path, good, Origin="http://other.example").status == 403
        assert server.ask("/pictures/0.png").status == 404
        assert server.ask(path, " " * 2**20 + good).status == 413
        assert b"both plant and soil" in server.ask("/model", "").body
        nowhere = '{"label": "soil", "radius": 1, "points": [[900, 900]]}'
        for bad in ("", "[" * 9999, good.replace("plant", "weed"), nowhere):
            assert server.ask(path, bad).status == 400
    assert len(saved(tmp_path)) == 2


def test_a_broken_picture_is_named_and_the_others_open(page, tmp_path):
    simulated_pictures(tmp_path, 2)
    (tmp_path / "0.png").rename(tmp_path / "0<b>.png").write_text("not a picture")
    with served("teach", tmp_path) as server:
        page.goto(server.link)
        expect(page.locator("#detail")).to_contain_text("0<b>.png")
        page.get_by_title("1.png").click()
        expect(page.locator("#tally")).to_contain_text("1.png")
        expect(page.locator("#alarm")).to_be_hidden()
