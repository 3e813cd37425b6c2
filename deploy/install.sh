#!/bin/bash
# Installs, upgrades or removes the fieldseg services. It is safe to run again.
set -euo pipefail
shopt -s nullglob
umask 022

usage="Usage: deploy/install.sh [--uninstall] [--wheels FOLDER] [--root FOLDER]
  --uninstall  remove the program; keep configs, models and recordings
  --wheels     install from these wheels, without internet (a bundle uses its own)
  --root       work inside this folder, and leave the running system alone"

project=$(dirname "$(dirname "$(realpath "$0")")")
python=${PYTHON:-python3}
action=install_all root="" wheels=""

fail() {
    echo "install.sh: $1" >&2
    exit 1
}

on_live_system() {
    [[ -z $root && -d /run/systemd/system ]]
}

check_python() {
    "$python" -c 'import sys, ensurepip; sys.exit(sys.version_info < (3, 11))' 2>/dev/null ||
        fail "needs Python 3.11 or newer with venv: install python3-venv, or set PYTHON"
    local home
    home=$("$python" -c 'import os, sys; print(os.path.realpath(sys.base_prefix))')
    [[ -n $root || ! $home =~ ^/(home|root)/ ]] ||
        fail "the service cannot see the Python in $home; set PYTHON=/usr/bin/python3"
}

# Each build has a folder of its own, so an upgrade that fails leaves the working one in place.
build_release() {
    if [[ -z $wheels && -d $project/wheels ]]; then
        wheels=$project/wheels
    elif [[ -z $wheels ]]; then
        scratch=$(mktemp -d)
        trap 'rm -rf "$scratch"' EXIT
        echo "Downloading the pinned versions"
        bash "$project/deploy/bundle.sh" "$scratch"
        wheels=$scratch/wheels
    fi
    local own=("$wheels"/fieldseg-*.whl)
    [[ ${#own[@]} -eq 1 ]] || fail "$wheels must hold one fieldseg wheel; see deploy/bundle.sh"
    release=release-$({ "$python" -VV && cat "$wheels"/*.whl; } | sha256sum | cut -c1-12)
    [[ ! -e $program/$release/complete ]] || return 0

    echo "Installing into $program"
    if "$python" -m venv --clear "$program/$release" &&
        "$program/$release/bin/python" -m pip --quiet --disable-pip-version-check install \
            --no-index --find-links "$wheels" "${own[0]}[all]" &&
        "$program/$release/bin/fieldseg" --help >/dev/null; then
        sync --file-system "$program"
        touch "$program/$release/complete"
    else
        rm -rf "${program:?}/$release"
        fail "the wheels in $wheels do not install on this PC; the services are unchanged"
    fi
}

place() {
    cmp -s "$1" "$2" && return
    install -D -m 644 "$1" "$2"
    changed=yes
}

install_all() {
    changed=""
    check_python
    build_release
    if [[ $(readlink "$program/current") != "$release" ]]; then
        ln -sfn "$release" "$program/current"
        changed=yes
    fi
    mkdir -p "$(dirname "$command")" "$root/etc/fieldseg"
    [[ -L $command ]] || ln -sf ../../../opt/fieldseg/current/bin/fieldseg "$command"
    for unit in "$project"/systemd/*.service; do
        place "$unit" "$units/$(basename "$unit")"
    done
    for name in "${!system_files[@]}"; do
        place "$project/deploy/$name" "${system_files[$name]}"
    done
    local configs=("$root"/etc/fieldseg/*.toml)
    [[ ${#configs[@]} -gt 0 ]] || place "$project/deploy/camera.toml" "$root/etc/fieldseg/main.toml"

    if on_live_system; then
        systemd-sysusers fieldseg.conf
        systemd-tmpfiles --create fieldseg.conf
        udevadm control --reload
        udevadm trigger --subsystem-match=usb --action=add
        systemctl daemon-reload
        [[ -z $changed ]] || systemctl --no-block try-restart "${instances[@]}"
    fi
    for old in "$program"/release-*; do
        [[ $old == "$program/$release" ]] || rm -rf "$old"
    done
    echo "Installed. Edit /etc/fieldseg/main.toml, then:
  sudo -u fieldseg fieldseg doctor --config /etc/fieldseg/main.toml
  sudo systemctl enable --now fieldseg@main"
}

uninstall_all() {
    if on_live_system; then systemctl stop "${instances[@]}"; fi
    for unit in "$project"/systemd/*.service; do
        name=$(basename "$unit" .service)
        rm -f "$units/$name.service" "$units"/*.wants/"$name"*.service
    done
    rm -f "$command" "${system_files[@]}" "$program/current"
    rm -rf "$program"/release-* "$root/var/cache/fieldseg"
    [[ ! -d $program ]] || rmdir --ignore-fail-on-non-empty "$program"
    if on_live_system; then
        systemctl daemon-reload
        udevadm control --reload
    fi
    echo "Removed. Kept /etc/fieldseg, /var/lib/fieldseg and the fieldseg account that owns it."
}

while [[ $# -gt 0 ]]; do
    case $1 in
    --uninstall) action=uninstall_all ;;
    --root | --wheels)
        [[ -n ${2:-} ]] || fail "$1 needs a folder"
        printf -v "${1#--}" %s "$(realpath -m "$2")"
        shift
        ;;
    -h | --help) echo "$usage" && exit ;;
    *) fail "unknown option $1"$'\n'"$usage" ;;
    esac
    shift
done
root=${root%/}
[[ -n $root || $EUID -eq 0 ]] || fail "run it with sudo"

program=$root/opt/fieldseg
command=$root/usr/local/bin/fieldseg
units=$root/etc/systemd/system
instances=('fieldseg@*.service' 'fieldseg-*@*.service')
declare -A system_files=(
    [70-fieldseg.rules]=$root/etc/udev/rules.d/70-fieldseg.rules
    [sysusers.conf]=$root/etc/sysusers.d/fieldseg.conf
    [tmpfiles.conf]=$root/etc/tmpfiles.d/fieldseg.conf
)
$action
