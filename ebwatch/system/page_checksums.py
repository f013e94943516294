"""Checksums of the memory that a process can write. Only resident pages are read, so none is brought in."""

from __future__ import annotations

import contextlib
import zlib
from collections.abc import Iterator, Sequence
from typing import BinaryIO

from ebwatch.base.regex import lazy_regex
from ebwatch.system import procfs
from ebwatch.system.memory import Memory, open_memory

_LARGEST_MAPPING = 4 << 30
_PAGES_AT_ONCE = 256
_RESIDENT = lazy_regex(rb"[\x80-\xff]{1,%d}" % _PAGES_AT_ONCE)
_DEVICE = lazy_regex(r"/dev/(?!shm/|zero|hugepages/)|/sys/|anon_inode:")  # a read may mean something to a driver

Checksums = dict[int, int]  # by page number


def checksums(pid: int, shared: bool, most_bytes: int) -> Checksums | None:
    """Of its shared or its private pages. None if they are more than `most_bytes`, or cannot be read."""
    writable = list(procfs.mappings(pid, permission="w"))
    permissions = ("rw-s", "rwxs") if shared else ("rw-p", "rwxp")
    ranges = [
        range(mapping.start // procfs.PAGE_SIZE, mapping.end // procfs.PAGE_SIZE)
        for mapping in writable
        if mapping.permissions in permissions and not _DEVICE.match(mapping.path)
    ]
    if not writable or any(len(pages) * procfs.PAGE_SIZE > _LARGEST_MAPPING for pages in ranges):
        return None
    with contextlib.suppress(OSError), open(f"/proc/{pid}/pagemap", "rb", buffering=0) as pagemap:
        resident = [run for pages in ranges for run in _resident(pagemap, pages)]
        if sum(map(len, resident)) * procfs.PAGE_SIZE <= most_bytes:
            with open_memory(pid) as memory:
                return _sum_up(memory, resident)
    return None


def changed_pages(earlier: Checksums | None, later: Checksums | None) -> int | None:
    return None if earlier is None or later is None else len(later.items() - earlier.items())


def _resident(pagemap: BinaryIO, pages: range) -> Iterator[range]:
    pagemap.seek(8 * pages.start)
    top_bytes = pagemap.read(8 * len(pages))[7::8]  # the highest bit of an entry says that the page is present
    return (pages[found.start() : found.end()] for found in _RESIDENT.finditer(top_bytes))


def _sum_up(memory: Memory, resident: Sequence[range]) -> Checksums | None:
    sums, size = {}, procfs.PAGE_SIZE
    for pages in resident:
        data = memoryview(memory.read(pages.start * size, len(pages) * size))
        if not data:
            return None
        sums.update({page: zlib.crc32(data[index * size : (index + 1) * size]) for index, page in enumerate(pages)})
    return sums
