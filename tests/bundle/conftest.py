"""Here, the `ebwatch` fixture is the archive's command."""

import shutil

import pytest

from tests.rig.bundle import BundledEbwatch, broken_libraries, foreign_python, unpack


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    directory = tmp_path_factory.mktemp("bundle") / "shared tools"
    directory.mkdir()
    yield unpack(directory)
    shutil.rmtree(directory)


@pytest.fixture
def ebwatch(tmp_path, folder, process_owner):
    return BundledEbwatch(tmp_path, folder)


@pytest.fixture
def modules(tmp_path):
    """The worst that loaded modules can do to the environment."""
    return {**foreign_python(tmp_path), **broken_libraries(tmp_path)}
