"""An easyblock whose build step runs a shell command. EasyBuild's own ones would download config.guess."""

from easybuild.easyblocks.generic.tarball import Tarball
from easybuild.framework.easyconfig import CUSTOM
from easybuild.tools import run


class ShellBuild(Tarball):
    @staticmethod
    def extra_options(extra_vars=None):
        options = Tarball.extra_options(extra_vars)
        options["build_command"] = [None, "Shell command of the build step", CUSTOM]
        options["max_failed_tests"] = [0, "As in PyTorch's easyblock", CUSTOM]
        return options

    def build_step(self):
        if hasattr(run, "run_shell_cmd"):
            run.run_shell_cmd(self.cfg["build_command"])
        else:
            run.run_cmd(self.cfg["build_command"], log_all=True, simple=False)
