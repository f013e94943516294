"""Why a build is stalled, and what to do."""

from __future__ import annotations

from itertools import zip_longest

from ebwatch.model import Build
from ebwatch.render.phrases import cause
from ebwatch.tui.labels import ADVICE, BULLET
from ebwatch.tui.toolkit.lines import DOT, Line, Span, first_rows, wrap
from ebwatch.tui.widgets.error import ProblemPanel


class DiagnosisPanel(ProblemPanel):
    """The summary, and as much evidence and advice as fits."""

    READS = ("diagnosis", "stalls")

    def heading(self, data: Build) -> Line:
        line = [Span("Diagnosis", "bad bold")]
        if diagnosis := data.diagnosis:
            line += [DOT, Span(cause(diagnosis), "bold")]
            if diagnosis.pid is not None:
                line += [DOT, Span(f"pid {diagnosis.pid}")]
        if len(data.stalls) > 1:
            line += [DOT, Span(f"{len(data.stalls) - 1} more stuck: press d", "warning")]
        return line

    def body(self, data: Build, width: int, height: int) -> list[Line]:
        diagnosis = data.diagnosis
        if diagnosis is None:
            return []
        summary_rows = height - 1 if diagnosis.advice else height
        summary = first_rows(wrap(diagnosis.summary, width, "bold"), max(1, summary_rows))
        all_evidence = [wrap(text, width, bullet=BULLET) for text in diagnosis.evidence]
        all_advice = [wrap(text, width, "accent", ADVICE) for text in diagnosis.advice]
        evidence: list[Line] = []
        advice: list[Line] = []
        # Take turns, advice first, so that long evidence cannot push out what to do.
        for pair in zip_longest(all_advice, all_evidence):
            for shown, paragraph in zip((advice, evidence), pair):
                shown += first_rows(paragraph or [], height - len(summary) - len(evidence) - len(advice))
        return summary + evidence + advice
