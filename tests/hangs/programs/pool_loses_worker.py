"""multiprocessing.Pool replaces a killed worker, but waits for its task for ever."""

import multiprocessing


def load_tensor(size):
    return len(b"x" * size)


multiprocessing.get_context("fork").Pool(1).map(load_tensor, [1 << 30])
