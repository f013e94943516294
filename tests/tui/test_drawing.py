from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from ebwatch.interface import Trend
from ebwatch.model import Process
from ebwatch.tui.ascii import to_ascii
from ebwatch.tui.charts import TrendData, plot, series_of
from ebwatch.tui.layout import arrange, panel_rows
from ebwatch.tui.toolkit.canvas import changed_region
from ebwatch.tui.toolkit.lines import Span, fit
from ebwatch.tui.toolkit.widget_host import WantedRows
from ebwatch.tui.widgets.process_tree import tree_guides

PANELS = sorted(
    {column.panel for width in (80, 200) for panel_row in panel_rows(width, frozenset()) for column in panel_row}
)


@given(st.lists(st.text("ab 漢é\t\n\x1b[", max_size=20), max_size=4), st.integers(0, 40))
def test_a_fitted_line_has_exactly_the_width(texts, width):
    line = "".join(span.text for span in fit([Span(text) for text in texts], width))
    assert cell_len(line) == width
    assert line.isprintable()


@given(st.text("aé漢─▶✓█…😀\u0301", max_size=20))
def test_ascii_keeps_the_width(text):
    assert to_ascii(text).isascii()
    assert len(to_ascii(text)) == cell_len(text)


LINES = st.lists(st.builds(Span, st.text("ab", max_size=4), st.sampled_from(["text", "bad"])), max_size=5)


@given(LINES, LINES)
def test_the_repainted_part_of_a_row_covers_every_changed_cell(old, new):
    old, new = fit(old, 12), fit(new, 12)
    cells = [[(letter, style) for text, style in line for letter in text] for line in (old, new)]
    region = changed_region(old, new, 0)
    assert all(region.x <= x < region.right for x in range(12) if cells[0][x] != cells[1][x])


def test_a_plot_tells_a_trickle_from_nothing():
    trend_data = TrendData(Trend(1, output=(1e9, 1, 0, 0)), stalled_for=2)
    assert plot(series_of(trend_data.trend)[0], trend_data, 4, 1) == [[Span("▇▁", "accent"), Span("__", "bad")]]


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
    wanted = {panel: WantedRows(count, frame) for panel, count in rows.items()}
    regions = list(arrange(panel_rows(width, frozenset()), wanted, height, stalled).values())
    for index, region in enumerate(regions):
        assert region.right <= width
        assert region.bottom <= height
        assert not any(region.overlaps(other) for other in regions[:index])
