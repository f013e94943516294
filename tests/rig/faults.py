"""Put a fault into the real command, through a name that is public."""

_SITECUSTOMIZE = """\
import os, time

if "ebwatch" in open("/proc/self/cmdline").read().split("\\0")[:3]:
    from ebwatch.parsers.log import LogParser

    real_feed = LogParser.feed

    def feed(self, data):
        {statement}
        real_feed(self, data)

    LogParser.feed = feed
"""


def patched_parser(tmp_path, statement):
    """Variables under which ebwatch runs the statement before each `LogParser.feed(self, data)`."""
    directory = tmp_path / "patch"
    directory.mkdir()
    (directory / "sitecustomize.py").write_text(_SITECUSTOMIZE.format(statement=statement))
    return {"PYTHONPATH": directory}
