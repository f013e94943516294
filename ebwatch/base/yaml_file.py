"""Read a YAML file that a person wrote."""

from __future__ import annotations

import json
import os
import stat
from typing import Any

import yaml

from ebwatch.base.errors import UsageError

_MAX_BYTES = 1 << 20


def read_mapping(path: str, what: str) -> dict[Any, Any]:
    try:
        if stat.S_ISDIR(os.stat(path).st_mode):
            raise UsageError(f"the {what} {path} is a directory. Give the path of a YAML file")
        with open(path, "rb") as file:
            data = file.read(_MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"cannot read the {what} {path}: {error.strerror}. Check the path") from error
    if len(data) > _MAX_BYTES:
        raise UsageError(f"the {what} {path} is larger than 1 MiB. Check that it is the right file")
    text = data.decode(json.detect_encoding(data), "replace")
    try:
        document = yaml.safe_load(text.replace("\xa0", " ").expandtabs(2))
    except Exception as error:  # a value that does not fit its tag raises all sorts
        # The library's own message quotes the line, which may hold a webhook's URL.
        mark = getattr(error, "problem_mark", None)
        place = f" at line {mark.line + 1}" if mark else ""
        raise UsageError(f"the {what} {path} is not valid YAML{place}. Check its indentation and quotes") from None
    if document is not None and not isinstance(document, dict):
        raise UsageError(f"the {what} {path} must hold `key: value` lines")
    return document or {}
