"""Textual's terminal driver, made safe against SIGCONT."""

from __future__ import annotations

import os
import signal
from typing import Any

from textual.drivers.linux_driver import LinuxDriver


class TerminalDriver(LinuxDriver):
    """Never leaves a second thread reading the keys, which would keep the process from ending."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        on_suspend = signal.getsignal(signal.SIGTSTP)
        super().__init__(*arguments, **options)
        if callable(on_suspend):  # `ebwatch run` refuses to be suspended
            signal.signal(signal.SIGTSTP, on_suspend)

    def _sigcont_application(self, *_: object) -> None:
        """Textual starts afresh at each SIGCONT, but one also comes with every hang-up."""
        if self._app._exit or not os.isatty(self.fileno):
            return
        if self._key_thread is not None:
            self.exit_event.set()
            self._key_thread.join()
            self.exit_event.clear()
        original_modes = self.attrs_before
        super()._sigcont_application()
        self.attrs_before = original_modes or self.attrs_before
