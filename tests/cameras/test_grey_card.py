import tomllib

import numpy as np
import pytest

from fieldseg.cameras.grey_card import measure_gains, save_gains
from fieldseg.config import load_config
from fieldseg.errors import InputError
from fieldseg.frame import Frame, Gains
from fieldseg.segment.develop import develop, mosaic
from tests.cameras.rig import SCENE, fresh_rig
from tests.support import ROOT, fieldseg

CARD = (80, 160, 100)
GAINS = Gains(2.0, 1.0, 1.6)


def card_on_grass(colour=CARD):
    picture = np.full((96, 120, 3), (30, 200, 30), np.float64)
    picture[24:72, 30:90] = colour
    return (picture + np.random.default_rng(0).normal(0, 2, picture.shape)).round().clip(0, 255)


def frames(picture, name="BayerRG8"):
    return [Frame(mosaic(picture.astype(np.uint8), name), name, 0, 0, 0, Gains(3, 1, 3))]


@pytest.mark.parametrize("name", ["BayerRG8", "BayerGB12"])
def test_the_gains_make_the_card_grey_whatever_gains_were_set(name):
    seen = frames(card_on_grass(), name)
    gains = measure_gains(seen)
    assert gains == pytest.approx(GAINS, rel=0.01)
    assert np.ptp(develop(seen[0].pixels, name, gains)[32:64, 40:80].mean(axis=(0, 1))) < 1


@pytest.mark.parametrize(
    ("picture", "message"),
    [
        (card_on_grass((130, 255, 160)), "overexposed"),
        (card_on_grass((8, 16, 10)), "too dark"),
        (card_on_grass((30, 200, 30)), "no grey card"),
        (np.roll(card_on_grass(), 20, axis=1), "no grey card"),
        (SCENE, "no grey card"),
    ],
)
def test_what_is_no_usable_card_is_refused(picture, message):
    with pytest.raises(InputError, match=message):
        measure_gains(frames(picture))


@pytest.mark.parametrize(
    "text",
    [
        "",
        'model = "exg"  # no newline',
        "[camera] # left\r\nfps = 30\r\n\r\n[checks]\r\nfrozen = false\r\n",
        "[camera]\n  gains=[\n1,\n1,\n1]  # noon\n",
        "# gains = [1, 1, 1]\n[camera.nodes]\nGamma = 1\n",
        (ROOT / "deploy/camera.toml").read_text(),
    ],
    ids=range(6),
)
def test_saving_changes_the_gains_and_nothing_else(tmp_path, text):
    path, link = tmp_path / "camera.toml", tmp_path / "link.toml"
    path.write_bytes(text.encode())
    path.chmod(0o640)
    link.symlink_to(path)
    save_gains(link, GAINS)
    wanted = tomllib.loads(text)
    wanted.setdefault("camera", {})["gains"] = list(GAINS)
    assert tomllib.loads(path.read_text()) == wanted
    comments = (line.partition("# ")[2] for line in text.splitlines())
    assert all(comment in path.read_text() for comment in comments)
    assert path.stat().st_mode & 0o777 == 0o640


def test_a_config_that_cannot_be_edited_is_left_alone(tmp_path):
    path, text = tmp_path / "camera.toml", "camera = { fps = 30 }\n"
    path.write_text(text)
    with pytest.raises(InputError, match=r"set gains = \[2.0, 1.0, 1.6\] by hand"):
        save_gains(path, GAINS)
    assert path.read_text() == text


def test_one_command_measures_and_saves(tmp_path):
    rig, path = fresh_rig(), tmp_path / "camera.toml"
    rig.control.show(frames(card_on_grass())[0].pixels, 120, code=1, padding=8)
    path.write_text('[camera]\nkind = "ximea"\n')
    done = fieldseg("balance", "--config", path, "--save", env=rig.environment())
    assert done.stdout in path.read_text()
    assert load_config(path).camera.gains == pytest.approx(GAINS, rel=0.01)
