"""The log view: follow, pause, scroll and search. It holds one page, however large the log."""

from __future__ import annotations

from collections import deque
from contextlib import suppress
from dataclasses import replace
from typing import Callable, ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.geometry import Region
from textual.message import Message
from textual.screen import ModalScreen

from ebwatch.interface import LogPage, LogRequest
from ebwatch.model import Build
from ebwatch.render.failure import SEARCHED_LETTERS, cause_index
from ebwatch.tui.toolkit.lines import Line, Span
from ebwatch.tui.toolkit.palette import Palette
from ebwatch.tui.toolkit.text_field import TextField
from ebwatch.tui.widgets.key_hints import Hint, KeyHints
from ebwatch.tui.widgets.log_page import FRAME_ROWS, LogPageView, LogViewState, status_width

_SEARCH_PROMPT = Span(" /", "accent bold")
_REFRESH_SECONDS = 0.5
_SCROLL_COLUMNS = 20
_HINTS = (
    Hint("esc", "back"),
    Hint("/", "search"),
    Hint("n N", "match"),
    Hint("] [", "failure"),
    Hint("f", "follow"),
    Hint("tab", "other log"),
    Hint("g G", "start, end"),
    Hint("←→", "sideways"),
)


def _is_search(request: LogRequest) -> bool:
    return bool(request.find or request.find_failure)


class PageRead(Message):
    """The watcher has answered a request."""

    def __init__(self, request: LogRequest, page: LogPage) -> None:
        super().__init__()
        self.request, self.page = request, page


