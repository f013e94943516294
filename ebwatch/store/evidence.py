"""What is saved at a stall or a death, since the recovered output dies with eb and Slurm deletes the job's /tmp."""

from __future__ import annotations

import contextlib
import io
import json
import math
import os
import re
import shutil
import zlib
from dataclasses import replace
from datetime import datetime
from typing import Any, Callable

from ebwatch.base.acting_user import reason
from ebwatch.base.errors import UsageError
from ebwatch.base.sanitize import mask_registered, mask_secrets, printable
from ebwatch.base.storage import state_directory, write_atomically
from ebwatch.codec import from_plain, to_plain
from ebwatch.model import Build

FORMAT_VERSION = 1
MAX_TOTAL_BYTES = 100 << 20
MAX_ENTRIES = 100
SNAPSHOT = "snapshot.json"
OUTPUT = "recovered-output.log"


def save(build: Build, recovered: bytes, wall_time: float) -> str:
    """Returns the directory. The same stall always gets the same one. Raises OSError."""
    first_test = [(one.suite, one.test) for one in build.current[:1]]
    position = repr((build.easyconfig, build.step, build.tests.total, first_test))
    name = re.sub(r"[^\w.-]+", "_", f"{build.host}-{build.id[-60:]}-{build.state}", flags=re.ASCII)
    root = state_directory("evidence")
    directory = state_directory("evidence", f"{name}-{zlib.crc32(position.encode()):08x}")
    if recovered:
        write_atomically(os.path.join(directory, OUTPUT), map(_sanitized, io.BytesIO(recovered)))
    saved = datetime.fromtimestamp(wall_time).astimezone().isoformat(timespec="seconds")
    document = {"format": FORMAT_VERSION, "saved": saved, "build": replace(build, evidence=directory)}
    plain = _map_strings(mask_registered, to_plain(document))  # some of it was masked before all secrets were known
    write_atomically(os.path.join(directory, SNAPSHOT), json.JSONEncoder(indent=1).iterencode(plain))
    _prune(root, keep=directory)
    return directory


def _sanitized(line: bytes) -> str:
    text = mask_secrets(printable(line.removesuffix(b"\n").decode("utf-8", "replace")))
    return f"{text}\n" if line.endswith(b"\n") else text


def _prune(root: str, keep: str) -> None:
    entries = []
    for name in os.listdir(root):
        with contextlib.suppress(OSError):  # another node may be pruning too
            path = os.path.join(root, name)
            size = sum(os.stat(os.path.join(path, file)).st_size for file in os.listdir(path))
            entries.append((path == keep, os.stat(path).st_mtime, size, path))
    total = 0
    for number, (_, _, size, path) in enumerate(sorted(entries, reverse=True)):
        total += size
        if number > 0 and (total > MAX_TOTAL_BYTES or number >= MAX_ENTRIES):
            shutil.rmtree(path, ignore_errors=True)


def is_saved(path: str) -> bool:
    return os.path.isfile(os.path.join(path, SNAPSHOT)) or (os.path.basename(path) == SNAPSHOT and os.path.isfile(path))


def snapshot_file(path: str) -> str:
    return os.path.join(path, SNAPSHOT) if os.path.isdir(path) else path


def load(path: str) -> Build:
    file_path = snapshot_file(path)
    try:
        with open(file_path, encoding="utf-8-sig") as file:
            document = json.load(file, parse_float=_finite, parse_constant=_finite)
        if document["format"] > FORMAT_VERSION:
            raise UsageError(f"{file_path} was saved by a newer ebwatch. Upgrade ebwatch to open it")
        build = from_plain(Build, _map_strings(printable, document["build"]))  # it may come from anyone
        note = printable(f"This is evidence saved at {document['saved']}, not the build's state now.")
    except OSError as error:
        raise UsageError(f"cannot read {file_path}: {reason(error)}. Open it as the user who saved it") from error
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise UsageError(f"{file_path} is damaged, or is not ebwatch's. Try {OUTPUT} beside it instead") from error
    return replace(build, leftover=True, notes=(note, *build.notes))


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text} is no finite number")
    return number


def _map_strings(clean: Callable[[str], str], plain: Any) -> Any:
    if isinstance(plain, dict):
        return {printable(key): _map_strings(clean, item) for key, item in plain.items()}
    if isinstance(plain, list):
        return [_map_strings(clean, item) for item in plain]
    return clean(plain) if isinstance(plain, str) else plain
