"""The released Python names keep their paths and signatures."""

import pytest

from ebwatch import __version__
from tests.compatibility.names import MODULES, describe
from tests.compatibility.release import recorded, recorded_fields

NAMES = recorded("names.json")


@pytest.mark.parametrize("module", [*MODULES, "ebwatch.launcher", "ebwatch.cli.main"])
def test_a_module_keeps_its_names(module):
    names = [name for name in NAMES if name.startswith(f"{module}:")]
    assert names
    for name in names:
        expected, actual = dict(NAMES[name]), describe(name)
        if "parameters" in expected:
            known = len(expected["parameters"])
            added = actual["parameters"][known:]
            assert all("=" in parameter for parameter in added), f"{name} has a new parameter without a default"
            del actual["parameters"][known:]
        if actual.get("types", {}) is None:
            expected["types"] = None
        assert recorded_fields(actual, expected) == expected, name


def test_the_version_is_the_one_that_the_command_prints(ebwatch):
    assert ebwatch.run("--version").stdout == f"ebwatch {__version__}\n"
