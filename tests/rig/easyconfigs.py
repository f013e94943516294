"""Write easyconfigs whose steps run given shell commands, with their sources beside them."""

from __future__ import annotations

import io
import tarfile
import time
from dataclasses import dataclass, field
from pathlib import Path

VERSION = "1.0"
EASYBLOCKS = Path(__file__).parent / "easyblocks"


@dataclass
class Package:
    """One easyconfig. `build` and `test` run in the unpacked directory that holds `files`."""

    name: str = "minitorch"
    test: str | None = None
    files: dict[str, str | bytes] = field(default_factory=dict)
    extra: str = ""
    build: str | None = None
    extensions: dict[str, str] = field(default_factory=dict)
    version: str = VERSION
    easyblock: str = "Tarball"

    @property
    def custom_easyblocks(self):
        needed = {"shellbuild.py": self.build, "shellextension.py": self.extensions}
        return [EASYBLOCKS / name for name, used in needed.items() if used]

    def write(self, directory, depends_on=None):
        """Return the path of the easyconfig."""
        self._write_source(directory / f"{self.name}-{self.version}.tar.gz")
        easyconfig = directory / f"{self.name}-{self.version}.eb"
        easyconfig.write_text("\n".join(self._lines(depends_on)) + "\n", encoding="utf-8")
        return easyconfig

    def _lines(self, depends_on):
        yield f"easyblock = {'ShellBuild' if self.build else self.easyblock!r}"
        yield f"name = {self.name!r}"
        yield f"version = {self.version!r}"
        yield "homepage = 'https://example.org'"
        yield "description = 'A package to watch'"
        yield "toolchain = SYSTEM"
        yield "sources = [SOURCE_TAR_GZ]"
        if depends_on:
            yield f"dependencies = {[(depends_on.name, depends_on.version)]!r}"
        if self.build:
            yield f"build_command = {self.build!r}"
        if self.test:
            yield f"runtest = {self.test!r}"
        if self.extensions:
            extensions = [
                (name, VERSION, {"nosource": True, "modulename": False, "command": command})
                for name, command in self.extensions.items()
            ]
            yield "exts_defaultclass = 'ShellExtension'"
            yield f"exts_list = {extensions!r}"
        yield "sanity_check_paths = {'files': ['README'], 'dirs': []}"
        yield "moduleclass = 'tools'"
        yield self.extra

    def _write_source(self, path):
        with tarfile.open(path, "w:gz") as archive:
            for name, content in {"README": "A package to watch\n", **self.files}.items():
                data = content.encode() if isinstance(content, str) else content
                member = tarfile.TarInfo(f"{self.name}-{self.version}/{name}")
                member.size = len(data)
                member.mtime = int(time.time())
                member.mode = 0o755 if data.startswith(b"#!") else 0o644
                archive.addfile(member, io.BytesIO(data))
