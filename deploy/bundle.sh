#!/bin/bash
# Gathers all that install.sh needs into one folder, to carry to a PC without internet.
set -euo pipefail

if [[ $# -eq 0 || $1 == -* ]]; then
    echo "Usage: deploy/bundle.sh FOLDER [options for pip download]" >&2
    exit 2
fi
bundle=$1
shift
project=$(dirname "$(dirname "$(realpath "$0")")")
if [[ -e $bundle && -n $(ls -A "$bundle") ]]; then
    echo "bundle.sh: $bundle is not empty" >&2
    exit 1
fi

# pip comes from a throwaway environment, since Debian's Python has none of its own.
tools=$(mktemp -d)
trap 'rm -rf "$tools"' EXIT
"${PYTHON:-python3}" -m venv "$tools/venv"
pip=("$tools/venv/bin/python" -m pip --quiet --disable-pip-version-check)

"${pip[@]}" wheel --no-deps --wheel-dir "$tools" "$project"
wheels=("$tools"/fieldseg-*.whl)
"${pip[@]}" download --only-binary :all: --constraint "$project/deploy/constraints.txt" \
    --dest "$tools/wheels" "$@" "${wheels[0]}[all]"
mkdir -p "$bundle"
cp -R "$tools/wheels" "$project"/{deploy,systemd,docs} "$bundle"