class LogScreen(ModalScreen[None]):
    """Asks the watcher for one page at a time, and shows it."""

    DEFAULT_CSS = "LogScreen { overflow: hidden hidden; background: $background; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,q", "back", "Back", id="log-back"),
        Binding("down,j", "move(1, 0)", "Down", id="log-down"),
        Binding("up,k", "move(-1, 0)", "Up", id="log-up"),
        Binding("pagedown,ctrl+f,ctrl+d", "move(0, 1)", "Page down", id="log-page-down"),
        Binding("pageup,ctrl+b,ctrl+u", "move(0, -1)", "Page up", id="log-page-up"),
        Binding("right,l", "shift(1)", "Right", id="log-right"),
        Binding("left,h", "shift(-1)", "Left", id="log-left"),
        Binding("home,g", "start", "Start", id="log-start"),
        Binding("end,G", "follow(True)", "End", id="log-end"),
        Binding("f,space", "follow(False)", "Follow or pause", id="log-follow"),
        Binding("n", "search(False, False)", "Next match", id="log-next"),
        Binding("N", "search(False, True)", "Previous match", id="log-previous"),
        Binding("right_square_bracket", "search(True, False)", "Next failure", id="log-next-failure"),
        Binding("left_square_bracket", "search(True, True)", "Previous failure", id="log-previous-failure"),
        Binding("tab", "other_log", "Other log", id="log-other"),
    ]

    def __init__(
        self,
        palette: Palette,
        read_log: Callable[[LogRequest, Callable[[LogPage], None]], None],
        build: Build,
        package: str | None = None,
    ) -> None:
        super().__init__()
        self._read_log, self._build, self._package = read_log, build, package
        self._view, self._hints = LogPageView(palette), KeyHints(palette)
        self._page = LogPage()
        self._log_name: str | None = None
        self._following = True
        self._column = 0
        self._marked: int | None = None
        self._search_text = ""
        self._field = TextField()
        self._typing = self._has_opened = False
        self._status_text = ""
        self._pending_request: LogRequest | None = None
        # A key waits until the page for the key before it has been read, because it acts on that page.
        self._queued_actions: deque[Callable[[], None]] = deque(maxlen=20)

    def compose(self) -> ComposeResult:
        yield from (self._view, self._hints, self._field)

    def on_mount(self) -> None:
        self.set_interval(_REFRESH_SECONDS, self._refresh_page)

    def on_resize(self) -> None:
        self._draw()
        self._when_page_is_read(lambda: self._send(self._request()))
        if not self._has_opened:
            self._has_opened = True
            self._when_page_is_read(self._go_to_the_cause)

    def _go_to_the_cause(self) -> None:
        build = self._build
        if build.state == "failed" and build.error and self._package in (None, build.easyconfig):
            index = cause_index(build)
            cause = build.error if index is None else build.excerpt[index].strip()
            self._search_text = cause[:SEARCHED_LETTERS]
            self._search(False, backwards=True, is_new=True)

    def on_mouse_scroll_down(self) -> None:
        self.action_move(3, 0)

    def on_mouse_scroll_up(self) -> None:
        self.action_move(-3, 0)

    async def on_key(self, event: events.Key) -> None:
        if not self._typing and event.character != "/":
            return
        event.stop()
        event.prevent_default()
        if not self._typing:
            self._typing = True
            self._field.clear()
        elif event.key == "enter":
            self._typing, self._search_text = False, self._field.value or self._search_text
            self._when_page_is_read(
                lambda: self._search(False, backwards=self._page.at_end and self._page.size > 0, is_new=True)
            )
        elif event.key == "escape":
            self._typing = False
        else:
            await self._field.press(event)
        self._draw()

    def on_paste(self, event: events.Paste) -> None:
        if self._typing:
            self._field.type_text(event.text)

    def on_page_read(self, message: PageRead) -> None:
        request, page = message.request, message.page
        if request is not self._pending_request:
            return
        self._pending_request = None
        if page.resume is not None:
            self._status_text = f"Searching, at {100 * page.resume // max(1, page.size)}%. Esc stops it."
            self._send(replace(request, top=page.resume))
        elif _is_search(request) and page.found is None:
            what = "failure" if request.find_failure else "match"
            self._status_text = f"No {what} {'above' if request.backwards else 'below'}."
        else:
            self._page = page
            if page.found is not None:
                self._marked, self._status_text = page.found, ""
        self._draw()
        while self._queued_actions and self._pending_request is None:
            self._queued_actions.popleft()()

    def action_back(self) -> None:
        if self._pending_request is not None and _is_search(self._pending_request):
            self._queued_actions.clear()  # a key that was typed during the search would start it again
            self._pending_request, self._status_text = None, "The search was stopped."
            self._draw()
        else:
            self.dismiss()

    def action_move(self, lines: int, pages: int) -> None:
        self._when_page_is_read(
            lambda: self._send(replace(self._paused(), move=lines + pages * max(1, self._rows - 1)))
        )

    def action_start(self) -> None:
        self._when_page_is_read(lambda: self._send(replace(self._paused(), top=0)))

    def action_follow(self, always: bool) -> None:
        def switch() -> None:
            if self._following and not always:
                self._send(self._paused())
            else:
                self._following, self._marked, self._status_text = True, None, ""
                self._send(self._request())

        self._when_page_is_read(switch)

    def action_shift(self, direction: int) -> None:
        self._column = max(0, self._column + direction * _SCROLL_COLUMNS)
        self._draw()

    def action_search(self, failure: bool, backwards: bool) -> None:
        self._when_page_is_read(lambda: self._search(failure, backwards, is_new=False))

    def action_other_log(self) -> None:
        logs = self._page.logs
        if self._page.log in logs:
            self._log_name = logs[(logs.index(self._page.log) + 1) % len(logs)]
            self.action_follow(always=True)

    @property
    def _rows(self) -> int:
        return max(1, self.app.size.height - FRAME_ROWS - 1)

    def _request(self) -> LogRequest:
        top = None if self._following or not self._page.lines else self._page.lines[0].offset
        log = self._log_name if self._following else self._page.log
        return LogRequest(self._build.id, self._rows, log, top, package=self._package)

    def _paused(self) -> LogRequest:
        self._following, self._status_text = False, ""
        return self._request()

    def _search(self, failure: bool, backwards: bool, is_new: bool) -> None:
        if not (failure or self._search_text):
            return
        request, shown = self._paused(), [line.offset for line in self._page.lines]
        if self._marked in shown and not is_new:
            request = replace(request, top=self._marked)
        elif backwards and self._page.at_end:
            request = replace(request, top=self._page.size)
        self._send(
            replace(request, find=None if failure else self._search_text, find_failure=failure, backwards=backwards)
        )

    def _refresh_page(self) -> None:
        if self._pending_request is None:
            self._send(self._request())

    def _when_page_is_read(self, action: Callable[[], None]) -> None:
        if self._pending_request is None:
            action()
        else:
            self._queued_actions.append(action)

    def _send(self, request: LogRequest) -> None:
        def reply(page: LogPage) -> None:
            with suppress(RuntimeError):  # the event loop has closed
                self.post_message(PageRead(request, page))

        self._pending_request = request
        self._read_log(request, reply)

    def _status(self) -> Line:
        if self._typing:
            return [_SEARCH_PROMPT]
        empty = "" if self._page.lines else "Nothing to show yet."
        return [Span(f" {self._status_text or self._page.problem or empty}", "warning")]

    def _draw(self) -> None:
        width, height = self.app.size
        title, page = self._package or self._build.title, self._page
        state = LogViewState(
            title, page, self._following, self._column, self._marked, self._search_text, self._status()
        )
        self._view.show(state, Region(0, 0, width, max(0, height - 1)))
        self._hints.show(_HINTS, Region(0, max(0, height - 1), width, 1))
        # Hiding the field would paint the whole screen again, so it waits above the top edge.
        x = len(_SEARCH_PROMPT.text)
        y = height - 2 if self._typing else -1
        self._field.styles.offset = (x, y)
        self._field.styles.width = max(1, status_width(page, width) - x)
