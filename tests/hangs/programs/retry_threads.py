"""Starts a pool of workers, and tries again for as long as one cannot be started."""

import threading
import time

go = threading.Event()
while threading.active_count() < 100:
    try:
        threading.Thread(target=go.wait).start()
    except RuntimeError:
        time.sleep(0.5)
go.set()
