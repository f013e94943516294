"""The ways in which eb is run and ends. Each case says what eb must do; the tests take the truth from eb itself."""

from __future__ import annotations

import signal
from dataclasses import dataclass, field

from tests.rig.easyconfigs import Package
from tests.rig.requirements import require_program

MISSING = "dependencies = [('nowhere', '9')]"
COMPILE_ERROR = "broken.c:7:3: error: no such thing"
_COMMAND = "gcc -O2 -fPIC -I/opt/include -c src/unit_%d.c -o obj/unit_%d.o"
_WARNING = "src/unit_%d.c:12:9: warning: unused variable [-Wunused-variable]"
COMPILER_OUTPUT = f"""awk 'BEGIN {{ for (n = 0; n < 340000; n++) printf "{_COMMAND}\\n{_WARNING}\\n", n, n, n }}'"""
RAISES = """
def pre_install_hook(self):
    raise KeyError("boom")
"""
# These hold eb back until the watcher has found it, and again until it has seen the package. The end is a race.
_GATES = """
import os, time

def wait_for(name):
    while not os.path.exists(os.path.join({root!r}, name)):
        time.sleep(0.05)

def start_hook():
    wait_for("found")

def pre_fetch_hook(self):
    wait_for("seen")

pre_prepare_hook = pre_fetch_hook
"""


@dataclass(frozen=True)
class Case:
    name: str
    options: dict = field(default_factory=dict)  # for `easybuild.prepare`
    error: str | None = None  # part of the error
    error_is_on_console: bool = False  # with EasyBuild 5, and nowhere else
    hooks: str = ""
    easystack: str | None = None  # the further lines of its second easyconfig
    installed_before: bool = False
    signal: int | None = None  # sent to eb during the test step
    may_go_unseen: bool = False  # eb installs no log, and deletes its own at once
    gives_usual_times: bool = True
    has_log: bool = True
    needs: str | None = None
    versions: tuple[str, ...] = ("4", "5")

    def prepare(self, easybuild, version):
        if self.needs:
            require_program(self.needs)
        test = "touch began; exec sleep 600" if self.signal else "true"
        build = easybuild.prepare(version, **{"test": test, **self.options})
        if self.installed_before:
            plain, build.argv = build.argv, [word for word in build.argv if word not in self.options.get("args", ())]
            assert build.start().wait() == 0
            build.console_path.unlink()
            build.argv = plain
        if self.easystack is not None:
            Package("second", extra=self.easystack).write(build.cwd)
            (build.cwd / "stack.yml").write_text("easyconfigs:\n- minitorch-1.0.eb\n- second-1.0.eb\n")
            build.argv[1:2] = ["--easystack=stack.yml", "--experimental", "--robot"]
        hooks = build.cwd / "hooks.py"
        hooks.write_text(self.hooks + _GATES.format(root=str(build.root)))
        build.argv.append(f"--hooks={hooks}")
        return build


def _partial(name, *args, **settings):
    return Case(name, {"args": args}, **{"may_go_unseen": True, "gives_usual_times": False, **settings})


_FIRST_FAILS = [Package("first", test=f"echo '{COMPILE_ERROR}'; false")]
CASES = (
    Case("success"),
    Case("failure", {"test": f"echo '{COMPILE_ERROR}'; false"}, COMPILE_ERROR),
    Case("large-success", {"build": COMPILER_OUTPUT}),
    Case("large-failure", {"build": f"{COMPILER_OUTPUT}; echo '{COMPILE_ERROR}'; false"}, COMPILE_ERROR),
    Case("test-report", {"dependencies": _FIRST_FAILS, "args": ["--dump-test-report=report.md"]}, COMPILE_ERROR),
    Case("easystack", easystack=""),
    Case("easystack-lacks-a-dependency", error="Missing dependencies: nowhere/9", easystack=MISSING),
    Case("lacks-a-dependency", {"extra": MISSING, "args": ["--robot"]}, "Missing dependencies: nowhere/9"),
    Case("lacks-an-os-dependency", {"extra": "osdependencies = ['nowhere']"}, "OS dependencies were not found"),
    Case("hook-raises", error="KeyError: 'boom' (hooks.py, line 3", error_is_on_console=True, hooks=RAISES),
    Case("mistyped-option", {"args": ["--robt"]}, "no such option: --robt", has_log=False),
    Case("sigterm", signal=signal.SIGTERM),
    Case("sigkill", signal=signal.SIGKILL, error="Its lock was not removed"),
    _partial("stop", "--stop=test"),
    _partial("fetch", "--fetch"),
    _partial("sanity-check-only", "--sanity-check-only", installed_before=True),
    _partial("module-only", "--module-only", "--force", may_go_unseen=False),
    _partial("dry-run", "--extended-dry-run"),
    _partial("job", "--job", "--job-backend=Slurm", may_go_unseen=False),
    Case("bwrap", {"args": ["--experimental", "--bwrap"], "test": "sleep 2"}, needs="bwrap", versions=("5",)),
)
