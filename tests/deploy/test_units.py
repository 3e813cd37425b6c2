import re
import shutil
import subprocess
import tomllib
from typing import get_args

import pytest
from packaging.requirements import Requirement

from fieldseg.config import Config, load_config
from fieldseg.files import Document
from tests.support import ROOT, fieldseg

each_unit = pytest.mark.parametrize(
    "unit", sorted(ROOT.glob("systemd/*.service")), ids=lambda unit: unit.name
)
EXAMPLE = ROOT / "deploy/camera.toml"


def tool(name, *arguments):
    if not shutil.which(name):
        pytest.skip(f"needs {name}")
    return subprocess.run([name, *map(str, arguments)], capture_output=True, text=True)


@each_unit
def test_systemd_accepts_the_unit_and_would_notice_a_typo(unit, tmp_path):
    copy = tmp_path / unit.name
    copy.write_text(unit.read_text())
    done = tool("systemd-analyze", "verify", "--recursive-errors=no", copy)
    assert (done.returncode, done.stderr) == (0, "")
    copy.write_text(unit.read_text().replace("NoNewPrivileges", "NoNewPriviledges"))
    assert tool("systemd-analyze", "verify", "--recursive-errors=no", copy).returncode


@each_unit
def test_the_unit_is_hardened(unit):
    done = tool("systemd-analyze", "security", "--offline=true", "--threshold=25", unit)
    assert done.returncode == 0, done.stdout
    assert re.search(r"(?m)^User=fieldseg$", unit.read_text())


@each_unit
def test_the_unit_runs_a_command_that_exists(unit):
    words = re.search(r"(?m)^ExecStart=.*\bfieldseg (\w+) (.*)", unit.read_text())
    options = re.findall(r"--[\w-]+", words[2])
    assert set(options) <= set(fieldseg(words[1], "--help").stdout.split())


def test_the_example_config_is_valid_and_shows_every_key(tmp_path):
    assert load_config(EXAMPLE).camera.kind == "genicam"
    (path := tmp_path / "all.toml").write_text(re.sub(r"(?m)^#(?! )", "", EXAMPLE.read_text()))
    load_config(path)
    shown = tomllib.loads(path.read_text())
    assert set(shown) == set(Config.model_fields) - {"simulation"}
    for name, values in shown.items():
        annotation = Config.model_fields[name].annotation
        for kind in (annotation, *get_args(annotation)):
            if isinstance(kind, type) and issubclass(kind, Document):
                assert set(values) == set(kind.model_fields)


def test_every_dependency_is_pinned_within_its_range():
    lines = (ROOT / "deploy/constraints.txt").read_text().splitlines()
    pins = dict(re.fullmatch(r"([\w.-]+)==([\w.]+)", line).groups() for line in lines[1:])
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    installed = (line for extra in Requirement(extras["all"][0]).extras for line in extras[extra])
    for requirement in map(Requirement, (*project["dependencies"], *installed)):
        assert pins[requirement.name] in requirement.specifier


def test_the_scripts_pass_shellcheck():
    done = tool("shellcheck", *ROOT.glob("deploy/*.sh"))
    assert done.returncode == 0, done.stdout
