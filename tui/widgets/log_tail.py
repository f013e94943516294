"""The last lines of output."""

from __future__ import annotations

from ebwatch.base.units import plural
from ebwatch.model import Build, State
from ebwatch.tui.toolkit.lines import Line, Span, wrap
from ebwatch.tui.toolkit.panel import Panel

_RECOVERED_MARK = Span("» ", "recovered bold")
_NO_OUTPUT: dict[State, str] = {
    "pending": "The job waits in the queue. Its build will appear here when it starts.",
    "unreachable": "There is no connection to its node. ebwatch keeps trying.",
}


class LogTail(Panel[Build]):
    """The end of the output, with the lines from memory marked."""

    HEADING = "Log"
    READS = ("output", "recovered_lines", "state", "gone")

    def caption(self, data: Build, width: int, height: int) -> Line:
        if not data.recovered_lines:
            return []
        return [_RECOVERED_MARK, Span(f"{plural(data.recovered_lines, 'line')} recovered from memory", "recovered")]

    def rows_wanted(self, data: Build, width: int) -> int:
        return max(1, len(data.output))

    def body(self, data: Build, width: int, height: int) -> list[Line]:
        output = data.output
        if not output:
            text = "No output was seen." if data.ended else _NO_OUTPUT.get(data.state, "No output yet.")
            return wrap(text, width, "muted")
        first_recovered = len(output) - data.recovered_lines
        return [
            [_RECOVERED_MARK, Span(output[index], "recovered")] if index >= first_recovered else [Span(output[index])]
            for index in range(max(0, len(output) - height), len(output))
        ]
