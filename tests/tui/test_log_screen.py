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
