import csv
import subprocess
import time

import cv2
import numpy as np
import pytest

from fieldseg import Segmenter, Subscriber
from fieldseg.batch import Problems
from fieldseg.daemon.cover import CoverTable
from fieldseg.daemon.replay import Outputs, replay
from fieldseg.errors import InputError
from fieldseg.images.read import read_rgb
from fieldseg.images.write import write_picture
from fieldseg.simulation.field import Field
from fieldseg.simulation.settings import FieldSettings
from tests.support import fieldseg, free_endpoint, running

FIELD = Field(FieldSettings(width=160, height=120, mm_per_pixel=3))


def pictures(folder, *names):
    for index, name in enumerate(names):
        write_picture(folder / name, FIELD.pixels(300 * index))
    return folder


def replayed(*paths, **outputs):
    problems = Problems()
    summary = replay(paths, "exg", Outputs(**outputs), problems)
    return summary, list(problems.messages)


def table(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def is_mask_of(mask_path, picture_path):
    expected = Segmenter("exg")(read_rgb(picture_path)) * 255
    return np.array_equal(cv2.imread(str(mask_path), cv2.IMREAD_UNCHANGED), expected)


def test_masks_overlays_and_cover_past_a_broken_picture(tmp_path):
    source = pictures(tmp_path / "in", "a.jpg", "plot 2/Ærø.png")
    (source / "broken.jpg").write_text("no picture")
    outputs = "--out", tmp_path / "m", "--overlays", tmp_path / "o", "--csv", tmp_path / "c.csv"
    done = fieldseg("replay", source, "--model", "exg", *outputs, status=1)
    assert done.stdout.startswith("2 frames") and "broken.jpg" in done.stderr
    assert is_mask_of(tmp_path / "m/a.png", source / "a.jpg")
    assert is_mask_of(tmp_path / "m/plot 2/Ærø.png", source / "plot 2/Ærø.png")
    assert read_rgb(tmp_path / "o/a.jpg").shape == (120, 160, 3)
    cover = read_rgb(tmp_path / "m/a.png").mean() / 255
    assert float(table(tmp_path / "c.csv")[0]["plant_cover"]) == pytest.approx(cover, abs=1e-6)


def test_inputs_never_share_an_output(tmp_path):
    first = pictures(tmp_path / "1", "a.jpg", "a.png", "a.jpg.bmp", "A.bmp", "a-2.png")
    second = pictures(tmp_path / "2", "b.png", "a.png")
    replayed(first, second, masks=tmp_path / "m", csv=tmp_path / "c.csv")
    rows = table(tmp_path / "c.csv")
    assert len({row["mask"].casefold() for row in rows}) == 7
    assert all(is_mask_of(tmp_path / "m" / row["mask"], tmp_path / row["source"]) for row in rows)


def test_masks_never_overwrite_inputs_nor_become_them(tmp_path):
    source = pictures(tmp_path, "a.png")
    original = (source / "a.png").read_bytes()
    with pytest.raises(InputError, match="holds the input"):
        replayed(source, masks=source)
    assert (source / "a.png").read_bytes() == original
    assert [replayed(source, masks=source / "masks")[0].frames for _ in range(2)] == [1, 1]


def test_a_black_picture_has_no_cover_and_a_name_is_no_formula(tmp_path):
    write_picture(tmp_path / "=1+1.png", np.zeros((9, 9, 3), np.uint8))
    replayed(tmp_path, csv=tmp_path / "c.csv")
    (row,) = table(tmp_path / "c.csv")
    assert (row["mask"], row["plant_cover"], row["fault"]) == ("'=1+1.png", "", "black")


def test_a_tray_gets_a_row_per_pot(tmp_path):
    tray = np.full((60, 90, 3), (120, 90, 70), np.uint8)
    tray[30:, 60:] = 50, 140, 40
    write_picture(tmp_path / "tray.png", tray)
    replayed(tmp_path, csv=tmp_path / "c.csv", table=CoverTable((2, 3), mm_per_pixel=0.5))
    pots = {(row["pot_row"], row["pot_column"]): row for row in table(tmp_path / "c.csv")}
    grown = pots.pop(("2", "3"))
    assert float(grown["plant_cover"]) > 0.98
    assert float(grown["plant_area_mm2"]) == int(grown["plant_pixels"]) / 4
    assert [row["plant_pixels"] for row in pots.values()] == ["0"] * 5


def test_a_video_gives_a_mask_per_frame_and_says_if_it_is_cut_short(tmp_path):
    path = tmp_path / "drive.avi"
    video = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"FFV1"), 25, (160, 120))
    for index in range(20):
        video.write(FIELD.pixels(40 * index, "BGR8"))
    video.release()
    assert replayed(path, masks=tmp_path / "m")[1] == []
    mask = cv2.imread(str(tmp_path / "m/drive/00000019.png"), 0) > 0
    assert np.array_equal(mask, Segmenter("exg")(FIELD.pixels(40 * 19)))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert "of its 20 frames" in replayed(path)[1][0]


@pytest.mark.parametrize("transport", ["tcp", "ipc"])
def test_a_slow_subscriber_can_have_every_frame(tmp_path, transport):
    source, endpoint = pictures(tmp_path, *(f"{n:02}.png" for n in range(60))), free_endpoint()
    endpoint = endpoint if transport == "tcp" else f"ipc://{tmp_path}/masks"
    with (
        running(
            "replay", source, "--endpoint", endpoint, "--lossless", stdout=subprocess.DEVNULL
        ) as process,
        Subscriber(endpoint, every_frame=True) as masks,
    ):
        received = [(mask.frame_id, mask.replayed, time.sleep(0.01))[:2] for mask in masks]
        assert process.wait(30) == 0
    assert received == [(frame_id, True) for frame_id in range(60)]


def test_a_paced_replay_publishes_fresh_masks(tmp_path):
    source, endpoint = pictures(tmp_path, *(f"{n}.png" for n in range(10))), free_endpoint()
    with Subscriber(endpoint) as masks, running("replay", source, "--endpoint", endpoint):
        assert masks.receive(60).replayed


@pytest.mark.parametrize(("name", "cause"), [("gone", "no such file"), ("", "holds no pictures")])
def test_nothing_to_replay(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        replayed(tmp_path / name)
