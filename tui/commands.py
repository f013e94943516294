"""Everything that a key does. The bindings, the tabs, the help and the command palette all come from here."""

from __future__ import annotations

from typing import NamedTuple


class Command(NamedTuple):
    """A key, the Textual action that it runs, and its words in the help."""

    key: str
    action: str
    title: str
    help: str


VIEWS = (
    Command(
        "o", "view('overview')", "Overview", "all builds, live ones first; o again sorts by the next column, S reverses"
    ),
    Command("b", "view('build')", "Build", "the selected build at a glance"),
    Command("e", "view('stack_view')", "Stack", "every package of the run; Enter shows one, e again makes it a list"),
    Command("d", "view('diagnosis_view')", "Diagnosis", "the whole diagnosis or error, warnings and sources"),
    Command("s", "view('suites')", "Suites", "test suites; s again sorts by the next column, S reverses"),
    Command("f", "view('failures')", "Failures", "groups of similar failures; Enter shows details and advice"),
    Command("p", "view('process_view')", "Processes", "the process tree with subtree totals; Enter folds"),
    Command("r", "view('resources')", "Resources", "limits and resources as gauges, steps and plots"),
    Command("a", "view('alert_view')", "Alerts", "alerts and their delivery"),
    Command("l", "log", "Log", "follow and search the log"),
)
ACTIONS = (
    Command("y", "stack_traces", "Stack traces", "where each thread is now; stops nothing"),
    Command(
        "g", "act_on_process('native-stacks')", "Stacks from gdb", "stops the stuck or selected process; asks first"
    ),
    Command("x", "act_on_process('end')", "End process", "SIGKILL to the hung test or a process; asks first"),
    Command("c", "export('report', False)", "Copy report", "Markdown for a bug report, to the clipboard"),
    Command("C", "export('rerun', False)", "Copy rerun", "the command that reruns failed tests, or resumes the run"),
    Command("w", "export('report', True)", "Save report", "the report, to a new file"),
    Command("W", "export('rerun', True)", "Save rerun", "the rerun command, to a new file"),
    Command("/", "filter", "Filter", "list only some builds in the overview"),
    Command("D", "dismiss_ended(False)", "Dismiss", "take the selected build off the list, if it has ended"),
    Command("E", "dismiss_ended(True)", "Dismiss all", "take all builds that have ended off the list"),
    Command("u", "restore", "Bring back", "list the dismissed builds again"),
    Command("z", "snooze", "Snooze", "turn alerts and the bell off for a while, or on again"),
    Command("t", "threshold", "Threshold", "how long without progress counts as a stall"),
    Command("?", "view('help')", "Help", "all keys"),
    Command("q", "app.quit", "Quit", "the build goes on"),
)
