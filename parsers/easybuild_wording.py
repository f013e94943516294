"""How EasyBuild 4 and 5 word their log records and console lines."""

from __future__ import annotations

import os
import re
from datetime import datetime

from ebwatch.base.regex import lazy_regex
from ebwatch.parsers.dependencies import PARAMETERS

NEWEST_RELEASE = (5, 4, 1)  # that these patterns were compared with

RECORD = lazy_regex(r"== (\d{4}-\d\d-\d\d \d\d:\d\d:\d\d),\d+ \S{1,200} (DEBUG|INFO|WARNING|ERROR|CRITICAL|DEVEL) ?")
ERROR = lazy_regex(r"EasyBuild (?:crashed with|encountered) an (?:error|exception)(?: \(at .{0,300}?\))?: ")
ERROR_SUFFIX = lazy_regex(r" \((?:at \S{1,300}:\d+ in \S+|took [\w ]{1,40})\) ?$")
BUILD_FAILED = lazy_regex(r"ERROR: (?:Build|Installation) of (\S{1,1000}) failed(?:(?: \(err:|:) ['\"](.*))?")
SHORTENED = "build failed (first 300 chars): "
EXITED = lazy_regex(r"exited with exit code (-?\d{1,4}) and output:$")
COMMAND_FAILED = lazy_regex(r"""(?:^|: )(?:cmd ["']|shell command '|Test command had non-zero exit code)""")
# Only a line's first `cmd "` is tried. If it has no end, neither has a later one.
QUOTED_COMMAND = lazy_regex(r'(?m)^(?:(?!cmd ").)*cmd "(.{1,2000})" exited with exit code')
TEST_TOTALS = lazy_regex(r"(\d{1,9}) test failures?, (\d{1,9}) test errors? \(out of ")
THREAD = lazy_regex(r" \(via thread with ID (\d{1,20})\)$")
TRACE_DETAIL = lazy_regex(r"\t\[(?:started at:|working dir:|input:|output) ")
TRACED_OUTPUT = lazy_regex(r"\t\[output and state saved to (/.{1,2000})\]$")
STATISTIC = lazy_regex(r"'(cpu_model|os_name|os_version)'[,:] '([^']{1,200})'")
SUMMARY_ENTRY = lazy_regex(r" +\* \[(SUCCESS|FAILED|SKIPPED)\] +(\S+)")
PLAN_ENTRY = lazy_regex(
    r"(?:'spec': u?'([^']{1,1000})', [^{}]{0,1000}?)?'full_mod_name': u?'([^']{1,1000})', 'dependencies'"
)
TOOK = lazy_regex(r"(\d{1,6}) (hour|min|sec)")
NO_ERROR_LOGGED = (
    "EasyBuild left the step without logging an error, as it does when a hook or an easyblock raises a Python"
    " exception. Its console has the traceback."
)
PRINTED_NOTHING = "The log has no word from the command on why it failed. Run it by hand, with more verbose output."
OUTPUT_ELSEWHERE = "The console does not have the command's whole output. Give ebwatch the log, on the build's node."
CONSOLE_STEPS = {
    "fetching files": "fetch",
    "fetching files and verifying checksums": "fetch",
    "creating build dir, resetting environment": "ready",
    "unpacking": "source",
    "patching": "patch",
    "preparing": "prepare",
    "configuring": "configure",
    "building": "build",
    "testing": "test",
    "installing": "install",
    "taking care of extensions": "extensions",
    "restore after iterating": "postiter",
    "postprocessing": "postproc",
    "sanity checking": "sanitycheck",
    "cleaning up": "cleanup",
    "creating module": "module",
    "permissions": "permissions",
    "packaging": "package",
    "running test cases": "testcases",
}
_FIRST_WORD = r"'[^ ]{0,4096} \.\.\.'"  # how 5.x refers to a command
_KIND = r"(?:[Ii]nteractive )?(?:[Ss]hell )?[Cc]ommand"
# `EasyBuildParser._dispatch` gives the one group of each pattern to the method that is called `on_NAME`.
_MESSAGES = {
    "version": r"This is EasyBuild (\S+ .*on host \S+)\.$",
    "python": r"Running EasyBuild with Python \d \(version (\S{1,20})\)",
    "statistics": r"Build stats: (.*)",
    "parsing": r"Parsing easyconfig file (.{1,1000}?) with rawcontent",
    "max_failed_tests": r"setting easyconfig parameter max_failed_tests: value (\d{1,9})",
    "parameter": rf"setting easyconfig parameter ((?:{'|'.join(PARAMETERS)}): value .*)",
    "easystack": r"Building from easystack: '(.+)'$",
    "already_installed": r"(\S{1,300}) is already installed \(module found\), skipping",
    "results": r"Results of the build can be found in the log file\(s\) (.+)",
    "parallelism": r"Setting parallelism: (\d{1,5})$",
    "easyblock": r"This is easyblock (\w{1,100}) ",
    "dumped": r"Dumped easyconfig instance to (.+)",
    "hooks": r"(?:Dumped hooks file |Running (?:entry point )?'\w{1,200}' hook function )()",
    "test_reports": r"Environment variable EASYBUILD_WRITE_PYTORCH_TEST_REPORTS set to ()",
    "failed_tests": r"Detected (\d{1,9}) failed tests \(out of ",
    "options": r"Command line: (.*)",
    "directory": r"Using (.+) as temporary directory$",
    "plan": r"Dependency resolution complete, building as follows: (.*)",
    "processing": r"processing EasyBuild easyconfig (.+)",
    "package": r"building and installing (\S+)\.\.\.$",
    "build_directory": r"(?:Build dir set to|build dir:) (.+)",
    "install_directory": r"(?:Software install dir set to|installation prefix:) (.+)",
    "module_directory": r"Module install dir set to (.{1,1000})",
    "module": r"Result for existence check of (\S{1,300}) module: True",
    "variable": r"Environment variable (\w{1,100} set to .{0,2000}?) \(previous(?:ly undefined\)$| value: )",
    "start_directory": r"Using (.+) as start dir$",
    "step": r"Starting (\w+) step$",
    "extension": r"installing extension (\S+ .{0,200}?\(\d{1,6}/\d{1,6})\)\.\.\.",
    "extensions": r"(\d{1,6} out of \d{1,6} extensions installed .*)",
    "background": r"Started installation of extension (\S+) in the background",
    "extension_failed": r"Asynchronous command for (\S+) finished with exit code (?!0$)",
    "failed_command": r"shell command '(.*)",
    "extension_done": r"[Ii]nstallation of extension (\S+) (?:\S+ )?completed!",
    "output_file": r"run_shell_cmd: Script to start debug shell()",
    "quoted_output_file": r'run_shell_cmd: Output of "(.*)',  # 5.0 and 5.1
    "command": r"running cmd: (.*)",
    "shell_command": rf"Running (?:{_FIRST_WORD} )?{_KIND} in (.+):$",
    "quoted_command": rf"Running {_KIND} '(.*)",  # 5.0 and 5.1
    "traced_command": r"running (?:interactive )?(?:shell )?command(?: \(.{0,80}\))?:()$",
    "traced_end": r"command completed: exit (-?\d{1,4})",
    "captured": r"Captured stdout: ?(.*)",
    "exited": r"""cmd ["'](.*)""",
    "completed": (
        rf"(?:{_FIRST_WORD} )?{_KIND} (?:{_FIRST_WORD} )?"
        r"(completed successfully|FAILED \(exit code -?\d{1,9}\))(?:$|: )"
    ),
    # Up to 5.3.0 the output has a record of its own. Up to 5.1.1 that comes first, and stderr has another.
    "output": rf"Output of {_FIRST_WORD} {_KIND} \(stdout (?:\+ stderr|only)\):()$",
    "stderr": rf"Warnings and errors of {_FIRST_WORD} {_KIND} \(stderr only\):()$",
    "completed_after_output": r"Shell command (completed successfully \(|FAILED \(exit code -?\d{1,9}, )see output",
    "split_first_word": rf"((?:Running |Output of |Warnings and errors of |{_KIND} )?'[^ ']{{0,4096}})$",
    "lock": r"Lock created: (.+)",
    "lock_wait": r"[Ll]ock (.+) exists, waiting",
    "lock_found": r"[Ll]ock (.+) exists!$",
    "unlock": r"Removing lock (.+)",
    "closing": r"Closing log for application name (.+)",
    "succeeded": r"(?:COMPLETED|STOPPED): Installation \w+ successfully()",
    "failed": r"FAILED: Installation ended unsuccessfully(?: \(build directory: .{0,1000}?\))?:? ?(.*)",
    "partial": (
        r"Skipping (\w+) step (?:\(only generating|because of (?:forced module|sanity-check)-only|\(skip: True)"
    ),
    "stopping": r"Stopping after (\w+) step\.$",
    "last_step_skipped": r"(?:packaging|running test cases) \[skipped\]()$",
    "tally": r"Build succeeded (?:\(.{1,60}\) )?for (\d{1,9} out of \d{1,9})",
    "summary": r"Summary:()$",
    "submitted": r"List of submitted jobs (.*)",
    "resolving": r"resolving dependencies \.\.\.()$",
    "run_begins": r"[Tt]emporary log file in case of crash ()",
    "cleaned_up": r"(?:Temporary log file\(s\) .* have been removed|Keeping temporary log file\(s\) )()",
    "took": r"\.\.\. \(took (.{1,60})\)$",
    "console_step": rf"({'|'.join(CONSOLE_STEPS)})\.\.\.$",
    "test_summary": r"(\d{1,9} test failures?, .*|Failed tests \(suites/files\).*|Could not count failed tests.*)",
}
MESSAGE = lazy_regex("|".join(f"(?:{pattern})" for pattern in _MESSAGES.values()))
MESSAGE_NAMES = tuple(_MESSAGES)
# On the console, these stay among the last lines that the user sees.
SHOWN_AS_OUTPUT = (
    "already_installed",
    "results",
    "last_step_skipped",
    "tally",
    "summary",
    "submitted",
    "resolving",
    "run_begins",
    "cleaned_up",
)


def record_time(text: str | None) -> float | None:
    """EasyBuild writes local time, without a zone."""
    try:
        return datetime.fromisoformat(text).timestamp() if text else None
    except (ValueError, OverflowError):
        return None


def exit_code(ending: str) -> int:
    """From "completed successfully" or "FAILED (exit code N"."""
    number = re.search(r"-?\d+", ending)
    return int(number[0]) if number else 0


def module_name(easyconfig_file: str) -> str | None:
    """`name/version-toolchain`, from a file that is named by the convention."""
    directory, file = os.path.split(easyconfig_file)
    stem, name = file.removesuffix(".eb"), os.path.basename(directory)
    # Without the directory to tell, the version is the first part that starts with a digit.
    if not stem.startswith(f"{name}-"):
        name = re.split(r"-(?=\d)", stem)[0]
    return f"{name}/{stem[len(name) + 1 :]}" if name and name != stem else None
