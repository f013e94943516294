import json

import pytest

from ebwatch.cli import compare as command
from ebwatch.cli.arguments import parse_arguments
from ebwatch.config.load import Config


@pytest.fixture
def compare(capfd):
    """What `compare --json` prints, with its exit status as `status`. It runs in this process, which saves time."""

    def run(a, b):
        capfd.readouterr()
        status = command.main(parse_arguments(["compare", "--json", str(a), str(b)]), Config())
        return {**json.loads(capfd.readouterr().out), "status": status}

    return run
