"""Rich remembers thousands of the texts that it has measured or cut. A log never repeats them, so they only pile up."""

from __future__ import annotations

from rich import cells
from rich.segment import Segment

FORGET_SECONDS = 30.0


def forget_texts() -> None:
    for owner, name in ((Segment, "_split_cells"), (cells, "cached_cell_len")):
        cached = getattr(owner, name, None)  # neither is promised to stay
        if cached is not None and hasattr(cached, "cache_clear"):
            cached.cache_clear()
