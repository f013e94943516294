"""Regular expressions that are compiled when they are first used. A run needs few of ebwatch's hundreds."""

from __future__ import annotations

import re
import sys
from typing import Any, AnyStr, cast

# A `*` for a group of whole lines that need never be given back. A possessive one saves nothing to go back to, which
# is faster. It is new in Python 3.11, and matched wrongly before 3.11.5. The group must hold no capture: several
# later versions can raise SystemError for that.
ANY_NUMBER = "*+" if sys.version_info >= (3, 11, 5) else "*"


class LazyRegex:
    """Stands in for a compiled pattern."""

    def __init__(self, pattern: str | bytes, flags: int) -> None:
        self.pattern, self._flags = pattern, flags

    def compile(self) -> re.Pattern[Any]:
        return re.compile(self.pattern, self._flags)

    def __getattr__(self, name: str) -> Any:
        """Python calls this only for a name that the object lacks, so only once for each method."""
        if name.startswith("_"):  # `copy` and `pickle` look for their hooks
            raise AttributeError(name)
        value = getattr(self.compile(), name)
        setattr(self, name, value)
        return value


def lazy_regex(pattern: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """Use it in place of `re.compile` for a constant. Call the result's methods; `re.sub` and the like refuse it."""
    return cast("re.Pattern[AnyStr]", LazyRegex(pattern, flags))
