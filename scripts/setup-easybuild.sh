#!/usr/bin/env bash
# Install the EasyBuild versions that the end-to-end tests run, one virtual environment each.
# Usage: setup-easybuild.sh PYTHON
# Makes .tools/easybuild-MAJOR-LABEL, where LABEL is "default" for PYTHON, or names a conda-forge Python,
# and .tools/easybuild-RELEASE for the releases in easybuild-releases.txt: all of them if ALL_RELEASES is set.
set -euo pipefail

project_python=${1:?usage: setup-easybuild.sh PYTHON}
scripts=$(cd "$(dirname "$0")" && pwd)
tools=$(dirname "$scripts")/.tools

EASYBUILD_4=4.9.4
EASYBUILD_5=5.4.1
# The newest Python that both run on.
NEWEST_PYTHON=3.15

pip_install() {
    local target=$1
    shift
    "$target/bin/python" -m pip install --quiet --disable-pip-version-check --no-compile "$@"
}

install_easybuild() {
    local version=$1 target=$tools/easybuild-$2 python=$3
    local wanted
    wanted="$version on $("$python" -V)"
    if [[ ! -x $target/bin/python || $(cat "$target/.ready" 2>/dev/null) != "$wanted" ]]; then
        echo "Installing EasyBuild $wanted"
        rm -rf "$target"
        # EasyBuild 4 imports distutils and pkg_resources; from Python 3.12 only an older setuptools has both.
        # Running eb once proves that it starts, and compiles its modules before any test is timed.
        if "$python" -m venv "$target" &&
            pip_install "$target" "setuptools<80" "easybuild-framework==$version" "easybuild-easyblocks==$version" &&
            env -u PYTHONPATH EB_PYTHON="$target/bin/python" "$target/bin/eb" --version >/dev/null; then
            echo "$wanted" >"$target/.ready"
        else
            give_up "EasyBuild $wanted"
            return
        fi
    fi
    # Easystacks need it. It is added in place, since builds may be running in an environment that lacks it.
    # Python 3.6's pip cannot build the newest release, but finds a wheel of an older one.
    "$target/bin/python" -c "import yaml" 2>/dev/null || pip_install "$target" --prefer-binary PyYAML || give_up PyYAML
}

install_both() {
    local label=$1 python=$2 status=0
    install_easybuild $EASYBUILD_4 "4-$label" "$python" &
    install_easybuild $EASYBUILD_5 "5-$label" "$python" || status=$?
    wait $! || status=$?
    return $status
}

install_release() {
    local release=$1 python_version=$2 python
    if python=$("$scripts/conda-python.sh" "$python_version"); then
        install_easybuild "$release" "$release" "$python"
    else
        give_up "Python $python_version"
    fi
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
    echo "micromamba is not installed: the tests of other EasyBuild releases and Pythons will be skipped."
    exit 0
fi
for python_version in 3.6 3.9 3.11; do
    install_on_conda_python $python_version $python_version
done
install_on_conda_python newest $NEWEST_PYTHON

while read -r -u 3 release python_version when; do
    if [[ $when == always || -n ${ALL_RELEASES:-} ]]; then
        install_release "$release" "$python_version"
    fi
done 3< <(grep -v '^#' "$scripts/easybuild-releases.txt")
