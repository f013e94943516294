"""Which packages of a plan an easyconfig depends on, from the parameters that EasyBuild logs as it parses the file.

The plan's own record is no help: EasyBuild empties each list of dependencies as it resolves it.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

PARAMETERS = ("name", "version", "versionprefix", "versionsuffix", "toolchain", "dependencies", "builddependencies")


class Toolchain(NamedTuple):
    """The name and version of a toolchain."""

    name: str
    version: str


SYSTEM = Toolchain("system", "system")


class Dependency(NamedTuple):
    """What an easyconfig asks for. None stands for a value that the log does not spell out."""

    name: str
    version: str | None
    suffix: str | None
    toolchain: Toolchain | None


@dataclass
class Easyconfig:
    """One parsed easyconfig file."""

    name: str = ""
    version: str = ""
    versionprefix: str = ""
    versionsuffix: str = ""
    toolchain: Toolchain = SYSTEM
    dependencies: list[Dependency] = field(default_factory=list)

    def set(self, parameter: str, text: str) -> None:
        if parameter == "toolchain":
            self.toolchain = _toolchain(_literal(text)) or SYSTEM
        elif parameter.endswith("dependencies"):
            self.dependencies += _dependencies(_literal(text))
        else:
            setattr(self, parameter, text)

    @property
    def toolchain_version(self) -> str:
        """How other easyconfigs refer to this one as their toolchain."""
        return self.version + self.versionsuffix

    @property
    def module_name(self) -> str | None:
        """In EasyBuild's default naming scheme."""
        toolchain = "" if self.toolchain == SYSTEM else f"-{self.toolchain.name}-{self.toolchain.version}"
        name = f"{self.name}/{self.versionprefix}{self.version}{toolchain}{self.versionsuffix}"
        return name if self.name and self.version and "%(" not in name else None


class DependencyFinder:
    """Is given the packages in build order, and finds each one's dependencies among the earlier ones."""

    def __init__(self, parsed: Mapping[str, Easyconfig]) -> None:
        """`parsed` has every easyconfig that eb has read, which includes the toolchains."""
        self._parsed = parsed
        self._by_software: dict[str, dict[str, Easyconfig]] = {}
        self._generations: dict[Toolchain, frozenset[str]] = {}

    def add(self, module: str, easyconfig: Easyconfig) -> tuple[str, ...]:
        """Returns the modules that it needs."""
        toolchain = easyconfig.toolchain
        needs = [
            name
            for name, one in self._by_software.get(toolchain.name, {}).items()
            if one.toolchain_version == toolchain.version
        ]
        needs += filter(None, (self._find(dependency, toolchain) for dependency in easyconfig.dependencies))
        self._by_software.setdefault(easyconfig.name, {})[module] = easyconfig
        return tuple(name for name in dict.fromkeys(needs) if name != module)

    def _find(self, dependency: Dependency, parent: Toolchain) -> str | None:
        candidates = {
            name: one
            for name, one in self._by_software.get(dependency.name, {}).items()
            if _agree(dependency.version, one.version) and _agree(dependency.suffix, one.versionsuffix)
        }
        exact = [name for name, one in candidates.items() if one.toolchain == (dependency.toolchain or parent)]
        if exact or dependency.toolchain is not None or parent == SYSTEM:
            return exact[-1] if exact else None
        versions = self._generation(parent)
        for name, candidate in reversed(candidates.items()):
            if candidate.toolchain != SYSTEM and (not versions or candidate.toolchain.version in versions):
                return name
        return None

    def _generation(self, toolchain: Toolchain) -> frozenset[str]:
        """The versions that the toolchains below this one can have. Empty if eb has not parsed it."""
        if toolchain not in self._generations:
            self._generations[toolchain] = frozenset()  # ends a cycle
            parts = [
                Toolchain(part.name, part.version + (part.suffix or ""))
                for one in self._parsed.values()
                if (one.name, one.toolchain_version) == toolchain
                for part in one.dependencies
                if part.version
            ]
            versions = {version for part in parts for version in (part.version, *self._generation(part))}
            self._generations[toolchain] = frozenset({toolchain.version, *versions} if parts else ())
        return self._generations[toolchain]


def _agree(wanted: str | None, given: str) -> bool:
    return wanted is None or "%(" in given or wanted == given


def _literal(text: str) -> object:
    try:
        return ast.literal_eval(text)
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return None


def _toolchain(value: object) -> Toolchain | None:
    if isinstance(value, dict):
        value = (value.get("name"), value.get("version"))
    if isinstance(value, (tuple, list)) and len(value) == 2:
        return SYSTEM if value[0] in ("system", "dummy") else Toolchain(str(value[0]), str(value[1]))
    return SYSTEM if value is True else None


def _dependencies(value: object) -> Iterator[Dependency]:
    for item in value if isinstance(value, (list, tuple)) else ():
        if isinstance(item, Sequence) and item and isinstance(item[0], (list, tuple)):  # one list for each iteration
            yield from _dependencies(item)
        elif isinstance(item, (list, tuple)) and len(item) >= 2 and isinstance(item[0], str):
            suffix = item[2] if len(item) > 2 else ""
            yield Dependency(item[0], _plain(item[1]), _plain(suffix), _toolchain(item[3]) if len(item) > 3 else None)


def _plain(value: object) -> str | None:
    return value if isinstance(value, str) and "%(" not in value else None
