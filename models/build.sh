#!/bin/sh
# Makes the built-in models again: models/build.sh [DATA], where DATA holds soy/ and wheat/.
set -eu
models=$(dirname "$0")
data=${1:-$models/../../shared/data}
PATH=$models/../.venv/bin:$PATH

fieldseg train "$data/soy/train" "$data/wheat/train" --method exg --out "$models/exg.json"
fieldseg train "$data/soy/train" "$data/wheat/train" --method colour --out "$models/default.json"
fieldseg train "$data/soy/train" "$data/wheat/train" --method context --out "$models/context.json"
