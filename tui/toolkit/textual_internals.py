"""Send only the cells that changed. Textual resends a widget's row from its left edge, styles and all."""

from __future__ import annotations

from rich.console import Console
from textual._compositor import ChopsUpdate


class NarrowUpdate(ChopsUpdate):
    def __init__(self, update: ChopsUpdate) -> None:
        super().__init__(update.chops, update.spans, update.chop_ends)

    def render_segments(self, console: Console) -> str:
        pieces = []
        for y, left, right in self.spans:
            for end, (x, strip) in zip(self.chop_ends[y], self.chops[y].items()):
                if strip is not None and x < right and end > left:
                    start = max(x, left)
                    pieces += [f"\x1b[{y + 1};{start + 1}H", strip.crop(start - x, min(end, right) - x).render(console)]
        return "".join(pieces)
