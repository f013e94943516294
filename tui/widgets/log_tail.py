"""The last lines of output."""

from __future__ import annotations

from ebwatch.base.units import plural
from ebwatch.model import Build
from ebwatch.tui.lines import Line, Span, wrap
from ebwatch.tui.widgets.panel import Panel

_RECOVERED_MARK = Span("» ", "recovered bold")
_NO_OUTPUT = {
    "ended": "No output was seen.",
    "pending": "The job waits in the queue. Its build will appear here when it starts.",
    "unreachable": "There is no connection to its node. ebwatch keeps trying.",
}


class LogTail(Panel[Build]):
    HEADING = "Log"
    READS = ("output", "recovered_lines", "state", "gone")

    def caption(self, subject: Build, width: int, height: int) -> Line:
        if not subject.recovered_lines:
            return []
        return [_RECOVERED_MARK, Span(f"{plural(subject.recovered_lines, 'line')} recovered from memory", "recovered")]

    def rows_wanted(self, subject: Build, width: int) -> int:
        return max(1, len(subject.output))

    def body(self, subject: Build, width: int, height: int) -> list[Line]:
        output = subject.output
        if not output:
            return wrap(_NO_OUTPUT.get("ended" if subject.ended else subject.state, "No output yet."), width, "muted")
        first_recovered = len(output) - subject.recovered_lines
        return [
            [_RECOVERED_MARK, Span(output[index], "recovered")] if index >= first_recovered else [Span(output[index])]
            for index in range(max(0, len(output) - height), len(output))
        ]
