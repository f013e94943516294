"""The entries of an easystack file. eb logs each one only when it gets to it."""

from __future__ import annotations

import os

from ebwatch.base.errors import UsageError
from ebwatch.base.yaml_file import read_mapping


def read_entries(path: str) -> tuple[str, ...]:
    """The names of their easyconfig files. If the easystack cannot be read, eb says so better than we could."""
    try:
        entries = read_mapping(path, "easystack").get("easyconfigs") if os.path.isfile(path) else None
    except UsageError:
        return ()
    if not isinstance(entries, list):
        return ()
    # An entry with options is a mapping with one key.
    names = (str(next(iter(entry), "") if isinstance(entry, dict) else entry) for entry in entries)
    return tuple(name if name.endswith(".eb") else f"{name}.eb" for name in names)
