"""A loader thread leaks files until it dies, and the main thread waits for its result."""

import queue
import threading

shards, results = [], queue.Queue()


def load():
    while len(shards) < 10000:
        shards.append(open("README"))  # noqa: SIM115
    results.put(len(shards))


threading.Thread(target=load).start()
results.get()
