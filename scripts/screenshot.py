"""Take the README's picture: the dashboard on the demo's real processes, once they have stalled.

Usage: python -m scripts.screenshot [OUTPUT.svg [COLUMNS ROWS [KEY...]]]
"""

import asyncio
import sys
from pathlib import Path

from ebwatch.cli.demo import demo_build
from ebwatch.config import Config
from ebwatch.follow.discover import Finder
from ebwatch.follow.targets import Targets
from ebwatch.monitor.local import Monitor
from ebwatch.monitor.service import Service
from ebwatch.themes import load_theme
from ebwatch.tui.app import Dashboard


async def photograph(service, size, keys):
    app = Dashboard(service, load_theme("dark"))
    async with app.run_test(size=size) as pilot:
        while not (service.snapshot and service.snapshot.builds and service.snapshot.builds[0].state == "stalled"):
            await pilot.pause(0.2)
        await pilot.pause(1)
        await pilot.press(*keys)
        await pilot.pause(1)
        return app.export_screenshot(title="ebwatch demo")


def main(output="docs/dashboard.svg", columns=120, rows=36, *keys):
    with demo_build() as directory:
        service = Service(Monitor(Finder(Targets([directory])), Config(stall_after=8, keep_evidence=False)), print)
        service.start()
        picture = asyncio.run(photograph(service, (int(columns), int(rows)), keys))
        service.stop()
    Path(output).write_text(picture)


if __name__ == "__main__":
    main(*sys.argv[1:])
