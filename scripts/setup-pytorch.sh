#!/usr/bin/env bash
# Install conda-forge's PyTorch VERSION and its test runner, for the tests that run them under the real easyblock.
# Usage: setup-pytorch.sh 2.8.0|2.1.2
# Makes .tools/pytorch-VERSION, a Python that has all that PyTorch needs, with two additions:
#   source/                  the parts of PyTorch's source that run_test.py and the easyblock need
#   lib/python3.11/built/    torch itself, which as in a real build can be imported only once it is installed
set -euo pipefail

version=${1:?usage: setup-pytorch.sh 2.8.0|2.1.2}
target=$(cd "$(dirname "$0")/.." && pwd -P)/.tools/pytorch-$version

# Only some builds carry PyTorch's test/ and tools/.
case $version in
2.8.0)
    conda=(pytorch=2.8.0=cpu_generic_py311_h63106fc_0)
    pip=(pytest==8.3.5 pytest-rerunfailures==16.1 pytest-subtests==0.15.0 hypothesis==6.136.6 expecttest)
    ;;
2.1.2)
    conda=(pytorch=2.1.2=cpu_generic_py311h255d53b_4 'numpy<2')
    pip=(pytest==7.4.2 pytest-rerunfailures==12.0 hypothesis==6.82.0 expecttest==0.1.5)
    ;;
*)
    echo "setup-pytorch.sh knows PyTorch 2.8.0 and 2.1.2, not $version." >&2
    exit 2
    ;;
esac
pip+=(pytest-flakefinder pytest-xdist pytest-shard unittest-xml-reporting==3.2.0 parameterized psutil pyyaml)

wanted="${conda[*]} ${pip[*]}"
[[ $(cat "$target/.ready" 2>/dev/null) == "$wanted" ]] && exit
if ! command -v micromamba >/dev/null; then
    echo "PyTorch $version comes from conda-forge: install micromamba." >&2
    exit 1
fi

echo "Installing PyTorch $version from conda-forge"
rm -rf "$target"
# Python compiles the few modules that the tests import when it first meets them.
micromamba create --yes --quiet --no-pyc --prefix "$target" --override-channels --channel conda-forge \
    python=3.11 pip 'setuptools<70' "${conda[@]}"
python=$target/bin/python
"$python" -m pip install --quiet --disable-pip-version-check --no-compile --root-user-action=ignore "${pip[@]}"

# At the depth of site-packages, since torch finds its libraries by relative paths.
built=$target/lib/python3.11/built
mkdir "$built"
mv "$target"/lib/python3.11/site-packages/{torch,torchgen,functorch,torch-*} "$built"

package=$("$python" -c 'import json, sys; print(json.load(sys.stdin)["link"]["source"])' \
    <"$target/conda-meta/pytorch-$version"-*.json)
mkdir "$target/source"
cd "$package/info/test"
shopt -s nullglob
cp -r --parents tools/{__init__.py,shared,stats,testing,setup_helpers} test/{run_test,conftest,pytest_*}.py \
    "$target/source"

# The easyblock's configure step makes this edit in the source, from which nothing is built here.
cd "$built"
utilities=torch/testing/_internal/common_utils.py
cp --parents $utilities "$target/source"
sed -i -E 's/(default=_get_test_report_path\(\) if) IS_CI/\1 os.getenv("EASYBUILD_WRITE_PYTORCH_TEST_REPORTS")/' $utilities

env -u PYTHONDONTWRITEBYTECODE PYTHONPATH="$built" "$python" -c 'import pytest, torch.testing._internal.common_utils'
echo "$wanted" >"$target/.ready"
