"""What eb says on stderr as it ends. A file gets stdout later than stderr, so these lines may stand anywhere."""

from __future__ import annotations

from ebwatch.parsers import python_traceback
from ebwatch.parsers.session import ConsoleEnding, Session

CRASH = "EasyBuild crashed!"
USAGE_ERRORS = ("eb: error: ", "main.py: error: ")
# In the middle of a package, any other `ERROR:` may be a test's.
_FATAL_ANYWHERE = ("Missing dependencies", "Failed to process easyconfig", "Can't find path", python_traceback.HEADING)


class ConsoleEndingReader:
    """Keeps `session.console` true for the last run of eb in the file."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._traceback = python_traceback.TracebackReader()
        self._is_running = False  # a run has printed its first line, and nothing has ended it
        self._awaits_first_line = False  # of the run whose ending came first

    def run_begins(self) -> None:
        if not self._awaits_first_line:
            self._session.console = ConsoleEnding()
        self._is_running, self._awaits_first_line = not self._awaits_first_line, False

    def cleaned_up(self) -> None:
        """eb says what became of its temporary files only after a success."""
        self._session.console = ConsoleEnding(cleaned_up=True)
        self._is_running = self._awaits_first_line = False

    def signal(self) -> None:
        self._ending().signalled = True

    def crash(self) -> None:
        ending = self._ending()
        ending.crashed, ending.error = True, "EasyBuild crashed with a Python exception."

    def traceback_line(self, line: str) -> bool:
        self._traceback.line(line)
        self._session.console.error = self._traceback.summary or self._session.console.error
        return True

    def error(self, message: str) -> None:
        if not self._session.is_building or message.startswith(_FATAL_ANYWHERE):
            self._ending().error = message

    def _ending(self) -> ConsoleEnding:
        if not self._is_running and not self._awaits_first_line:
            self._session.console, self._awaits_first_line = ConsoleEnding(), True
        return self._session.console
