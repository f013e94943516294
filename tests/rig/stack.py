"""A dozen packages that EasyBuild's own easyblocks build from C sources. One of them does not compile at first."""

import re

from tests.rig.easyconfigs import VERSION, Package
from tests.rig.requirements import require_program

BROKEN = "solver/1.0"
ERROR = "missing.h: No such file or directory"
_PROGRAM = "int main(void) { return 0; }\n"
_CONFIGURE = '#!/bin/sh\necho "PREFIX = ${1#--prefix=}" | cat - Makefile.in > Makefile\n'
_MAKEFILE = "tool: tool.c\n\tgcc $(EXTRA) -o tool tool.c\ninstall:\n\tcp README tool $(PREFIX)\n"
_CMAKE = "cmake_minimum_required(VERSION 3.5)\nproject(tool C)\nadd_executable(tool tool.c)\n"
_FILES = {
    "configure": _CONFIGURE,
    "Makefile.in": _MAKEFILE,
    "Makefile": _MAKEFILE,
    "CMakeLists.txt": _CMAKE + "install(FILES README DESTINATION .)\n",
    "tool.c": _PROGRAM,
}
_COPY = "files_to_copy = ['README', 'tool']"
_BUNDLE = "sources = []\nsanity_check_paths = {}"
# By name: the easyblock, further lines, and the dependencies.
PACKAGES = {
    "compress": ("ConfigureMake", "", []),
    "linalg": ("CMakeMake", "", []),
    "generator": ("Binary", "extract_sources = True", []),
    "tables": ("Tarball", "", []),
    "formats": ("MakeCp", _COPY, ["compress"]),
    "solver": ("ConfigureMake", "builddependencies = [('generator', '1.0')]", ["compress"]),
    "plots": ("CmdCp", f"cmds_map = [('.*', 'gcc -o tool tool.c')]\n{_COPY}", ["linalg"]),
    "mesh": ("Tarball", "", ["solver", "formats"]),
    "simulator": ("PackedBinary", "", ["mesh", "plots"]),
    "manual": ("Tarball", "", ["tables"]),
    "viewer": ("Bundle", _BUNDLE, ["plots", "manual"]),
    "suite": ("Bundle", _BUNDLE, ["simulator", "viewer"]),
}
NEEDS = {f"{name}/1.0": {f"{one}/1.0" for one in needs} for name, (_, _, needs) in PACKAGES.items()}
NEEDS[BROKEN].add("generator/1.0")
BLOCKED = {"mesh/1.0", "simulator/1.0", "suite/1.0"}
# EasyBuild would download config.guess, which these sources do not use.
_HOOKS = """
import easybuild.easyblocks.generic.configuremake as configuremake
configuremake.obtain_config_guess = lambda *arguments, **options: None
"""


def prepare_stack(easybuild, version, *args):
    """Its command asks for `suite`, which needs all the others."""
    require_program("cmake")
    build = easybuild.prepare(version, name="suite", args=args)
    for name, (easyblock, lines, needs) in PACKAGES.items():
        files = dict(_FILES)
        if f"{name}/1.0" == BROKEN:
            files["tool.c"] = f'#include "{build.root}/missing.h"\n{_PROGRAM}'
        extra = f"{lines}\ndependencies = {[(one, VERSION) for one in needs]}"
        path = Package(name, files=files, extra=extra).write(build.cwd)
        path.write_text(path.read_text().replace("'Tarball'", repr(easyblock)))
    (build.cwd / "hooks.py").write_text(_HOOKS)
    build.argv += ["--robot", f"--hooks={build.cwd}/hooks.py"]
    return build


def as_easystack(build, *names):
    (build.cwd / "night.yml").write_text("easyconfigs:\n" + "".join(f"- {name}-1.0.eb\n" for name in names))
    build.argv[1:2] = ["--easystack=night.yml", "--experimental"]


def repair(build):
    (build.root / "missing.h").touch()


def installed(build):
    return {f"{path.parent.name}/{path.stem}" for path in build.prefix.glob("modules/all/*/*.lua")}


def begun(console):
    """The packages in the order in which eb says that it began them."""
    return re.findall(r"^== building and installing (\S+)\.\.\.$", console, re.MULTILINE)
