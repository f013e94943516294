#!/usr/bin/env bash
# Print the path of conda-forge's Python VERSION, installing it under .tools/ on first use.
# Usage: conda-python.sh VERSION
set -euo pipefail

version=${1:?usage: conda-python.sh VERSION}
target=$(cd "$(dirname "$0")/.." && pwd)/.tools/python-$version

if [[ ! -e $target/.ready ]]; then
    echo "Installing Python $version from conda-forge" >&2
    rm -rf "$target"
    micromamba create --yes --quiet --prefix "$target" --override-channels --channel conda-forge \
        "python=$version" >&2
    touch "$target/.ready"
fi
echo "$target/bin/python"
