"""Forks while another thread holds a lock, which nobody will ever release in the child."""

import multiprocessing
import os
import threading

from facts import note

cache_lock = threading.Lock()
held, forked = threading.Event(), threading.Event()


def refresh_cache():
    with cache_lock:
        held.set()
        forked.wait()


def load_batch():
    note("culprit", os.getpid())
    with cache_lock:
        print("loaded")


threading.Thread(target=refresh_cache).start()
held.wait()
loader = multiprocessing.get_context("fork").Process(target=load_batch)
loader.start()
forked.set()
loader.join()
