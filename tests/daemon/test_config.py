import pytest

from fieldseg.config import load_config
from fieldseg.errors import InputError


def test_options_win_over_the_file_and_paths_follow_the_file(tmp_path):
    path = tmp_path / "front.toml"
    path.write_text('model = "m.json"\n[camera]\nfps = 30\nserial = "A"\n[recording]\nfolder = "r"')
    config = load_config(path, endpoint=None, camera={"fps": 60, "serial": None})
    assert (config.camera.fps, config.camera.serial) == (60, "A")
    assert (config.model, config.recording.folder) == (str(tmp_path / "m.json"), tmp_path / "r")


def test_by_default_only_this_machine_is_served():
    config = load_config(None, metrics={"port": 9000})
    assert (config.endpoint, config.metrics.host) == ("tcp://127.0.0.1:5555", "127.0.0.1")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"[camera]\nfsp = 3", "camera.fsp: unknown key"),
        (b"[camera]\nfps = -3", "camera.fps: .*greater than 0"),
        (b"[camera]\nfps = nan", "camera.fps: .*finite"),
        (b"[camera]\nproducers = 'a.cti'", "camera.producers: should be a list"),
        (b"[camera]\nfps = 1,5", "not valid TOML: .*line 2"),
        (b"a = " + b"[" * 9000, "nested too deeply"),
        (b"#" * 2_000_000, "larger than the limit"),
        ("threads = 1".encode("utf-16"), "save it as UTF-8"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_config_is_refused_by_name(tmp_path, content, cause):
    (tmp_path / "c.toml").write_bytes(content)
    with pytest.raises(InputError, match=f"c.toml: .*{cause}"):
        load_config(tmp_path / "c.toml")
