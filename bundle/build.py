"""Write dist/ebwatch-VERSION-linux-ARCH.tar.gz, and beside it the easyconfig with its checksum. Needs micromamba.

The archive holds conda-forge's Python, which needs only glibc 2.17 and finds its libraries relative to itself, by
DT_RPATH, before LD_LIBRARY_PATH. Since it is a real Python, ebwatch runs in it as it does anywhere else.
This script keeps to Python 3.6, which is all that some sites have.
"""

import hashlib
import json
import platform
import runpy
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
VERSION = runpy.run_path(str(CHECKOUT / "ebwatch/__init__.py"))["__version__"]
MACHINE = platform.machine()
CONDA_PLATFORMS = {"x86_64": "linux-64", "aarch64": "linux-aarch64", "ppc64le": "linux-ppc64le"}
PYTHON = "3.13"  # py-spy must know it, for the stacks in the demo
GLIBC = "2.17"
WHEEL_PLATFORM = f"manylinux2014_{MACHINE}"  # the wheels for that glibc

# OpenSSL reads its settings below the prefix that is written into it. Only root can create this one.
BUILT_IN_PREFIX = "/nonexistent"
LIBRARY_PACKAGES = ("bzip2", "libexpat", "libffi", "liblzma", "libmpdec", "libzlib", "openssl")
STANDARD_LIBRARY = Path(f"lib/python{PYTHON}")
UNUSED = (
    *("__pycache__", "site-packages", "config-*", "ensurepip", "idlelib", "pydoc_data", "turtle*", "venv", "_pyrepl"),
    *("test", "_test*", "_ctypes_test*", "_xxtest*", "xx*"),
    # These need further libraries.
    *("tkinter", "_tkinter*", "curses", "_curses*", "readline*", "sqlite3", "_sqlite3*", "_uuid*"),
)


def run(*command: object) -> None:
    if subprocess.run([str(word) for word in command]).returncode:
        sys.exit(f"The archive was not made, because {command[0]} failed. Its message is above.")


def create_environment(prefix: Path) -> None:
    """Python, and a compiler for the launcher that links to the old glibc."""
    target = CONDA_PLATFORMS[MACHINE]
    packages = [f"python={PYTHON}", "pip", f"gcc_impl_{target}", f"sysroot_{target}={GLIBC}"]
    options = ["--yes", "--quiet", "--no-pyc", "--override-channels", "--channel=conda-forge"]
    run("micromamba", "create", *options, f"--prefix={prefix}", f"--relocate-prefix={BUILT_IN_PREFIX}", *packages)


def compiler_tool(environment: Path, name: str) -> Path:
    return next(environment.glob(f"bin/*-conda-linux-gnu-{name}"))


def conda_packages(environment: Path, *names: str) -> list:
    packages = (json.loads(path.read_bytes()) for path in environment.glob("conda-meta/*.json"))
    return [package for package in packages if package["name"] in names]


def copy_python(environment: Path, target: Path) -> None:
    shutil.copytree(environment / STANDARD_LIBRARY, target / STANDARD_LIBRARY, ignore=shutil.ignore_patterns(*UNUSED))
    (target / "bin").mkdir()
    shutil.copy(environment / "bin/python3", target / "bin")
    for package in conda_packages(environment, *LIBRARY_PACKAGES):
        for name in package["files"]:
            if Path(name).match("lib/*.so.*"):
                shutil.copy(environment / name, target / name, follow_symlinks=False)
    # Python's own files come with debug information, which is most of their size.
    modules = (target / STANDARD_LIBRARY).glob("lib-dynload/*.so")
    run(compiler_tool(environment, "strip"), "--strip-debug", target / "bin/python3", *modules)


