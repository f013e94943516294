from ebwatch.interface import LogLine, LogPage
from tests.tui.fixtures import RUNNING, dashboard, in_event_loop, update_of


def test_in_a_real_terminal(ebwatch, terminal, tmp_path):
    log = tmp_path / "a.log"
    lines = [f"test_{n} (m.T) ... {'FAIL' if n in (700, 40_000) else 'ok'}\n" for n in range(50_000)]
    log.write_text("".join(lines) + "[bold]markup[/]\n")
    screen = terminal.start(ebwatch.argv(log), size=(80, 24))
    screen.wait_for_text("test_49999")
    screen.keys("l")
    screen.wait_for_text("FOLLOWING")
    screen.wait_for_text("[bold]markup[/]")
    with log.open("a") as file:
        file.write("a new line\n")
    screen.wait_for_text("a new line")
    screen.keys("[")
    assert "PAUSED" in screen.wait_for_text("▶ test_40000 ")
    screen.keys("[", "[")
    assert "▶ test_700 " in screen.wait_for_text("No failure above")
    screen.keys("/", "q", "BSpace", *"T_12345", "Enter")
    screen.wait_for_text("No match below")
    screen.keys("/", *"t_12345", "Enter")
    screen.wait_for_text("▶ test_12345 ")
    screen.keys("g", "j", "j", "NPage")
    assert "test_21 " not in screen.wait_for_text("test_42 ")
    screen.keys("G")
    screen.wait_for_text("a new line")
    screen.keys("Escape")
    screen.wait_for_text("quit")
    screen.keys("q")
    assert screen.wait() == 0


def test_the_log_of_a_failed_build_opens_at_the_cause(ebwatch, terminal, tmp_path):
    log = tmp_path / "a.log"
    others = "".join(f"gcc -c unit_{n}.c\n" for n in range(300))
    log.write_text(f"{others}a.c:1:2: error: no such thing\n{others}make: *** [Makefile:2: all] Error 2\n")
    screen = terminal.start(ebwatch.argv(log), size=(80, 24))
    screen.wait_for_text("FAILED")
    screen.keys("l")
    screen.wait_for_text("▶ a.c:1:2: error: no such thing")


@in_event_loop
async def test_escape_also_drops_the_searches_that_were_typed_ahead():
    searches, pages = [], []

    def read_log(request, reply):
        if request.find_failure:
            searches.append(request)  # it is never answered, as in a huge log
        else:
            pages.append(request)
            reply(LogPage(("main.log",), "main.log", 20, (LogLine(0, f"page {len(pages)}."),)))

    async with dashboard(update_of(RUNNING)) as screen:
        screen.watcher.read_log = read_log
        await screen.press("l")
        await screen.sees("FOLLOWING", "page ")
        await screen.press("]", "]")
        await screen.until(lambda: searches)
        read_before = len(pages)
        await screen.press("escape")
        await screen.until(lambda: len(searches) > 1 or len(pages) > read_before + 1)
        assert len(searches) == 1
