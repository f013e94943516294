#!/bin/sh
# Install the programs that benchmarks/peers.py compares ebwatch with, under .tools/peers.
# Usage: scripts/setup-peers.sh [PYTHON]
set -eu

python=${1:-python3}
peers=$(cd "$(dirname "$0")/.." && pwd)/.tools/peers
mkdir -p "$peers"

for name in lnav htop; do
    [ -x "$peers/$name/bin/$name" ] && continue
    if ! command -v micromamba >/dev/null; then
        echo "$name comes from conda-forge: install micromamba, then run this again" >&2
        exit 1
    fi
    micromamba create --yes --quiet --prefix "$peers/$name" --override-channels --channel conda-forge "$name"
done

# In an environment of its own, so that its Textual and ebwatch's do not constrain each other.
if [ ! -x "$peers/toolong/bin/tl" ]; then
    "$python" -m venv "$peers/toolong"
    "$peers/toolong/bin/python" -m pip install --quiet --disable-pip-version-check toolong
fi
