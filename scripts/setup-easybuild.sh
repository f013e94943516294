#!/usr/bin/env bash
# Install the EasyBuild versions that the end-to-end tests run, one virtual environment each.
# Usage: setup-easybuild.sh PYTHON
# Makes .tools/easybuild-MAJOR-LABEL, where LABEL is "default" for PYTHON, or names a conda-forge Python.
set -euo pipefail

project_python=${1:?usage: setup-easybuild.sh PYTHON}
scripts=$(cd "$(dirname "$0")" && pwd)
tools=$(dirname "$scripts")/.tools

EASYBUILD_4=4.9.4
EASYBUILD_5=5.4.1
# The newest Python that both run on.
NEWEST_PYTHON=3.15

install_easybuild() {
    local version=$1 label=$2 python=$3
    local target=$tools/easybuild-${version%%.*}-$label
    local wanted
    wanted="$version on $("$python" -V)"
    if [[ -x $target/bin/python && $(cat "$target/.ready" 2>/dev/null) == "$wanted" ]]; then
        return
    fi
    echo "Installing EasyBuild $wanted"
    rm -rf "$target"
    # EasyBuild 4 imports distutils and pkg_resources; from Python 3.12 only an older setuptools has both.
    # Running eb once proves that it starts, and compiles its modules before any test is timed.
    if "$python" -m venv "$target" &&
        "$target/bin/python" -m pip install --quiet --disable-pip-version-check --no-compile \
            "setuptools<80" "easybuild-framework==$version" "easybuild-easyblocks==$version" &&
        env -u PYTHONPATH EB_PYTHON="$target/bin/python" "$target/bin/eb" --version >/dev/null; then
        echo "$wanted" >"$target/.ready"
    else
        give_up "EasyBuild $wanted"
    fi
}

install_both() {
    local label=$1 python=$2 status=0
    install_easybuild $EASYBUILD_4 "$label" "$python" &
    install_easybuild $EASYBUILD_5 "$label" "$python" || status=$?
    wait $! || status=$?
    return $status
}

install_on_conda_python() {
    local label=$1 python_version=$2 python
    if python=$("$scripts/conda-python.sh" "$python_version"); then
        install_both "$label" "$python"
    else
        give_up "Python $python_version"
    fi
}

# The other tests are still worth running, except in CI, which must cover everything.
give_up() {
    echo "Could not install $1: the tests that need it will be skipped." >&2
    [[ -z ${CI:-} ]]
}

mkdir -p "$tools"
install_both default "$project_python"

if ! command -v micromamba >/dev/null; then
    echo "micromamba is not installed: the tests of EasyBuild on other Pythons will be skipped."
    exit 0
fi
for python_version in 3.6 3.9 3.11; do
    install_on_conda_python $python_version $python_version
done
install_on_conda_python newest $NEWEST_PYTHON
