"""A process that waits for a person."""

from __future__ import annotations

import re

from ebwatch.base.regex import lazy_regex
from ebwatch.base.sanitize import shorten
from ebwatch.samples import Thread
from ebwatch.stall.causes.finding import Finding, Weight
from ebwatch.stall.wait_graph.graph import Node, WaitGraph
from ebwatch.stall.wait_graph.wording import name

_QUESTION = lazy_regex(
    r"\?|\[[yY]\w*/[nN]\w*|\([yY]\w*/[nN]\w*|\b(?:[Ee]nter|[Pp]ress|[Cc]hoose|[Ss]elect|[Pp]assword)\b"
)
_PROMPT_END = lazy_regex(r"[?:>\])] *$")
_LONGEST_PROMPT = 160
_ADVICE = "Give the answer in advance: pass the tool's non-interactive option, or answer it in the easyblock."


def _prompt(graph: WaitGraph) -> str | None:
    facts = graph.facts
    last = facts.last_lines[-1].strip()[-_LONGEST_PROMPT:] if facts.last_lines else ""
    is_prompt = _QUESTION.search(last) or (facts.unfinished_line and _PROMPT_END.search(last))
    return last if is_prompt else None


def _asks(graph: WaitGraph, node: Node, thread: Thread, weight: Weight, source: str) -> Finding:
    prompt, lines = _prompt(graph), graph.facts.last_lines
    quoted = ""
    if prompt:
        quoted = f' The prompt is "{prompt}".'
    elif lines:
        quoted = f' The last line is "{shorten(lines[-1], _LONGEST_PROMPT)}".'
    summary = f"{name(graph, node.process)} waits for an answer on {source}.{quoted}"
    return Finding(weight, "input", summary, (_ADVICE,), threads=(thread,))


def terminal(graph: WaitGraph, node: Node) -> Finding | None:
    """A background process that reads the terminal is stopped for it."""
    for thread in (node.lead, *node.helpers):
        awaited = [one for one in node.process.waited_on(thread) if not one.target.startswith("anon_inode:")]
        # An event loop also has pipes to itself. A launcher that passes its terminal on has children.
        is_relay = thread.wait == "poll" and len(awaited) > 1 and bool(graph.children(node.process))
        if thread.wait in ("read", "poll", "stopped") and not graph.is_awake(thread) and not is_relay:
            for one in awaited:
                if one.is_terminal and one.target != "/dev/ptmx":
                    return _asks(graph, node, thread, Weight.SEEN, f"the terminal {one.target}")
    return None


def standard_input(graph: WaitGraph, node: Node) -> Finding | None:
    process, lead = node.process, node.lead
    stdin = next((one for one in process.waited_on(lead) if one.fd == 0), None)
    if stdin is None or lead.wait not in ("read", "poll") or (lead.wait == "poll" and graph.children(process)):
        return None
    # The end of a pipeline reads its input too, but nobody is asking it anything.
    feeders = graph.other_end(lead, stdin)
    above = [one for one in feeders if one.pid in graph.ancestors(process)]
    parents = [graph.nodes[one.pid] for one in above if one.pid in graph.nodes]
    is_forgotten = any(one.lead.wait == "child" and one.group == node.group for one in parents)
    is_awaited_rank = node.job is not None and bool(above)
    if is_forgotten or is_awaited_rank or any(map(graph.is_eb, above)) or _prompt(graph):
        return _asks(graph, node, lead, Weight.NAMED, "its standard input")
    return None


def repeated_question(graph: WaitGraph, node: Node) -> Finding | None:
    """EasyBuild gives commands no input, so a program that insists on an answer asks for ever."""
    lines, prompt = graph.facts.last_lines, _prompt(graph)
    question = next((line for line in reversed(lines[-3:]) if _QUESTION.search(line[-_LONGEST_PROMPT:])), prompt)
    if not question:
        return None
    quoted = question.strip()[-_LONGEST_PROMPT:]
    ending = re.sub(r"\d+", "#", quoted)[-12:]
    times_asked = re.sub(r"\d+", "#", "\n".join(lines[-20:])).count(ending)
    if times_asked < 3 or re.search(r"retry|waiting", question, re.I):
        return None
    summary = f'{name(graph, node.process)} asks the same question again and again: "{quoted}".'
    return Finding(Weight.NAMED, "input", summary, (_ADVICE,))
