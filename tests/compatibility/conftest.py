"""These tests pin what users see, so they use only the command line and the released Python names.

`python scripts/record_compatibility.py` records the expected answers again, always from the released commit.
"""

import pytest

from tests.compatibility.release import ReleasedEbwatch, extract_release


@pytest.fixture(scope="session")
def released_launcher(tmp_path_factory):
    return extract_release(tmp_path_factory.mktemp("release"))


@pytest.fixture
def released(tmp_path, process_owner, released_launcher):
    directory = tmp_path / "released"
    directory.mkdir()
    return ReleasedEbwatch(directory, released_launcher)
