"""What is read of sockets, files and memory, against what this test itself has done to them."""

import mmap
import os
import socket

import pytest

from ebwatch.monitor.file_watcher import FileWatcher
from ebwatch.samples import ProcessSample
from ebwatch.system import tcp_traffic
from ebwatch.system.page_checksums import changed_pages, checksums


def test_the_bytes_of_a_connection_are_counted():
    with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname()) as client:
        accepted = server.accept()[0]
        with accepted:
            client.sendall(bytes(1234))
            accepted.recv(1234, socket.MSG_WAITALL)
            found = {one.inode: one for one in tcp_traffic.connections()}
            listener, sender, receiver = (found[os.fstat(one.fileno()).st_ino] for one in (server, client, accepted))
    assert listener.is_listener
    assert (receiver.transferred, receiver.remote) == (1234, sender.local)


def test_changed_shared_pages_are_counted_and_none_is_brought_in():
    with mmap.mmap(-1, 64 * mmap.PAGESIZE) as shared:
        shared[0] = shared[mmap.PAGESIZE] = 1
        before = checksums(os.getpid(), True, 1 << 26)
        assert checksums(os.getpid(), True, 1 << 26) == before
        shared[0] = shared[9 * mmap.PAGESIZE] = 2
        after = checksums(os.getpid(), True, 1 << 26)
        assert (changed_pages(before, after), len(after) - len(before)) == (2, 1)
        assert checksums(os.getpid(), True, 0) is None


def working_in(directory):
    return [ProcessSample(os.getpid(), 1, 0, "S", 1.0, 0.0, 0.0, 0, 1, ("prog",), cwd=str(directory))]


@pytest.mark.parametrize(
    ("template", "is_work"),
    [
        ("12:00:{0:02} Cannot connect to the broker\n", False),
        ("12:00:{0:02} broker is down\n", False),
        ("attempt {0}\n", False),
        ("12:00:{0:02} stored record {0}\n", True),
        ("{0},17\n", True),
        ("xxxxxxxx\n", True),
        ("waiting\0\n", True),
    ],
)
@pytest.mark.parametrize("mode", ["a", "w"])
def test_a_file_that_changes_is_work_unless_it_is_a_retry_log(tmp_path, template, is_work, mode):
    watcher = FileWatcher()
    for number in range(5):
        with (tmp_path / "own.log").open(mode) as file:
            file.write(template.format(number))
        os.utime(tmp_path / "own.log", (number, number))
        changes = watcher.read(working_in(tmp_path), (), nearby=True, temporary=None)
    assert changes.newest_file == (4 if is_work else None)


@pytest.mark.parametrize("puts_it_back", [False, True])
def test_a_directory_that_empties_is_work(tmp_path, puts_it_back):
    watcher, files = FileWatcher(), [tmp_path / str(number) for number in range(5)]
    for file in files:
        file.touch()
    for number, file in enumerate(files):
        file.unlink()
        if puts_it_back:
            file.touch()
        os.utime(tmp_path, (number, number))
        changes = watcher.read(working_in(tmp_path), (), nearby=True, temporary=None)
    assert changes.newest_directory == (None if puts_it_back else 4)
