import errno
import threading

from watchdog.observers import Observer

from ebwatch.follow.wakeups import Wakeups


def test_a_write_wakes_the_watcher_and_only_the_top_directory_is_watched(tmp_path):
    (tmp_path / "deep").mkdir()
    woken = threading.Event()
    wakeups = Wakeups(woken.set)
    wakeups.follow([str(tmp_path)])
    (tmp_path / "a.log").write_text("text")
    assert woken.wait(30)
    emitters = [one for one in threading.enumerate() if one.name == "file-events" and one.watch.path == str(tmp_path)]
    assert [emitter.watch.is_recursive for emitter in emitters] == [False]
    wakeups.close()


def test_running_out_of_watches_is_only_a_note(tmp_path, monkeypatch):
    def exhausted(*arguments, **options):
        raise OSError(errno.ENOSPC, "inotify watch limit reached")

    wakeups = Wakeups(lambda: None)
    monkeypatch.setattr(Observer, "schedule", exhausted)
    wakeups.follow([str(tmp_path)])
    assert "polled" in wakeups.problem
    wakeups.close()
