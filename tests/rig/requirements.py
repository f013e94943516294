"""What to do when a test's tools are missing."""

import os
import shutil

import pytest


def unavailable(reason):
    """Skip the test, except in CI, where a skip would hide that it never runs."""
    if os.environ.get("CI"):
        pytest.fail(f"{reason} (required in CI)", pytrace=False)
    pytest.skip(reason)


def require_program(name, search_path=None):
    return shutil.which(name, path=search_path) or unavailable(f"{name} is not installed")
