"""Real EasyBuild builds, servers and terminals for the end-to-end tests. The fixtures are in tests/conftest.py."""

from tests.rig.requirements import unavailable
from tests.rig.waiting import wait_for

__all__ = ["unavailable", "wait_for"]
