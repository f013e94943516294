"""The card that says why a build failed, as rows of the dashboard."""

from __future__ import annotations

from ebwatch.base.shell import main_part
from ebwatch.model import Build
from ebwatch.render import failure
from ebwatch.tui.labels import ADVICE
from ebwatch.tui.toolkit.lines import Line, Span, fit, share_rows, wrap

CARD_FIELDS = (
    *("error", "error_is_guess", "advice", "resume", "excerpt", "log"),
    *("easyconfig", "step", "failed_extension", "failed_command", "command_script"),
)
_LEAST_EXCERPT = 3


def card_rows(build: Build, width: int, height: int) -> list[Line]:
    """The cause comes first. When rows are short, each part keeps one, and the excerpt gets what is left."""
    if not build.error:
        return []
    before = [wrap(build.error, width, "bold")]
    if build.failed_command:
        before.append(wrap(main_part(build.failed_command), width, "muted", Span("$ ", "accent"))[:3])
    after = [wrap(text, width, "accent", ADVICE) for text in failure.advice(build)]
    for label, text in (("log ", build.log), ("resume ", build.resume)):
        if text:
            after.append(wrap(text, width, "text", Span(label, "muted")))
    reserved = min(len(build.excerpt), _LEAST_EXCERPT, max(0, height - len(before) - 1))
    shared = share_rows([*before, *after], height - reserved)
    first = [row for paragraph in shared[: len(before)] for row in paragraph]
    last = [row for paragraph in shared[len(before) :] for row in paragraph]
    return [*first, *_excerpt_rows(build, width, height - len(first) - len(last)), *last]


def _excerpt_rows(build: Build, width: int, height: int) -> list[Line]:
    index = failure.cause_index(build)
    cause = None if index is None else build.excerpt[index]
    return [
        fit([Span("│ ", "border"), Span(line, "bad" if line == cause else "text")], width)
        for line in failure.excerpt_around_cause(build, height)
    ]
