"""What the archive holds, and what it asks of a node."""

import ast
import json
import os
import platform
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from ebwatch import __version__
from tests.rig.bundle import ARCHIVE
from tests.rig.installations import ROOT
from tests.rig.processes import environment_with
from tests.rig.requirements import require_program, unavailable

pytestmark = pytest.mark.bundle

GLIBC_LIBRARY = re.compile(r"(libc|libm|libdl|librt|libutil|libpthread|ld-linux.*|ld64)\.so\.\d")
FAILED_LOG = ROOT / "sample_logs/eb5-compile-error.log"


@pytest.fixture(scope="module")
def elf_files(folder):
    """What readelf says about each program and library."""

    def is_elf(path):
        with path.open("rb") as file:
            return file.read(4) == b"\x7fELF"

    command = [require_program("readelf"), "--wide", "--dynamic", "--version-info"]
    paths = [path for path in folder.rglob("*") if path.is_file() and is_elf(path)]
    assert {"ebwatch", "python3", "py-spy", "libssl.so.3"} <= {path.name for path in paths}
    return {path: subprocess.check_output([*command, path], text=True) for path in paths}


def test_it_is_small_and_for_every_user(folder):
    assert ARCHIVE.stat().st_size < 40_000_000
    assert (folder.name, os.listdir(folder / "bin")) == (f"ebwatch-{__version__}", ["ebwatch"])
    with tarfile.open(ARCHIVE) as archive:
        assert {(member.uid, member.mode) for member in archive} == {(0, 0o644), (0, 0o755)}


def test_no_file_needs_a_glibc_after_2_17(elf_files):
    needs = "".join(text.partition("Version needs section")[2] for text in elf_files.values())
    names = set(re.findall(r"Name: (GLIBC\S+)", needs))
    assert max(tuple(map(int, name.removeprefix("GLIBC_").split("."))) for name in names) == (2, 17)


def test_every_other_library_is_inside_and_goes_before_ld_library_path(folder, elf_files):
    for path, text in elf_files.items():
        assert "(RUNPATH)" not in text, path  # unlike RPATH, it comes after LD_LIBRARY_PATH
        search = ":".join(re.findall(r"\(RPATH\).*\[(.*)\]", text)).split(":")
        directories = [Path(one.replace("$ORIGIN", str(path.parent))) for one in search if "$ORIGIN" in one]
        for name in re.findall(r"\(NEEDED\).*\[(.*)\]", text):
            assert GLIBC_LIBRARY.fullmatch(name) or any((one / name).exists() for one in directories), (path, name)


def test_no_file_names_the_directory_that_it_was_made_in(folder):
    """Any user of the node could create that directory, and put settings for OpenSSL there."""
    found = subprocess.run(["grep", "-rlF", "/ebwatch-bundle-", folder], capture_output=True, text=True)
    assert (found.returncode, found.stdout) == (1, "")


def test_every_part_has_its_licence(folder):
    licensed = {text.parent.name.rpartition("-")[0] for text in folder.glob("licenses/*/*") if text.stat().st_size}
    wheels = {path.name.partition("-")[0] for path in folder.glob("python/lib/*/site-packages/*.dist-info")}
    libraries = {path.name.partition(".")[0] for path in folder.glob("python/lib/*.so*")}
    packages = {"libz": "libzlib", "libbz2": "bzip2", "libssl": "openssl", "libcrypto": "openssl"}
    assert {"ebwatch", "textual", "py_spy"} <= wheels
    assert licensed == {"python", *wheels, *(packages.get(name, name) for name in libraries)}


def test_all_that_the_source_imports_anywhere_can_be_imported(folder, modules):
    (package,) = folder.glob("python/lib/*/site-packages/ebwatch")
    names = {"apprise"}
    for path in package.rglob("*.py"):
        names.add(".".join(path.relative_to(package.parent).with_suffix("").parts).removesuffix(".__init__"))
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                names.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                names.add(node.module)
    names -= {"ebwatch.__main__", "_typeshed"}
    programs = {name for name in names if name.startswith("ebwatch.demo.")}
    assert {"ssl", "lzma", "ctypes", "ebwatch.tui.app", "ebwatch.parsers.formats.cargo"} <= names
    command = [folder / "python/bin/python3", "-I", "-c", "import " + ", ".join(sorted(names - programs))]
    subprocess.run(command, env=environment_with(modules), check=True)


def test_a_copy_with_new_file_times_is_not_written_to(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy", symlinks=True, copy_function=shutil.copy)
    before = {path: path.lstat().st_mtime_ns for path in copy.rglob("*")}
    result = subprocess.run([copy / "bin/ebwatch", "status", FAILED_LOG], env={}, capture_output=True, text=True)
    assert (result.returncode, result.stdout.split()[0], result.stderr) == (1, "FAILED", "")
    assert {path: path.lstat().st_mtime_ns for path in copy.rglob("*")} == before
    shutil.rmtree(copy)


def test_the_command_says_what_is_wrong_outside_its_folder(folder, tmp_path):
    result = subprocess.run([shutil.copy(folder / "bin/ebwatch", tmp_path)], capture_output=True, text=True)
    assert result.returncode == 127
    assert "link to its bin/ebwatch" in result.stderr


@pytest.mark.bundle_long
def test_it_runs_on_a_real_glibc_2_17_and_nothing_else(folder, tmp_path):
    """conda-forge's sysroot holds the libraries of CentOS 7."""
    if platform.machine() != "x86_64":
        unavailable("this test knows only the sysroot for x86_64")
    options = ["--yes", "--quiet", "--override-channels", "--channel=conda-forge", f"--prefix={tmp_path}/old"]
    subprocess.run([require_program("micromamba"), "create", *options, "sysroot_linux-64=2.17"], check=True)
    (libc,) = tmp_path.glob("old/*/sysroot/lib64/libc-2.17.so")
    node = [require_program("bwrap"), "--ro-bind", libc.parent, "/lib64", "--ro-bind", folder, "/ebwatch"]
    node += ["--ro-bind", FAILED_LOG, "/build.log", "--ro-bind", "/proc", "/proc", "--dev", "/dev"]
    result = subprocess.run([*node, "/ebwatch/bin/ebwatch", "status", "--json", "/build.log"], capture_output=True)
    assert (result.returncode, result.stderr) == (1, b"")
    assert [build["state"] for build in json.loads(result.stdout)["builds"]] == ["failed"]
    imports = "import ssl, lzma, bz2, ctypes, psutil, yaml._yaml, apprise, ebwatch.tui.app"
    subprocess.run([*node, "/ebwatch/python/bin/python3", "-I", "-c", imports], check=True)
    subprocess.run([*node, "/ebwatch/python/bin/py-spy", "--version"], check=True)
    shutil.rmtree(tmp_path / "old")
