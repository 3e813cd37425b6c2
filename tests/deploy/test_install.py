"""The installer, with real venv and pip, on a tiny wheel that stands in for the large ones."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.support import ROOT


def make_wheel(folder, version, needs=""):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    info = f"fieldseg-{version}.dist-info"
    files = {
        "stand_in.py": f"def main(): print({version!r})",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: fieldseg\nVersion: {version}\n"
        f"Provides-Extra: all\n{needs and f'Requires-Dist: {needs}'}",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": "[console_scripts]\nfieldseg = stand_in:main\n",
        f"{info}/RECORD": "",
    }
    with zipfile.ZipFile(folder / f"fieldseg-{version}-py3-none-any.whl", "w") as wheel:
        for name, text in files.items():
            wheel.writestr(name, text)


def files_in(root):
    found = (path for path in root.rglob("*") if path.is_symlink() or not path.is_dir())
    return {str(path.relative_to(root)): path.lstat().st_mtime_ns for path in found}


def test_install_again_upgrade_and_uninstall(tmp_path):
    root, bundle = tmp_path / "scratch root", tmp_path / "usb stick"
    for name in ("deploy", "systemd"):
        shutil.copytree(ROOT / name, bundle / name)

    def install(*options):
        command = bundle / "deploy/install.sh", "--root", root, *options
        environment = os.environ | {"PYTHON": sys.executable}
        return subprocess.run(command, env=environment, umask=0o077).returncode

    def version():
        return subprocess.check_output([root / "usr/local/bin/fieldseg"], text=True).strip()

    make_wheel(bundle / "wheels", "1")
    assert (install(), version()) == (0, "1")
    units = root / "etc/systemd/system"
    assert {unit.name for unit in units.iterdir()} == {
        u.name for u in ROOT.glob("systemd/*.service")
    }
    assert (root / "opt/fieldseg/current/bin").stat().st_mode & 0o777 == 0o755

    users = "etc/fieldseg/main.toml", "etc/fieldseg/soy.json", "var/lib/fieldseg/0001.mcap"
    for name in users:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("mine")
    before = files_in(root)
    assert (install(), files_in(root)) == (0, before)

    make_wheel(bundle / "wheels", "2", needs="absent-from-the-bundle")
    assert (install(), files_in(root)) == (1, before)

    make_wheel(bundle / "wheels", "3")
    assert (install(), version()) == (0, "3")
    assert len(list(root.glob("opt/fieldseg/release-*"))) == 1

    (units / "multi-user.target.wants").mkdir()
    (units / "multi-user.target.wants/fieldseg@main.service").symlink_to("../fieldseg@.service")
    assert install("--uninstall") == install("--uninstall") == 0
    assert {name: (root / name).read_text() for name in files_in(root)} == dict.fromkeys(
        users, "mine"
    )


@pytest.mark.skipif(not shutil.which("systemd-sysusers"), reason="needs systemd")
def test_the_account_may_open_cameras(tmp_path):
    (tmp_path / "etc/sysusers.d").mkdir(parents=True)
    shutil.copy(ROOT / "deploy/sysusers.conf", tmp_path / "etc/sysusers.d")
    subprocess.run(["systemd-sysusers", f"--root={tmp_path}"], check=True)
    groups = (line.split(":") for line in (tmp_path / "etc/group").read_text().splitlines())
    assert {name: members for name, *_, members in groups}["plugdev"] == "fieldseg"