def install_ebwatch(environment: Path, target: Path, scratch: Path) -> None:
    # From a copy, because setuptools would add what an earlier run left in the checkout's build/.
    source = scratch / "source"
    shutil.copytree(CHECKOUT / "ebwatch", source / "ebwatch", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(CHECKOUT / name, source)

    packages = target / STANDARD_LIBRARY / "site-packages"
    pip = [environment / "bin/python3", "-I", "-m", "pip", "--disable-pip-version-check", "install", "--quiet"]
    options = ["--no-compile", "--root-user-action=ignore", "--only-binary=:all:", f"--platform={WHEEL_PLATFORM}"]
    run(*pip, *options, f"--target={packages}", f"{source}[apprise]")
    for py_spy in packages.glob("bin/py-spy"):  # there is none for ppc64le
        py_spy.rename(target / "bin/py-spy")
    shutil.rmtree(packages / "bin")
    (packages / f"ebwatch-{VERSION}.dist-info/direct_url.json").unlink()  # it names the copy


def compile_modules(target: Path) -> None:
    """The folder may be read-only, and a copy has other file times. So the bytecode is used without a check."""
    options = ["-q", "-f", "-j0", "--invalidation-mode=unchecked-hash", "-s", str(target)]
    run(target / "bin/python3", "-I", "-B", "-m", "compileall", *options, target / STANDARD_LIBRARY)


def copy_licenses(environment: Path, python: Path, target: Path) -> None:
    for package in conda_packages(environment, "python", *LIBRARY_PACKAGES):
        texts = Path(package["extracted_package_dir"], "info/licenses")
        shutil.copytree(texts, target / f"{package['name']}-{package['version']}")
    for wheel in (python / STANDARD_LIBRARY).glob("site-packages/*.dist-info"):
        (target / wheel.stem).mkdir()
        for pattern in ("LICEN[CS]E*", "COPYING*", "NOTICE*"):
            for text in wheel.rglob(pattern):
                shutil.copy(text, target / wheel.stem)


def for_every_user(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = 0
    member.uname = member.gname = "root"
    member.mode = 0o755 if member.mode & 0o100 else 0o644
    member.mtime = int(member.mtime)  # a fraction takes an extra header
    return member


def fill(folder: Path, scratch: Path) -> None:
    environment, python = scratch / "environment", folder / "python"
    create_environment(environment)
    copy_python(environment, python)
    install_ebwatch(environment, python, scratch)
    compile_modules(python)
    copy_licenses(environment, python, folder / "licenses")
    (folder / "bin").mkdir()
    run(compiler_tool(environment, "gcc"), "-Os", "-s", "-o", folder / "bin/ebwatch", CHECKOUT / "bundle/launcher.c")
    shutil.copytree(CHECKOUT / "docs", folder / "docs")
    for name in ("README.md", "CHANGELOG.md", "LICENSE"):
        shutil.copy(CHECKOUT / name, folder)


def write_easyconfig(archive: Path) -> Path:
    name = f"ebwatch-{VERSION}.eb"
    checksum = hashlib.sha256(archive.read_bytes()).hexdigest()
    text = (CHECKOUT / "bundle" / name).read_text()
    (archive.parent / name).write_text(text.replace(".tar.gz']\n", f".tar.gz']\nchecksums = ['{checksum}']\n"))
    return archive.parent / name


def main() -> None:
    if platform.system() != "Linux" or MACHINE not in CONDA_PLATFORMS:
        sys.exit(f"The archive can be made only on Linux, on one of: {', '.join(CONDA_PLATFORMS)}.")
    if not shutil.which("micromamba"):
        sys.exit("The archive is made with micromamba. Install it, and put it on PATH.")
    archive = CHECKOUT / "dist" / f"ebwatch-{VERSION}-linux-{MACHINE}.tar.gz"
    archive.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="ebwatch-bundle-") as scratch:
        folder = Path(scratch, f"ebwatch-{VERSION}")
        fill(folder, Path(scratch))
        with tarfile.open(archive, "w:gz", compresslevel=6) as file:
            file.add(folder, folder.name, filter=for_every_user)
    print(f"{archive} ({archive.stat().st_size / 1e6:.0f} MB)\n{write_easyconfig(archive)}")


if __name__ == "__main__":
    main()
