"""What kind of node this is, for a bug report."""

from __future__ import annotations

import functools
import glob
import os
import re
from collections import Counter

from ebwatch.system import procfs


@functools.cache
def this_machine() -> dict[str, str]:
    system = _field("/etc/os-release", r'PRETTY_NAME="?([^"\n]+)') or "Linux"
    cpu = _field("/proc/cpuinfo", r"(?:model name|cpu)\s*: (.+)") or "unknown model"
    return {
        "os": f"{system}, kernel {os.uname().release}",
        "cpu": f"{cpu} ({os.uname().machine}, {os.cpu_count()} cores)",
        "gpu": ", ".join(f"{count} x {name}" for name, count in Counter(_gpus()).items()) or "none seen",
    }


def _gpus() -> list[str]:
    """From the drivers' files, since nvidia-smi hangs when a GPU does."""
    driver = _field("/proc/driver/nvidia/version", r"NVRM version:.*? (\d+\.[\d.]+) ")
    nvidia = [
        f"{_field(path, r'Model: *(.+)') or 'NVIDIA'} (driver {driver})"
        for path in sorted(glob.glob("/proc/driver/nvidia/gpus/*/information"))
    ]
    amd = [
        procfs.read_text(f"{device}/product_name").strip() or f"AMD {procfs.read_text(f'{device}/device').strip()}"
        for device in sorted(glob.glob("/sys/bus/pci/drivers/amdgpu/*:*"))
    ]
    return nvidia + amd


def _field(path: str, pattern: str) -> str | None:
    found = re.search(f"^{pattern}", procfs.read_text(path), re.MULTILINE)
    return found[1].strip() if found else None
