import json
import os

import pytest

from tests.rig.easybuild import SITE_VARIABLES


@pytest.fixture(autouse=True)
def sacct(tmp_path, monkeypatch):
    """Keep `history` away from this machine's prefix, leftovers and Slurm. Returns the stand-in for sacct."""
    for name in list(filter(SITE_VARIABLES.match, os.environ)):
        if name.startswith("EASYBUILD_"):
            monkeypatch.delenv(name)
    for variable in ("HOME", "TMPDIR", "XDG_CONFIG_DIRS"):
        (tmp_path / variable).mkdir()
        monkeypatch.setenv(variable, str(tmp_path / variable))
    program = tmp_path / "bin" / "sacct"
    program.parent.mkdir()
    program.write_text("#!/bin/sh\necho 'Slurm accounting storage is disabled' >&2\nexit 1\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent), prepend=os.pathsep)
    return program


@pytest.fixture
def past(ebwatch):
    """The packages that `history --json` lists."""

    def run(*args, **options):
        result = ebwatch.run("history", "--json", *args, **options)
        assert (result.returncode, result.stderr) == (0, "")
        return json.loads(result.stdout)["packages"]

    return run
