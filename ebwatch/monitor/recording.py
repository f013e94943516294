"""Save observations and judge them again later, so that a real hang can become a test.

A recording is a gzip file with one line of JSON for each observation, after a line with the format's version. It holds
command lines and output as they were read, secrets included.
"""

from __future__ import annotations

import dataclasses
import gzip
import importlib
import json
from collections.abc import Iterable, Iterator
from typing import Any

from ebwatch.config.load import Config
from ebwatch.model import Build
from ebwatch.monitor.judge import Judge
from ebwatch.monitor.make_build import make_build
from ebwatch.monitor.observation import Observation
from ebwatch.monitor.response import Response
from ebwatch.monitor.verdict import Verdict
from ebwatch.parsers.rules import load_rules

FORMAT_VERSION = 1
_COLLECTIONS: dict[str, Any] = {"list": list, "set": set, "frozenset": frozenset}


def save(observations: Iterable[Observation], path: str) -> None:
    with gzip.open(path, "wt", encoding="ascii") as file:
        print(json.dumps({"format": FORMAT_VERSION}), file=file)
        for observation in observations:
            print(json.dumps(_encode(observation)), file=file)


def load(path: str) -> list[Observation]:
    """Raises ValueError for another version."""
    with gzip.open(path, "rt", encoding="ascii") as file:
        if json.loads(file.readline()) != {"format": FORMAT_VERSION}:
            raise ValueError(f"{path} is not a version {FORMAT_VERSION} recording")
        return [_decode(json.loads(line)) for line in file]


def replay(observations: Iterable[Observation], config: Config) -> Iterator[Build]:
    """The Build after each observation. Nothing is read, and nothing is done about a stall."""
    judge, build = Judge(load_rules(config.rules)), None
    for recorded in observations:
        observation = dataclasses.replace(recorded, is_replayed=True)
        verdict = judge.judge(observation, config)
        assert isinstance(verdict, Verdict)
        if build is None or not verdict.keeps_last_build:
            build = make_build(observation, verdict, Response())
        yield build


def _encode(value: Any) -> Any:
    kind = type(value)
    if dataclasses.is_dataclass(value) or hasattr(value, "_asdict"):
        fields = vars(value) if dataclasses.is_dataclass(value) else value._asdict()
        return {
            "class": [kind.__module__, kind.__name__],
            "fields": {name: _encode(one) for name, one in fields.items()},
        }
    if isinstance(value, dict):
        return {"dict": [[key, _encode(one)] for key, one in value.items()]}
    if isinstance(value, bytes):
        return {"bytes": value.decode("latin-1")}
    if kind is tuple:
        return list(map(_encode, value))
    if kind.__name__ in _COLLECTIONS:
        return {kind.__name__: list(map(_encode, value))}
    return value if value is None or isinstance(value, (str, int, float)) else None


def _decode(plain: Any) -> Any:
    if isinstance(plain, list):
        return tuple(map(_decode, plain))
    if not isinstance(plain, dict):
        return plain
    if "class" in plain:
        return _data_class(*plain["class"])(**{name: _decode(one) for name, one in plain["fields"].items()})
    ((kind, items),) = plain.items()
    if kind == "dict":
        return {key: _decode(one) for key, one in items}
    return items.encode("latin-1") if kind == "bytes" else _COLLECTIONS[kind](map(_decode, items))


def _data_class(module: str, name: str) -> Any:
    """A recording may come from someone else, so it can make nothing but ebwatch's plain data."""
    is_own = module.startswith("ebwatch.") and "__" not in module
    kind = getattr(importlib.import_module(module), name, None) if is_own else None
    if not (dataclasses.is_dataclass(kind) or hasattr(kind, "_asdict")):
        raise ValueError(f"{module}.{name} has no place in a recording")
    return kind
