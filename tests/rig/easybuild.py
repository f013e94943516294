"""Run real EasyBuild, with everything that it writes below one directory."""

import itertools
import os
import re
from functools import cached_property
from pathlib import Path

from tests.rig.easyconfigs import VERSION, Package
from tests.rig.installations import easybuild_bin_directory, lmod_directory
from tests.rig.processes import BackgroundProcess, environment_with, read_text
from tests.rig.waiting import wait_for

# A developer's own EasyBuild settings and loaded modules must not reach the builds.
SITE_VARIABLES = re.compile(
    r"EASYBUILD_|EB_|EBROOT|EBVERSION|EBDEVEL|_*LMOD|_ModuleTable|MODULE|LOADEDMODULES|_LMFILES_|BASH_FUNC_|BASH_ENV|PYTHON"
)


class EasyBuild:
    """Makes builds, each with its own prefix and TMPDIR."""

    def __init__(self, root):
        self._roots = (root / f"build{number}" for number in itertools.count(1))

    def prepare(
        self,
        version="4",
        test=None,
        files=None,
        args=(),
        python=None,
        env=None,
        prefix=(),
        name="minitorch",
        extra="",
        build=None,
        dependencies=(),
        extensions=None,
        parallel_extensions=False,
        package=None,
    ):
        """Write a build's files without starting it.

        test, build: shell commands of those steps, run beside `files`; `python` in them is EasyBuild's
        args: further options of eb
        env: changes to the environment, where None removes a variable
        prefix: a command that wraps eb, such as ["prlimit", "--nofile=64"]
        extra: further lines of the easyconfig
        dependencies: Packages that --robot builds first, in this order
        extensions: {name: shell command}, also run beside `files`
        package: a whole Package, in place of name, test, files, extra, build and extensions
        """
        bin_directory = easybuild_bin_directory(version, python)
        search_path = os.pathsep.join([str(bin_directory), str(lmod_directory()), os.environ["PATH"]])
        last = package or Package(name, test, files or {}, extra, build, extensions or {})
        prepared = PreparedBuild(next(self._roots), last.name, last.version)

        packages = [*dependencies, last]
        for previous, package in zip([None, *packages], packages):
            prepared.easyconfig = package.write(prepared.cwd, depends_on=previous)

        options = [f"--prefix={prepared.prefix}", f"--robot-paths={prepared.cwd}"]
        if os.geteuid() == 0:
            options.append("--allow-use-as-root-and-accept-consequences")
        if dependencies:
            options.append("--robot")
        easyblocks = sorted({str(path) for package in packages for path in package.custom_easyblocks})
        if easyblocks:
            options.append("--include-easyblocks=" + ",".join(easyblocks))
        if parallel_extensions:
            options += ["--experimental", "--parallel-extensions-install", f"--parallel={len(extensions)}"]
        prepared.argv = [str(word) for word in [*prefix, bin_directory / "eb", prepared.easyconfig, *options, *args]]

        inherited = {key: value for key, value in os.environ.items() if not SITE_VARIABLES.match(key)}
        isolation = {"PATH": search_path, "TMPDIR": prepared.tmp, "XDG_CONFIG_DIRS": prepared.root / "no-config"}
        prepared.env = environment_with({**isolation, **(env or {})}, base=inherited)
        return prepared

    def start(self, *args, **options):
        """Take the arguments of `prepare`, and return a RunningBuild."""
        return self.prepare(*args, **options).start()


class BuildFiles:
    """Where a build's files are, whoever starts it."""

    def __init__(self, root, name, version=VERSION):
        self.root = root
        self.name = name
        self.version = version
        self.cwd = root / "easyconfigs"
        self.tmp = root / "tmp"
        self.prefix = root / "prefix"
        self.console_path = root / "console.txt"
        self.source_dir = self.prefix / "build" / name / version / "system-system" / f"{name}-{version}"
        self.install_dir = self.prefix / "software" / name / version
        self.argv = []

    @property
    def console(self):
        """eb buffers this until it ends, unless it has PYTHONUNBUFFERED=1."""
        return read_text(self.console_path)

    @cached_property
    def directory(self):
        """The eb-* directory, waited for."""
        return self.wait_until(self._find_directory, "the eb-* directory")

    @property
    def main_log(self):
        return self.wait_until(lambda: self._logs("easybuild-????????.log"), "the main log")[0]

    @property
    def installed_log(self):
        return self.wait_until(lambda: sorted(self.install_dir.glob("easybuild/*.log")), "the installed log")[-1]

    def wait_for_step(self, step, name=None, timeout=60):
        """Wait until the package `name`, by default the last one, has begun the step."""
        name = name or self.name

        def begun():
            logs = self._logs(f"easybuild-{name}-[0-9]*.log")
            logs += self.prefix.glob(f"software/{name}/*/easybuild/*.log")
            return any(f"Starting {step} step" in read_text(log) for log in logs)

        self.wait_until(begun, f"the {step} step of {name}", timeout)

    def wait_for_file(self, path, timeout=60):
        """Wait for a file that the build writes; a relative path starts at `source_dir`."""
        path = self.source_dir / path
        self.wait_until(path.exists, f"the file {path}", timeout)
        return path

    def wait_until(self, condition, what, timeout=60):
        return wait_for(condition, timeout, what)

    def _directory_option(self, option):
        words = [part for word in self.argv for part in word.split("=", 1)]
        return self.cwd / words[words.index(option) + 1] if option in words else None

    def _find_directory(self):
        parent = self._directory_option("--tmpdir") or self.tmp
        # After a success only the console still knows the name.
        named = re.search(re.escape(str(parent)) + r"/eb-\w{8}", self.console)
        return Path(named.group()) if named else next(parent.glob("eb-*"), None)

    def _logs(self, pattern):
        directory = self._directory_option("--tmp-logdir") or self._find_directory()
        try:
            return sorted(directory.glob(pattern)) if directory else []
        except FileNotFoundError:
            return []


class PreparedBuild(BuildFiles):
    """`argv`, `env` and `cwd` are all that it takes to start the build."""

    def __init__(self, root, name, version=VERSION):
        super().__init__(root, name, version)
        self.env = {}
        self.easyconfig = None
        self.cwd.mkdir(parents=True)
        self.tmp.mkdir()

    def start(self):
        return RunningBuild(self)


class RunningBuild(BackgroundProcess, BuildFiles):
    """`pid` is eb's, unless a `prefix` command forks."""

    def __init__(self, prepared):
        BuildFiles.__init__(self, prepared.root, prepared.name, prepared.version)
        self.argv, self.env, self.easyconfig = prepared.argv, prepared.env, prepared.easyconfig
        BackgroundProcess.__init__(self, self.argv, self.env, self.cwd, self.console_path, self.console_path)

    def describe(self):
        return f"The end of eb's console:\n{self.console[-3000:]}"
