from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from ebwatch.model import Process
from ebwatch.tui.layout import Need, arrange, bands
from ebwatch.tui.lines import Span, fit
from ebwatch.tui.widgets.process_tree import tree_guides

PANELS = [column.panel for band in bands(80, True, True) for column in band]


@given(st.lists(st.text("ab 漢é\t\n\x1b[", max_size=20), max_size=4), st.integers(0, 40))
def test_a_fitted_line_has_exactly_the_width(texts, width):
    line = "".join(span.text for span in fit([Span(text) for text in texts], width))
    assert cell_len(line) == width
    assert line.isprintable()


def test_tree_guides_with_a_reparented_root():
    family = [(10, 1), (11, 10), (12, 11), (13, 10), (20, 1), (21, 20)]
    processes = [Process(pid, ppid, "S", 0.0, 0, 1, None, "") for pid, ppid in family]
    assert tree_guides(processes) == ["", "├ ", "│ └ ", "└ ", "", "└ "]


@given(
    st.fixed_dictionaries(dict.fromkeys(PANELS, st.integers(0, 60))),
    st.integers(20, 220),
    st.integers(0, 70),
    st.integers(1, 2),
    st.booleans(),
)
def test_panels_stay_on_the_screen_and_apart(rows, width, height, frame, stalled):
    needs = {panel: Need(count, frame) for panel, count in rows.items()}
    regions = list(arrange(bands(width, True, True), needs, height, stalled).values())
    for index, region in enumerate(regions):
        assert region.right <= width
        assert region.bottom <= height
        assert not any(region.overlaps(other) for other in regions[:index])
