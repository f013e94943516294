"""An extension that is installed by running a shell command, in the ways that RPackage does it."""

import os
import shlex

from easybuild.framework.extensioneasyblock import ExtensionEasyBlock
from easybuild.tools import run


class ShellExtension(ExtensionEasyBlock):
    @property
    def required_deps(self):
        # None would mean "unknown", and then EasyBuild installs one at a time.
        return []

    @property
    def command(self):
        return "cd " + shlex.quote(self.master.start_dir) + " && " + self.options["command"]

    # EasyBuild 5 renamed the methods, and refuses a class that still has the old ones.
    if hasattr(run, "run_shell_cmd"):

        def install_extension(self):
            run.run_shell_cmd(self.command)

        def install_extension_async(self, thread_pool):
            return thread_pool.submit(
                run.run_shell_cmd,
                self.command,
                asynchronous=True,
                env=os.environ.copy(),
                fail_on_error=False,
                task_id="ext_" + self.name + "_" + self.version,
                work_dir=os.getcwd(),
            )

    else:

        def run(self):
            run.run_cmd(self.command, log_all=True, simple=False)

        def run_async(self):
            self.async_cmd_start(self.command)
