"""The tests in this folder run real PyTorch under the real easyblock. `make test` leaves them out."""

import uuid
from pathlib import Path

import pytest

from tests.rig.easybuild import EasyBuild
from tests.rig.processes import OWNER_VARIABLE, kill_owned
from tests.rig.real_pytorch import RealPyTorch

# These are for PyTorch's runner.
collect_ignore = ["suites"]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if Path(__file__).parent in item.path.parents:
            item.add_marker(pytest.mark.pytorch)
            item.add_marker(pytest.mark.timeout(1800))


@pytest.fixture
def pytorch(easybuild):
    return RealPyTorch(easybuild)


@pytest.fixture(scope="module")
def module_pytorch(tmp_path_factory):
    """For a build that several tests of one file look at."""
    owner = uuid.uuid4().hex
    yield RealPyTorch(EasyBuild(tmp_path_factory.mktemp("pytorch")), env={OWNER_VARIABLE: owner})
    kill_owned(owner)
