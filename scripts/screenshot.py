"""Take the README's picture: the dashboard on the demo's real processes, once they have stalled.

Usage: python -m scripts.screenshot [OUTPUT.svg [COLUMNS ROWS [KEY...]]]
"""

import asyncio
import os
import re
import socket
import sys
import tempfile
import time
from dataclasses import fields, is_dataclass, replace
from pathlib import Path

from ebwatch.cli.demo import demo_build
from ebwatch.config.load import Config
from ebwatch.discovery.finder import Finder
from ebwatch.discovery.targets import Targets
from ebwatch.monitor.node_monitor import NodeMonitor
from ebwatch.service.loop import Service
from ebwatch.themes import load_theme
from ebwatch.tui.app import Dashboard

_DIRECTORIES = re.compile(r"(?<![\w.])/(?:[\w.+-]+/)+")
_TIMEOUT = 90


def anonymous(value):
    """Without this machine's name and directories."""
    if isinstance(value, str):
        return re.sub(rf"\b{re.escape(socket.gethostname())}\b", "node01", _DIRECTORIES.sub("", value))
    if isinstance(value, tuple):
        return tuple(map(anonymous, value))
    if is_dataclass(value):
        return replace(value, **{field.name: anonymous(getattr(value, field.name)) for field in fields(value)})
    return value


class AnonymousService(Service):
    def subscribe(self, listener):
        def scrubbed(update):
            trends = {anonymous(build): trend for build, trend in update.trends.items()}
            listener(replace(anonymous(update), trends=trends))

        super().subscribe(scrubbed)


def self_contained(svg):
    """With the reader's own fonts, and without the ids and comments that differ from run to run."""
    svg = re.sub(r"\s*@font-face \{.*?\}|<!--.*?-->", "", svg, flags=re.DOTALL)
    svg = svg.replace("font-size: 20px", "font-size: 20.26px")  # these fonts are a little narrower than Fira Code
    svg = svg.replace("Fira Code", "DejaVu Sans Mono, Menlo, Consolas").replace("<text ", '<text xml:space="preserve" ')
    return re.sub(r"[ ]+$", "", re.sub(r"terminal-\d+", "terminal", svg), flags=re.MULTILINE)


def is_diagnosed(snapshot):
    return snapshot and any(build.diagnosis and build.silent_for > 12 for build in snapshot.builds)


async def photograph(service, size, keys):
    app = Dashboard(service, load_theme("dark"))
    deadline = time.monotonic() + _TIMEOUT
    async with app.run_test(size=size) as pilot:
        while not is_diagnosed(service.snapshot):
            if time.monotonic() > deadline:
                sys.exit("The demo did not stall. Run `ebwatch demo` to see why.")
            await pilot.pause(0.2)
        await pilot.press(*keys)
        await pilot.pause(1)
        return app.export_screenshot(title="ebwatch demo", simplify=True)


def main(output="docs/stall.svg", columns=120, rows=46, *keys):
    os.environ.pop("NO_COLOR", None)
    with tempfile.TemporaryDirectory() as state, demo_build() as directory:
        os.environ.update(COLORTERM="truecolor", TERM="xterm-256color", XDG_STATE_HOME=state)
        monitor = NodeMonitor(Finder(Targets([directory])), Config(stall_after=8, keep_evidence=False))
        service = AnonymousService(monitor, print)
        service.start()
        picture = asyncio.run(photograph(service, (int(columns), int(rows)), keys))
        service.stop()
    Path(output).write_text(self_contained(picture), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
