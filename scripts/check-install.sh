#!/usr/bin/env bash
# Prove that ebwatch runs away from the checkout, installed from a git URL, and without network from a folder of
# wheels, in which its own is built from the sdist.
# Usage: check-install.sh PYTHON
set -euo pipefail

python=$("${1:?usage: check-install.sh PYTHON}" -c 'import os, sys; print(os.path.abspath(sys.executable))')
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset PYTHONPATH
export XDG_CONFIG_HOME=$scratch/config XDG_STATE_HOME=$scratch/state

install_into() {
    "$python" -m venv "$1"
    "$1/bin/python" -m pip install --quiet --disable-pip-version-check "${@:2}"
}

check() {
    local venv=$1 status=0
    "$venv/bin/ebwatch" --version
    "$venv/bin/ebwatch" status --json failed.log >status.json || status=$?
    "$venv/bin/python" - "$status" <<'PYTHON'
import json
import sys

import ebwatch.themes
import ebwatch.tui.app

assert ebwatch.__file__.startswith(sys.prefix), f"imported {ebwatch.__file__}"
ebwatch.themes.load_theme("dark")
assert sys.argv[1] == "1", f"status on a failed build exited with {sys.argv[1]}"
with open("status.json") as output:
    states = [build["state"] for build in json.load(output)["builds"]]
assert states == ["failed"], states
PYTHON
    echo "$venv: works"
}

cp "$checkout/sample_logs/eb4-compile-error.log" failed.log

# With neither --sdist nor --wheel, build makes the wheel from the sdist.
install_into builder build
builder/bin/python -m build --outdir dist "$checkout" >build.log 2>&1 || { cat build.log; exit 1; }
builder/bin/python -m pip wheel --quiet --disable-pip-version-check --wheel-dir wheels dist/*.whl
install_into from-wheel --no-index --find-links wheels ebwatch
check from-wheel

install_into from-git "git+file://$checkout"
check from-git
