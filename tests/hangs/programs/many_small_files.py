"""A thread dies while it fills a cache of small files, and the main thread waits for it to say that it is done."""

import os
import tempfile
import threading

done = threading.Event()


def fill_cache():
    for _ in range(10000):
        os.close(tempfile.mkstemp(suffix=".kernel")[0])
    done.set()


threading.Thread(target=fill_cache).start()
done.wait()
