"""Who waits for whom: the threads and processes of a stall as a graph."""
